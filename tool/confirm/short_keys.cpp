#include "confirm/short_keys.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <libpq-fe.h>

#include "sql/literal.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t most_rows_restored = 100;

// If it cannot be done, the replay that needs the row says so.
constexpr std::string_view restore_short_key_sql = R"(
  DECLARE old_role text := current_setting('session_replication_role');
  BEGIN
    PERFORM set_config('session_replication_role', 'replica', true);
    EXECUTE (SELECT format('UPDATE %1$s SET %2$I = %3$L WHERE %2$I = %4$L',
                           attrelid::regclass, attname, {2}, {3})
             FROM pg_attribute JOIN pg_index ON indrelid = attrelid AND attnum = indkey[0]
             WHERE attrelid = {0} AND attnum = {1} AND indisunique AND indnkeyatts = 1 LIMIT 1);
    PERFORM set_config('session_replication_role', old_role, true);
  EXCEPTION WHEN OTHERS THEN NULL;
  END)";

}  // namespace

void restore_short_keys(SteppedSession& session, const Statement& statement,
                        const SteppedSession::Reply& reply) {
  if (statement.form->kind != SqlForm::Kind::insert ||
      statement.answer.tag != PQcmdStatus(reply.get())) {
    return;
  }
  const std::vector<AnswerRow> recorded = rows_of(statement.answer);
  const int rows = std::min(PQntuples(reply.get()),
                            static_cast<int>(std::min(recorded.size(), most_rows_restored)));
  for (int row = 0; row < rows; ++row) {
    const AnswerRow& values = recorded[static_cast<std::size_t>(row)];
    for (int column = 0; column < std::min(PQnfields(reply.get()), static_cast<int>(values.size()));
         ++column) {
      const Value& value = values[static_cast<std::size_t>(column)];
      const std::string made = PQgetvalue(reply.get(), row, column);
      if (!value || value == made || is_distinctive(*value) ||
          !has_text_form(PQftype(reply.get(), column))) {
        continue;
      }
      session.start("DO " +
                    sql_literal(fmt::format(restore_short_key_sql, PQftable(reply.get(), column),
                                            PQftablecol(reply.get(), column), sql_literal(*value),
                                            sql_literal(made))));
      last_reply(session);
    }
  }
}

}  // namespace unknot::tool
