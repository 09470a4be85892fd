#include "sql/rewrite.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "sql/clauses.hpp"
#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

/// Where the parts of an UPDATE or a DELETE are. One that it lacks is an empty stretch.
struct ChangeClauses {
  std::size_t table;
  std::size_t table_end;
  std::size_t joined;  // at FROM or USING
  std::size_t where;
  std::size_t end;
};

std::optional<ChangeClauses> change_clauses(const Clauses& clauses) {
  const bool deletes = clauses.word(0) == "delete";
  if (!deletes && clauses.word(0) != "update") {
    return std::nullopt;
  }
  const std::size_t table = deletes ? 2 : 1;
  const std::size_t end = clauses.find({"returning"});
  const std::size_t where = std::min(clauses.find({"where"}), end);
  const std::size_t joined = std::min(clauses.find({deletes ? "using" : "from"}, table), where);
  return {{table, deletes ? joined : clauses.find({"set"}, table + 1), joined, where, end}};
}

std::string qualified(std::string_view alias, const std::vector<std::string>& key) {
  std::vector<std::string> columns;
  for (const std::string& column : key) {
    const bool is_expression = column.ends_with(')');
    columns.push_back(is_expression ? column : fmt::format("{}.{}", alias, column));
  }
  return fmt::format("{}", fmt::join(columns, ", "));
}

/// Where an INSERT's rows end.
std::size_t end_of_source(const Clauses& clauses, std::size_t from) {
  std::size_t end = clauses.find({"on", "returning"}, from);
  while (clauses.word(end) == "on" && clauses.word(end + 1) != "conflict") {
    end = clauses.find({"on", "returning"}, end + 1);
  }
  return end;
}

}  // namespace

Rewrite with_no_key_update(std::string_view sql) {
  const std::vector<SqlToken> tokens = scan_sql(sql).tokens;
  std::string changed{sql};
  for (std::size_t at = tokens.size(); at > 1; --at) {
    if (tokens[at - 2].word() == "for" && tokens[at - 1].word() == "update") {
      changed.insert(static_cast<std::size_t>(tokens[at - 1].text.data() - sql.data()), "NO KEY ");
    }
  }
  return changed != sql ? Rewrite{changed} : std::nullopt;
}

Rewrite locking_only(std::string_view sql, const std::set<std::string>& tables) {
  const Clauses clauses{sql};
  const std::size_t strength = clauses.find({"update", "share"}, clauses.find({"for"}));
  const std::size_t from = clauses.find({"from"});
  std::vector<std::string_view> aliases;
  for (std::size_t at = from + 1; at < clauses.find({"where", "for"}, from); ++at) {
    std::size_t start = at;
    start -= clauses.word(at - 1) == "." ? 2U : 0U;
    const bool is_table =
        clauses.find({"from", "join", ","}, start - 1) == start - 1 && clauses.word(at + 1) != ".";
    if (is_table && tables.contains(std::string{clauses.word(at)})) {
      const std::size_t next = at + (clauses.word(at + 1) == "as" ? 2 : 1);
      aliases.push_back(clauses.is_name(next) ? clauses.text(next, next + 1)
                                              : clauses.text(at, at + 1));
    }
  }
  if (clauses.word(0) != "select" || strength == clauses.size() || aliases.empty() ||
      clauses.word(strength + 1) == "of") {
    return std::nullopt;
  }
  return clauses.with(strength + 1, strength + 1, fmt::format("OF {}", fmt::join(aliases, ", ")));
}

Rewrite without_assigning(std::string_view sql, const std::set<std::string>& columns) {
  const Clauses clauses{sql};
  const std::size_t first = clauses.find({"set"}, clauses.find({"conflict"})) + 1;
  const std::size_t end = clauses.find({"where", "returning"}, first);
  const auto assignments = clauses.items(first, end);
  std::vector<std::string_view> kept;
  for (const auto& [from, to] : assignments) {
    const bool only_copies = to - from == 5 && clauses.word(from + 2) == "excluded" &&
                             clauses.word(from + 4) == clauses.word(from);
    if (!only_copies || !columns.contains(std::string{clauses.word(from)})) {
      kept.push_back(clauses.text(from, to));
    }
  }
  if (kept.empty() || kept.size() == assignments.size()) {
    return std::nullopt;
  }
  return clauses.with(first, end, fmt::format("{}", fmt::join(kept, ", ")));
}

Rewrite refreshing_concurrently(std::string_view sql) {
  const Clauses clauses{sql};
  if (clauses.word(0) != "refresh" || clauses.word(3) == "concurrently") {
    return std::nullopt;
  }
  return clauses.with(3, 3, "CONCURRENTLY");
}

Rewrite with_locking_subquery(std::string_view sql, const std::vector<std::string>& key,
                              std::string_view locking) {
  const Clauses clauses{sql};
  const auto parts = change_clauses(clauses);
  if (!parts || parts->joined != parts->where || key.empty()) {
    return std::nullopt;
  }
  const std::string columns = fmt::format("{}", fmt::join(key, ", "));
  const std::string_view condition = clauses.text(parts->where, parts->end);
  return clauses.with(parts->where, parts->end,
                      fmt::format("WHERE {} IN (SELECT {} FROM {} {}{}ORDER BY {} {})",
                                  key.size() > 1 ? '(' + columns + ')' : columns, columns,
                                  clauses.text(parts->table, parts->table_end), condition,
                                  condition.empty() ? "" : " ", columns, locking));
}

