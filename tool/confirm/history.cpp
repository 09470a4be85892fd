#include "confirm/history.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <libpq-fe.h>

#include "confirm/short_keys.hpp"
#include "model/type_oids.hpp"
#include "sql/literal.hpp"
#include "values/names.hpp"

namespace unknot::tool {
namespace {

constexpr int most_statements_left_out = 10;

// It must not wait for the transaction that it runs beside.
constexpr std::string_view sequence_of_column_sql = R"(
  SELECT coalesce(pg_get_serial_sequence(attrelid::regclass::text, attname)::regclass::oid, (
    SELECT min(refobjid) FROM pg_attrdef
    JOIN pg_depend ON classid = 'pg_attrdef'::regclass AND objid = pg_attrdef.oid
    JOIN pg_sequence ON refclassid = 'pg_class'::regclass AND seqrelid = refobjid
    WHERE adrelid = attrelid AND adnum = attnum))
  FROM (SELECT set_config('search_path', $1, true) OFFSET 0) AS path,
       LATERAL (SELECT to_regclass($2 || left(set_config, 0))) AS named (oid)
  JOIN pg_attribute ON attrelid = named.oid AND attname = $3)";

constexpr std::string_view restore_keys_sql = R"(
  UPDATE ONLY {0} AS target SET {1} = pair.recorded{2}
  FROM unnest($1::text[], $2::text[]) AS pair (recorded, replayed)
  WHERE target.{1}::text = pair.replayed RETURNING pair.recorded)";

bool has_uuid_column(const Answer& answer) {
  return answer.columns && std::ranges::count(*answer.columns, oids::uuid, &AnswerColumn::type) > 0;
}

}  // namespace

bool History::matters(const Statement& statement) const {
  const SqlForm& form = *statement.form;
  if (form.is_unsafe || form.kind <= SqlForm::Kind::rollback) {
    return false;
  }
  if (form.is_control() ||
      (statement.may_have_written && form.kind != SqlForm::Kind::locking_read)) {
    return true;
  }
  // A key that the server made at random may first show in a later query.
  for (const AnswerRow& row :
       has_uuid_column(statement.answer) ? rows_of(statement.answer) : std::vector<AnswerRow>{}) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      if ((*statement.answer.columns)[column].type == oids::uuid && row[column] &&
          !known_uuids_.contains(*row[column])) {
        return true;
      }
    }
  }
  return !form.functions.empty() && statement.may_have_written;
}

void History::run(Stepper& stepper, std::size_t transaction, Statements statements, bool commits) {
  std::erase_if(statements, [&](const Statement* one) { return !matters(*one); });
  if (std::ranges::all_of(statements,
                          [](const Statement* one) { return one->form->is_control(); })) {
    return;
  }
  SteppedSession& session = stepper.session(0);
  const std::pair settings{workload_.recording->transactions[transaction].session + 1,
                           workload_.settings[transaction].get()};
  const bool is_block = statements.size() > 1 || !commits;
  const bool sets = std::ranges::any_of(
      statements, [](const Statement* one) { return one->form->kind == SqlForm::Kind::setting; });
  for (int attempt = 0; attempt <= most_statements_left_out && !statements.empty(); ++attempt) {
    if (std::exchange(settings_, settings) != settings) {
      reset_session(session);
      session.start(settings_sql(stepper, settings.first - 1, *settings.second) +
                    "SHOW search_path");
      const auto reply = last_reply(session);
      search_path_ = PQntuples(reply.get()) == 1 ? PQgetvalue(reply.get(), 0, 0) : "";
    }
    if (is_block) {
      session.run("BEGIN");
    }
    const Statement* failed = try_all(stepper, statements);
    if (PQtransactionStatus(session.raw()) != PQTRANS_IDLE) {
      session.start(commits && failed == nullptr ? "COMMIT" : "ROLLBACK");
      last_reply(session);
    }
    if (failed == nullptr) {
      break;
    }
    std::erase(statements, failed);
  }
  if (sets) {
    settings_.first = 0;
  }
}

const Statement* History::try_all(Stepper& stepper, const Statements& statements) {
  SteppedSession& session = stepper.session(0);
  for (const Statement* statement : statements) {
    const SqlForm& form = *statement->form;
    std::string sql;
    if (!statement->parameters.empty() || !replacements_.values.empty()) {
      std::vector<Value> values = inliner_.values_in(*statement, session);
      for (Value& value : values) {
        value =
            bound_value({.value = std::move(value), .use = Slot::Use::ignored}, 0, replacements_);
      }
      sql = inliner_.sql_of(*statement, values, stepper.control());
    }
    if (form.changes_tables) {
      sequences_.clear();
    }
    aim_sequence(stepper, *statement, search_path_);
    session.start(sql.empty() ? *statement->sql : sql, &statement->copy_data);
    const SteppedSession::Reply reply = last_reply(session);
    const ReplayedAnswer replayed = answer_in(reply, nullptr);
    if (!replayed.answer.sqlstate.empty() && statement->answer.sqlstate.empty()) {
      return statement;
    }
    learn_keys(*statement, replayed.answer);
    restore_short_keys(session, *statement, reply);
  }
  return nullptr;
}

