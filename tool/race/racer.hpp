// A request as the search for races runs it, whether it comes from a file or from a recording.
#pragma once

#include <functional>
#include <limits>

#include "analysis/follower.hpp"
#include "sql/rewrite.hpp"

namespace unknot::tool {

/// One statement.
struct RaceStep {
  static constexpr std::size_t not_recorded = std::numeric_limits<std::size_t>::max();

  std::string name{};
  std::shared_ptr<const SqlForm> form{};
  CallSite site{};
  std::string sql{};                    ///< unless it is recorded
  std::size_t recorded = not_recorded;  ///< its number for the Player
  const std::string* copy_data = nullptr;
  bool writes = false;
  bool is_opaque = false;  ///< it calls a function of the user's, or takes an advisory lock
  /// The first value of its answer, in other runs of this code that went on to the same writes.
  std::set<Value> usual_answers{};
  bool goes_on_with_rows = false;  ///< it finds none here, but found some in such a run
  std::function<Rewrite(std::string_view)> edit{};  ///< of a fix
};

/// Stands in for the application during one run: later statements depend on earlier answers.
class Player {
 public:
  enum class Match {
    as_recorded,
    other_values,   ///< on which the code is not likely to branch
    other_answer,   ///< on which it may
    other_outcome,  ///< an error, or a write that finds no row
  };

  virtual ~Player() = default;
  virtual std::string sql_for(std::size_t recorded) = 0;
  virtual Match hear(std::size_t recorded, const ReplayedAnswer& answer) = 0;
};

struct Racer {
  std::string name{};  ///< empty if it is from a recording
  std::string settings_sql{};
  std::vector<RaceStep> steps{};
  /// Given its lane, 0 or 1, since each needs new keys of its own.
  std::function<std::unique_ptr<Player>(std::size_t)> new_player{};
  std::size_t reads_left_out = 0;  ///< of its steps, since they cannot matter
  bool keeps_snapshot = false;     ///< it runs above READ COMMITTED
  bool is_guest = false;           ///< it is replayed at another request's moment

  /// The step that begins the transaction block which this one is in, if there is one.
  [[nodiscard]] std::optional<std::size_t> block_of(std::size_t step) const;
  [[nodiscard]] bool are_in_one_block(std::size_t first, std::size_t last) const;
  /// Whether it is a DELETE that an INSERT into its table follows. No code looks at its row count.
  [[nodiscard]] bool clears_for_new_rows(std::size_t step) const;
  /// Of tables, before its last write.
  [[nodiscard]] std::size_t count_reads() const;
  /// Empty if it writes nothing.
  [[nodiscard]] std::optional<std::size_t> last_write() const;
};

RaceStep step_for(std::string name, std::string sql);

/// Of BEGIN, or of a setting.
bool raises_isolation(const std::string& sql);

/// By a subquery, a function or a trigger.
bool reads_as_it_writes(const RaceStep& step, const Catalog& catalog);
bool runs_code(const Catalog& catalog, const std::string& table);

/// A statement that commits by itself, and reads before it writes, can be overtaken in between.
/// This gives each such statement a BEGIN and a COMMIT, so that an order of steps can show that.
void expose_commits(Racer& racer, const Catalog& catalog);

}  // namespace unknot::tool
