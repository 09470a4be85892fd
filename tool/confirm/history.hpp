// Runs recorded statements again for their effect, so that rows get the keys that they had.
#pragma once

#include <functional>
#include <unordered_set>

#include "confirm/inliner.hpp"
#include "confirm/replies.hpp"

namespace unknot::tool {

class History {
 public:
  /// It runs in the first session of whichever stepper it is given.
  History(const Workload& workload, Inliner& inliner) : workload_(workload), inliner_(inliner) {}

  /// Whether running it could matter to a later statement.
  [[nodiscard]] bool matters(const Statement& statement) const;
  /// As one transaction, with the settings of the recorded one. A statement that fails is left out.
  void run(Stepper& stepper, std::size_t transaction, Statements statements, bool commits);
  /// Gives the recorded values back to keys that the server has made at random.
  void restore_keys(Connection& control, const std::function<const Catalog&()>& catalog);

  /// What the server made instead of recorded values, where those could not be put back.
  [[nodiscard]] const Binding& replacements() const { return replacements_; }
  /// SQL that gives a session these settings, to be run outside a transaction.
  std::string settings_sql(Stepper& stepper, std::size_t session, const Statements& settings);
  /// Sets a sequence so that the statement draws the keys that it drew in the recording.
  void aim_sequence(Stepper& stepper, const Statement& statement, const std::string& search_path);

  /// Before anything else uses the first session. Returns whether it has to be reset.
  bool forget_session() { return std::exchange(settings_, {}).second != nullptr; }

 private:
  /// The first that fails unexpectedly, or null.
  const Statement* try_all(Stepper& stepper, const Statements& statements);
  void learn_keys(const Statement& statement, const Answer& replayed);

  const Workload& workload_;
  Inliner& inliner_;
  std::pair<std::size_t, const Statements*> settings_{};  // of the session: whose, and which
  std::string search_path_;
  std::map<std::tuple<std::string, NamedTable, std::string>, std::optional<std::uint32_t>>
      sequences_;
  Binding replacements_;
  std::map<std::string, std::string> unrestored_;
  std::set<std::string> tables_written_;
  std::unordered_set<std::string> known_uuids_;
};

}  // namespace unknot::tool
