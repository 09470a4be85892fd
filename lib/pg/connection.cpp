#include <unknot/connection.hpp>

#include "access.hpp"
#include "pg/connect.hpp"
#include "pg/session.hpp"

namespace unknot {

Connection::Connection(std::string_view conninfo, std::source_location where) {
  pg::validate_conninfo(std::string{conninfo}, where);
  session_ = {std::make_unique<pg::Session>(std::string{conninfo}, where).release(),
              std::default_delete<pg::Session>{}};
}

std::vector<Result> Connection::exec(const Batch& batch) {
  const std::vector<detail::Statement>& statements = detail::Access::statements(batch);
  std::vector<Result> results = session_->run(statements, {});
  if (!statements.empty()) {
    session_->require_replicated(statements.back().where);
  }
  return results;
}

void Connection::exec_script(Sql sql) {
  session_->run_script(sql);
  session_->require_replicated(sql.where);
}

Result Connection::exec_bound(const detail::Statement& statement) {
  Result result = session_->run_one(statement);
  session_->require_replicated(statement.where);
  return result;
}

}  // namespace unknot