void History::learn_keys(const Statement& statement, const Answer& replayed) {
  const SqlForm& form = *statement.form;
  for (const SeenLock& lock : statement.locks) {
    tables_written_.insert(workload_.recording->tables[lock.table].name.name);
  }
  const std::vector<AnswerRow> before = rows_of(statement.answer);
  const std::vector<AnswerRow> now = rows_of(replayed);
  const bool makes_them = statement.may_have_written || form.tables.empty();
  for (std::size_t row = 0; row < std::min(before.size(), now.size()); ++row) {
    for (std::size_t column = 0; column < std::min(before[row].size(), now[row].size()); ++column) {
      const std::string recorded = before[row][column].value_or("");
      const std::string made = now[row][column].value_or("");
      const std::uint32_t type = (*statement.answer.columns)[column].type;
      const bool is_uuid = type == oids::uuid;
      // A query may only have returned the same rows in another order.
      const bool is_new = is_uuid
                              ? !known_uuids_.contains(made) && known_uuids_.insert(recorded).second
                              : makes_them && has_text_form(type);
      if (is_new && recorded != made && is_distinctive(recorded) && !made.empty()) {
        replacements_.values[{any_domain, recorded}] = made;
        unrestored_[recorded] = made;
        for (const NamedTable& table : form.tables) {
          tables_written_.insert(table.name);
        }
      }
    }
  }
}

void History::restore_keys(Connection& control, const std::function<const Catalog&()>& catalog) {
  std::vector<std::string> recorded;
  std::vector<std::string> replayed;
  for (const auto& [old, made] : std::exchange(unrestored_, {})) {
    recorded.push_back(old);
    replayed.push_back(made);
  }
  if (recorded.empty()) {
    return;
  }
  // No trigger may fire, and no foreign key be checked halfway.
  Batch updates;
  updates.add("SELECT set_config('session_replication_role', 'replica', true)");
  for (const auto& [oid, table] : catalog().all()) {
    for (const Column& column :
         tables_written_.contains(table.bare_name) ? table.columns : std::vector<Column>{}) {
      const bool is_uuid = column.type == Column::Type::uuid;
      if (!column.is_generated &&
          (is_uuid || (column.type == Column::Type::text && column.is_key))) {
        updates.add(fmt::format(restore_keys_sql, table.sql, column.sql, is_uuid ? "::uuid" : ""),
                    recorded, replayed);
      }
    }
  }
  tables_written_.clear();
  try {
    for (const Result& restored : control.exec(updates)) {
      for (const std::string& value : restored.column<std::string>()) {
        replacements_.values.erase({any_domain, value});
      }
    }
  } catch (const Error&) {
    return;  // later statements get the values that the server made
  }
}

std::string History::settings_sql(Stepper& stepper, std::size_t session,
                                  const Statements& settings) {
  std::string sql;
  for (const auto& [name, value] : workload_.recording->sessions.at(session).settings) {
    sql +=
        fmt::format("SELECT set_config({}, {}, false);\n", sql_literal(name), sql_literal(value));
  }
  for (const Statement* setting : settings) {
    if (setting->form->kind == SqlForm::Kind::setting) {
      const std::vector<Value> values = values_of(*setting, literals_in(*setting->sql));
      sql += inliner_.sql_of(*setting, values, stepper.control()) + "\n;";
    }
  }
  return sql;
}

void History::aim_sequence(Stepper& stepper, const Statement& statement,
                           const std::string& search_path) {
  const SqlForm& form = *statement.form;
  const bool made_rows =
      std::ranges::count(statement.locks, LockTarget::Kind::unique_key, &SeenLock::kind) > 0;
  if (form.kind != SqlForm::Kind::insert || !form.target || (form.upserts && !made_rows) ||
      form.assigned.contains("")) {
    return;
  }
  const std::vector<AnswerRow> rows = rows_of(statement.answer);
  for (std::size_t column = 0; !rows.empty() && column < rows.front().size(); ++column) {
    const std::string& name = (*statement.answer.columns)[column].name;
    const std::string first = rows.front()[column].value_or("");
    if (!is_integer(first) || form.assigned.contains(name) || (form.upserts && rows.size() > 1)) {
      continue;
    }
    try {
      const auto [sequence, is_new] = sequences_.try_emplace({search_path, *form.target, name});
      if (is_new) {
        const std::string table = detail::TableName{form.target->schema, form.target->name}.sql();
        const Result found =
            stepper.control().exec(sequence_of_column_sql, search_path, table, name);
        sequence->second =
            found.empty() ? std::nullopt : found.value<std::optional<std::uint32_t>>();
      }
      if (sequence->second) {
        stepper.ask(Batch{}.add("SELECT pg_catalog.setval($1::oid, $2::bigint, false)",
                                *sequence->second, first));
      }
    } catch (const Error&) {
      continue;  // the transaction has the sequence locked, and its keys are followed instead
    }
  }
}

}  // namespace unknot::tool
