#include "confirm/clean_up.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/roles.hpp"
#include "confirm/replies.hpp"
#include "sql/literal.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view file_and_change_sql =
    "SELECT relfilenode, xmin::text <> '0' AND age(xmin) <= 0 FROM pg_class WHERE oid = {}";

constexpr std::string_view conditional_delete_sql = R"(
  SELECT FROM (SELECT prosrc FROM pg_proc WHERE proname::text = ANY (ARRAY[{}]::text[])
               UNION ALL SELECT {}) AS code
  WHERE prosrc ~* '\mdelete\M[^;]*\mwhere\M')";

/// Before it locked any row.
bool has_truncated_or_remade(SteppedSession& session, const Profile& profile,
                             const RowEffects& effects, const Workload& workload) {
  const auto first = std::ranges::find_if(profile.locks, is_strong_table_lock, &Acquisition::mode);
  if (first == profile.locks.end() || profile.form_at(first->step).is_table_lock ||
      effects.first_step < first->step) {
    return false;
  }
  const Relation& table = *first->table;
  const Result now = ask_in(session, fmt::format(file_and_change_sql, table.oid));
  const bool is_new =
      !is_old({table.schema, table.bare_name}, workload.old_relations[profile.moment.database]);
  if (now.empty()) {
    return is_new;
  }
  const auto [file_node, was_altered] = now.row().as<std::uint32_t, bool>();
  return file_node != table.file_node || (is_new && was_altered);
}

bool has_deleted_everything(SteppedSession& session, const Profile& profile,
                            const RowEffects& effects) {
  if (effects.erased_from.empty() || !effects.only_erases) {
    return false;
  }
  const Statement& statement = *profile.steps[effects.first_step].statement;
  if (!statement.form->tables.empty()) {
    return false;
  }
  const auto is_empty = [&](const Relation* table) {
    return ask_in(session, "SELECT FROM " + table->sql + " LIMIT 1").empty();
  };
  std::vector<std::string> functions;
  std::ranges::transform(statement.form->functions, std::back_inserter(functions), sql_literal);
  const std::string question =
      fmt::format(conditional_delete_sql, fmt::join(functions, ", "), sql_literal(*statement.sql));
  return std::ranges::all_of(effects.erased_from, is_empty) && ask_in(session, question).empty();
}

}  // namespace

bool has_cleaned_up(SteppedSession& session, const Profile& profile, const RowEffects& effects,
                    const Workload& workload) {
  return profile.unit->role == Role::application &&
         (has_truncated_or_remade(session, profile, effects, workload) ||
          has_deleted_everything(session, profile, effects));
}

}  // namespace unknot::tool
