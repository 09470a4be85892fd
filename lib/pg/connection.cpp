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
  return session_->run(detail::Access::statements(batch), {});
}

void Connection::exec_script(Sql sql) {
  session_->run_script(sql);
}

Result Connection::exec_bound(const detail::Statement& statement) {
  return session_->run_one(statement);
}

}  // namespace unknot
