#include "locks/table_request.hpp"

#include <fmt/format.h>

#include "order/validator.hpp"

namespace unknot::detail {

void TableRequest::add_to(std::vector<Statement>& trip) {
  std::vector<std::string> names;
  for (const TableName& table : tables_) {
    names.push_back(table.sql());
    reports_.emplace_back(state_, LockKind::table, table.name, std::span<const Key>{},
                          mode_name(mode_), where_);
  }
  trip.push_back({.text = fmt::format("LOCK TABLE {} IN {} MODE{}", fmt::join(names, ", "),
                                      mode_name(mode_), may_wait(wait_) ? "" : " NOWAIT"),
                  .where = where_});
}

void TableRequest::read(std::span<const Result> /*trip*/) {
  for (const LockReport& report : reports_) {
    report.acquired({});
  }
  if (Validator* validator = state_.validator()) {
    for (const TableName& table : tables_) {
      validator->note(state_.declared_order().table(table),
                      {modes_of(mode_), mode_name(mode_), may_wait(wait_), where_});
    }
  }
}

}  // namespace unknot::detail
