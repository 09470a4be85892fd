#include "confirm/origins.hpp"

#include <algorithm>

#include "analysis/hash.hpp"
#include "confirm/replies.hpp"
#include "lab/seal.hpp"
#include "server/dump.hpp"

namespace unknot::tool {
namespace {

// Fewer statements than this run again sooner than a database is copied.
constexpr std::size_t shortest_set_up_copied = 100;

bool is_applications_write(const Unit& unit) {
  return unit.role != Role::set_up && std::ranges::any_of(unit.steps, &Statement::may_have_written);
}

}  // namespace

Origins::Origins(const Workload& workload, std::string server,
                 std::map<std::size_t, std::string> copies)
    : recording_(*workload.recording),
      server_(std::move(server)),
      copies_(std::move(copies)),
      set_ups_(recording_.databases.size()) {
  std::vector<std::size_t> first_writes(set_ups_.size(), recording_.transactions.size());
  for (const Unit& unit : workload.units) {
    std::size_t& first = first_writes[unit.moment.database];
    first = is_applications_write(unit) ? std::min(first, unit.moment.transaction) : first;
  }
  for (std::size_t database = 0; database < set_ups_.size(); ++database) {
    const bool began_empty =
        !copies_.contains(database) && recording_.databases[database].dump.empty();
    set_ups_[database].hash = began_empty ? 0 : database + 1;
  }
  for (std::size_t number = 0; number < recording_.transactions.size(); ++number) {
    const RecordedTransaction& transaction = recording_.transactions[number];
    const std::size_t database = recording_.database_of(transaction);
    SetUp& set_up = set_ups_[database];
    for (const Statement& statement : transaction.statements) {
      if (number >= first_writes[database] || !statement.may_have_written) {
        continue;
      }
      set_up.end = number + 1;
      ++set_up.length;
      set_up.hash = hash_of(set_up.hash, *statement.sql, statement.copy_data, transaction.commits);
      for (const Parameter& parameter : statement.parameters) {
        set_up.hash = hash_of(set_up.hash, parameter.value);
      }
    }
  }
}

Origins::Origin Origins::before(const Moment& moment) {
  const SetUp& set_up = set_ups_.at(moment.database);
  const auto copy = after_set_up_.find(set_up.hash);
  if (copy != after_set_up_.end() && set_up.end <= moment.transaction) {
    return {copy->second.name(), set_up.end};
  }
  return {start_of(moment.database)};
}

bool Origins::wants_copy(const Moment& moment) const {
  const SetUp& set_up = set_ups_.at(moment.database);
  return set_up.end == moment.transaction && set_up.length >= shortest_set_up_copied &&
         !after_set_up_.contains(set_up.hash);
}

void Origins::keep_copy(const Moment& moment, const ScratchDatabase& database) {
  after_set_up_.try_emplace(set_ups_.at(moment.database).hash, server_, database.name());
}

std::string Origins::start_of(std::size_t database) {
  const RecordedDatabase& recorded = recording_.databases.at(database);
  if (!recorded.obstacle.empty()) {
    throw Unreplayable{recorded.obstacle};
  }
  if (const auto copy = copies_.find(database); copy != copies_.end()) {
    return copy->second;
  }
  if (recorded.dump.empty()) {
    return "template0";
  }
  const auto [restored, is_new] = restored_.try_emplace(database, server_);
  if (is_new) {
    Connection connection{restored->second.conninfo()};
    seal_database(connection);
    restore_database(restored->second.conninfo(), recorded.dump);
    connection.exec(recorded.has_statistics ? "ANALYZE" : "SELECT");
  }
  return restored->second.name();
}

}  // namespace unknot::tool