Rewrite locking_query_for(std::string_view sql, const std::vector<std::string>& key,
                          std::string_view locking) {
  const Clauses clauses{sql};
  std::string source;
  std::size_t table_end = 0;
  if (clauses.word(0) == "merge") {
    table_end = clauses.find({"using"});
    source = fmt::format("{} JOIN {}", clauses.text(2, table_end),
                         clauses.text(table_end + 1, clauses.find({"when"})));
  } else if (const auto parts = change_clauses(clauses); parts && parts->joined != parts->where) {
    table_end = parts->table_end;
    source = fmt::format("{}, {}", clauses.text(parts->table, table_end),
                         clauses.text(parts->joined + 1, parts->end));
  }
  if (source.empty() || key.empty()) {
    return std::nullopt;
  }
  const std::string_view alias = clauses.text(table_end - 1, table_end);
  return fmt::format("SELECT FROM {} ORDER BY {} {} OF {}", source, qualified(alias, key), locking,
                     alias);
}

Rewrite with_rows_sorted(std::string_view sql, const std::vector<std::int64_t>& ranks) {
  const Clauses clauses{sql};
  const std::size_t first = clauses.find({"values"}) + 1;
  const std::size_t end = end_of_source(clauses, first);
  const auto rows = clauses.items(first, end);
  if (clauses.word(0) != "insert" || rows.empty() || rows.size() != ranks.size()) {
    return std::nullopt;
  }
  std::multimap<std::int64_t, std::string_view> by_rank;
  for (std::size_t place = 0; place < rows.size(); ++place) {
    by_rank.emplace(ranks[place], clauses.text(rows[place].first, rows[place].second));
  }
  std::vector<std::string_view> sorted;
  sorted.reserve(rows.size());
  for (const auto& [rank, row] : by_rank) {
    sorted.push_back(row);
  }
  return clauses.with(first, end, fmt::format("{}", fmt::join(sorted, ", ")));
}

Rewrite with_source_sorted(std::string_view sql, const std::vector<std::string>& key,
                           std::vector<std::string> columns) {
  const Clauses clauses{sql};
  const std::size_t first = clauses.find({"select", "with"});
  if (clauses.word(0) != "insert" || first == clauses.size() || key.empty()) {
    return std::nullopt;
  }
  if (const std::size_t list = clauses.find({"("}); list < first) {
    columns = sql_words(clauses.text(list, list + 1));
  }
  std::vector<std::ptrdiff_t> places;
  for (const std::string& part : key) {
    const std::vector<std::string> words = sql_words(part);
    const auto column = words.size() == 1 ? std::ranges::find(columns, words[0]) : columns.end();
    if (column == columns.end()) {
      return std::nullopt;
    }
    places.push_back(column - columns.begin() + 1);
  }
  const std::size_t end = end_of_source(clauses, first);
  return clauses.with(first, end,
                      fmt::format("SELECT * FROM ({}) AS source ORDER BY {}",
                                  clauses.text(first, end), fmt::join(places, ", ")));
}

Rewrite with_assignments(std::string_view sql,
                         const std::map<std::string, std::string>& expressions) {
  const Clauses clauses{sql};
  const std::size_t first = clauses.find({"set"}) + 1;
  const std::size_t end = clauses.find({"from", "where", "returning"}, first);
  std::vector<std::string> assignments;
  bool has_changed = false;
  for (const auto& [from, to] : clauses.items(first, end)) {
    const auto found = expressions.find(std::string{clauses.word(from)});
    has_changed = has_changed || found != expressions.end();
    if (found == expressions.end()) {
      assignments.emplace_back(clauses.text(from, to));
    } else if (!found->second.empty()) {
      assignments.push_back(fmt::format("{} = {}", clauses.text(from, from + 1), found->second));
    }
  }
  return has_changed && !assignments.empty()
             ? Rewrite{clauses.with(first, end, fmt::format("{}", fmt::join(assignments, ", ")))}
             : std::nullopt;
}

Rewrite with_condition(std::string_view sql, std::string_view condition) {
  const Clauses clauses{sql};
  const auto parts = change_clauses(clauses);
  if (!parts) {
    return std::nullopt;
  }
  std::string old{clauses.text(parts->where + 1, parts->end)};
  old = clauses.find({"or"}, parts->where) < parts->end ? '(' + old + ')' : old;
  return clauses.with(parts->where, parts->end,
                      fmt::format("WHERE {}{}{}", old, old.empty() ? "" : " AND ", condition));
}

Rewrite with_locking(std::string_view sql, std::string_view locking) {
  const Clauses clauses{sql};
  return clauses.word(0) == "select"
             ? Rewrite{clauses.with(clauses.find({"for"}), clauses.size(), locking)}
             : std::nullopt;
}

Rewrite locking_query_of_update(std::string_view sql) {
  const Clauses clauses{sql};
  const auto parts = change_clauses(clauses);
  if (clauses.word(0) != "update" || parts->joined != parts->where || parts->where == parts->end) {
    return std::nullopt;
  }
  return fmt::format("SELECT FROM {} {} FOR NO KEY UPDATE",
                     clauses.text(parts->table, parts->table_end),
                     clauses.text(parts->where, parts->end));
}

}  // namespace unknot::tool
