#include "sql/statement_kind.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "sql/tokens.hpp"
#include "sql/ways_out.hpp"

namespace unknot::tool {

StatementWords::StatementWords(std::string_view sql)
    : words_(fmt::format(" {} ", fmt::join(sql_words(sql), " "))) {}

bool StatementWords::starts(std::initializer_list<std::string_view> phrases) const {
  return std::ranges::any_of(phrases, [&](std::string_view phrase) {
    return words_.starts_with(fmt::format(" {} ", phrase));
  });
}

bool StatementWords::has(std::string_view phrase) const {
  return has_part(fmt::format(" {} ", phrase));
}

bool StatementWords::has_part(std::string_view letters) const {
  return words_.find(letters) != std::string::npos;
}

bool StatementWords::mentions(std::string_view table) const {
  return has(table.substr(table.rfind('.') + 1));
}

bool StatementWords::begins() const {
  return starts({"begin", "start transaction"});
}

bool StatementWords::ends() const {
  return starts({"commit", "end", "abort", "rollback"}) && !has("to") && !has("prepared");
}

bool StatementWords::controls_transaction() const {
  return begins() || ends() || starts({"prepare transaction", "commit", "rollback prepared"});
}

bool StatementWords::reaches_beyond_database() const {
  return defines({"role", "user", "group", "database", "tablespace", "subscription", "system"}) &&
         !defines({"user mapping"});
}

bool StatementWords::never_waits() const {
  return has("nowait") || has("skip locked") || has_part(" pg_try_advisory_");
}

bool StatementWords::defines(std::initializer_list<std::string_view> kinds) const {
  return std::ranges::any_of(kinds, [&](std::string_view kind) {
    const std::string what{kind};
    return starts({"create " + what, "alter " + what, "drop " + what, "comment on " + what});
  });
}

std::vector<StatementWords> statements_in(std::string_view sql) {
  std::vector<StatementWords> statements;
  for (const std::string_view statement : split_statements(scan_sql(sql).tokens)) {
    statements.emplace_back(statement);
  }
  return statements;
}

bool copies_to_host(std::string_view sql) {
  return std::ranges::any_of(split_statements(scan_sql(sql).tokens), [](std::string_view text) {
    const StatementWords statement{text};
    if (statement.starts({"copy"})) {
      return statement.has("to") ? !statement.has("stdout") : statement.has("from program");
    }
    return statement.starts({"do"}) && has_copy_to_host(std::string{text});
  });
}

}  // namespace unknot::tool
