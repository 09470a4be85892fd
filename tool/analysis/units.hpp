// A recording as units of work: what would be one transaction in production.
#pragma once

#include <deque>

#include "analysis/ignore.hpp"
#include "analysis/relays.hpp"
#include "recording/recording.hpp"

namespace unknot::tool {

enum class Role { application, migration, set_up };

/// A point in one database's history: just before this statement of this transaction. A statement
/// other than the first is inside a transaction that wraps a test.
struct Moment {
  std::size_t database = 0;
  std::size_t transaction = 0;
  std::size_t statement = 0;

  auto operator<=>(const Moment&) const = default;
};

using Statements = std::vector<const Statement*>;

struct Unit {
  Moment moment{};
  const RecordedTransaction* transaction = nullptr;
  std::shared_ptr<const Statements> settings{};  ///< that its session had made
  const Statement* begin = nullptr;
  /// First those of earlier units that took session locks which it holds, and last its COMMIT.
  Statements steps{};
  std::size_t inherited = 0;
  /// A test that was rolled back, with no sign of where the application's transactions would end.
  bool is_whole_test = false;
  Role role = Role::application;
  std::size_t template_number = 0;
  /// A hash of the order in which it first comes to each of its writing statements.
  std::size_t course = 0;
};

/// The runs of one piece of code: the same locking statements, however often each.
struct Template {
  std::string id{};
  std::vector<const Unit*> units{};
};

struct Workload {
  const Recording* recording = nullptr;
  std::deque<Unit> units{};
  std::vector<Template> templates{};
  /// For each transaction, the settings of its session.
  std::vector<std::shared_ptr<const Statements>> settings{};
  /// For each database, the relations that it had before the recording and did not make again.
  std::vector<std::set<NamedTable>> old_relations{};
  std::vector<IgnoreRule> ignore{};
  std::size_t ignored = 0;
  Relays relays{};

  [[nodiscard]] const Template& template_of(const Unit& unit) const {
    return templates.at(unit.template_number);
  }
};

struct UnitOptions {
  /// If not 0, savepoints at this depth are the transactions. Otherwise that is worked out.
  std::size_t savepoint_depth = 0;
  std::vector<IgnoreRule> ignore{};
};

/// The recording must outlive the result.
Workload workload_of(const Recording& recording, const UnitOptions& options);

}  // namespace unknot::tool
