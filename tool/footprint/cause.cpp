#include "footprint/cause.hpp"

#include <algorithm>

#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view referring_keys_sql = R"(
  SELECT coalesce(string_agg(DISTINCT conname, ', '), '') FROM pg_constraint
  WHERE contype = 'f' AND confrelid = $1::oid AND conrelid = ANY ($2::oid[]))";

constexpr std::string_view acting_keys_sql = R"(
  SELECT coalesce(string_agg(DISTINCT conname, ', '), ''),
         coalesce(bool_or(confdeltype IN ('c', 'n', 'd') OR confupdtype IN ('c', 'n', 'd')), false)
  FROM pg_constraint WHERE contype = 'f' AND conrelid = $1::oid AND confrelid = ANY ($2::oid[]))";

// Where some trigger's function names the table, the others are beside the point.
constexpr std::string_view firing_triggers_sql = R"(
  SELECT coalesce(string_agg(DISTINCT tgname, ', ') FILTER (WHERE strpos(lower(prosrc), lower($2)) > 0),
                  string_agg(DISTINCT tgname, ', '), '')
  FROM pg_trigger JOIN pg_proc ON pg_proc.oid = tgfoid
  WHERE NOT tgisinternal AND tgrelid = ANY ($1::oid[]) AND tginitdeferred = $3)";

/// The tables that the action changes, or for a COMMIT those that its transaction did.
std::vector<std::uint32_t> tables_changed(const Relations& relations,
                                          const std::vector<Footprint>& steps, std::size_t action,
                                          bool whole_transaction) {
  std::vector<std::uint32_t> oids;
  for (std::size_t step = whole_transaction ? 0 : action; step <= action && step < steps.size();
       ++step) {
    Tables tables = steps[step].written;
    for (const Lock& lock : steps[step].locks) {
      if (lock.kind == Lock::Kind::table &&
          lock.mode >= static_cast<int>(TableLock::row_exclusive)) {
        tables.insert(lock.table);
      }
    }
    for (const std::string& table : tables) {
      oids.push_back(relations.by_name(table)->oid);
    }
  }
  return oids;
}

}  // namespace

LockCause find_cause(Connection& control, const Relations& relations, std::string_view sql,
                     const std::vector<Footprint>& steps, std::size_t action, const Lock& lock) {
  using Cause = LockCause::Kind;
  if (lock.kind == Lock::Kind::unique_key) {
    return {Cause::unique_index, lock.index};
  }
  const std::vector<std::string> words = sql_words(sql);
  const auto says = [&](std::string_view word) {
    return std::ranges::any_of(words, [&](const std::string& said) {
      return said == word || (word == "advisory" && said.find("_advisory_") != std::string::npos);
    });
  };
  const bool is_commit = !words.empty() && (words.front() == "commit" || words.front() == "end");
  const Relation* table = relations.by_name(lock.table);
  const std::string name =
      table != nullptr ? lock.table.substr(lock.table.rfind('.') + 1) : "advisory";
  const bool is_unasked_key_share = lock.kind == Lock::Kind::row &&
                                    lock.mode == static_cast<int>(RowLock::key_share) &&
                                    !says("share");
  if ((says(name) || says(lock.table)) && !is_unasked_key_share) {
    return {};
  }

  const auto changed = tables_changed(relations, steps, action, is_commit);
  const bool is_check =
      is_unasked_key_share ||
      (lock.kind == Lock::Kind::table && lock.mode == static_cast<int>(TableLock::row_share));
  if (table != nullptr) {
    const auto referring =
        control.exec(referring_keys_sql, table->oid, changed).value<std::string>();
    const auto [acting, cascades] =
        control.exec(acting_keys_sql, table->oid, changed).row().as<std::string, bool>();
    if (is_check && !(referring + acting).empty()) {
      return {Cause::foreign_key, referring.empty() ? acting : referring};
    }
    if (cascades) {
      return {Cause::cascade, acting};
    }
  }
  const auto triggers =
      control.exec(firing_triggers_sql, changed, name, is_commit).value<std::string>();
  return {triggers.empty() ? Cause::indirect : Cause::trigger, triggers};
}

}  // namespace unknot::tool
