#include "confirm/replies.hpp"

#include <libpq-fe.h>

#include "access.hpp"
#include "lab/seal.hpp"

namespace unknot::tool {

SteppedSession::Reply last_reply(SteppedSession& session) {
  while (!session.advance()) {
    session.wait_for_input(pg::no_deadline);
  }
  if (PQstatus(session.raw()) != CONNECTION_OK) {
    throw ConnectionLost{{.message = "the connection to the scratch database was lost"}};
  }
  return session.take_replies().back();
}

Result ask_in(SteppedSession& session, const std::string& sql) {
  return detail::Access::result(session.run(sql).back(), {});
}

ReplayedAnswer answer_in(const SteppedSession::Reply& reply, const Catalog* catalog) {
  pg_result* result = reply.get();
  ReplayedAnswer replayed{{.tag = PQcmdStatus(result)}};
  if (const auto error = first_error({reply})) {
    replayed.answer.sqlstate = error->sqlstate;
    replayed.error = error->message;
  }
  auto columns = std::make_shared<std::vector<AnswerColumn>>();
  for (int column = 0; column < PQnfields(result); ++column) {
    columns->push_back({PQfname(result, column), PQftype(result, column)});
    const Relation* table =
        catalog != nullptr ? catalog->by_oid(PQftable(result, column)) : nullptr;
    const auto place =
        table != nullptr ? table->place_of(PQftablecol(result, column)) : std::nullopt;
    replayed.origins.push_back(place ? &table->columns[*place] : nullptr);
  }
  for (int row = 0; row < std::min(PQntuples(result), int{Answer::most_rows}); ++row) {
    for (int column = 0; column < PQnfields(result); ++column) {
      const std::string_view value = PQgetvalue(result, row, column);
      pack_cell(PQgetisnull(result, row, column) == 0 ? std::optional{value} : std::nullopt,
                replayed.answer.cells);
    }
  }
  replayed.answer.columns = std::move(columns);
  return replayed;
}

std::string obstacle_in(const SteppedSession::Reply& reply) {
  const Error::Fields error =
      first_error({reply}).value_or(Error::Fields{.message = "a recorded error did not come"});
  return is_stopped_by_seal(error) ? error.message
                                   : "on the scratch copy it failed: " + error.message;
}

void reset_session(SteppedSession& session) {
  if (PQtransactionStatus(session.raw()) != PQTRANS_IDLE) {
    session.run("ROLLBACK");
  }
  session.run("DISCARD ALL");
}

}  // namespace unknot::tool
