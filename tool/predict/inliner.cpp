#include "predict/inliner.hpp"

#include <charconv>

#include <fmt/core.h>
#include <libpq-fe.h>

#include "sql/literal.hpp"
#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

constexpr std::uint32_t bytea_type = 17;
constexpr std::uint32_t integer_type = 23;
constexpr std::uint32_t unknown_type = 705;
constexpr std::uint32_t first_user_type = 16'384;

}  // namespace

std::string Inliner::sql_of(const Statement& statement) {
  if (statement.parameters.empty()) {
    return statement.sql;
  }
  std::string sql;
  const char* copied = statement.sql.data();
  for (const SqlToken& token : scan_sql(statement.sql).tokens) {
    std::size_t number = 0;
    const char* end = token.text.data() + token.text.size();
    if (token.kind == SqlToken::Kind::parameter) {
      std::from_chars(token.text.data() + 1, end, number);
    }
    if (number >= 1 && number <= statement.parameters.size()) {
      sql.append(copied, token.text.data());
      sql += constant_for(statement.parameters[number - 1]);
      copied = end;
    }
  }
  return sql + copied;
}

std::string Inliner::constant_for(const Parameter& parameter) {
  if (!parameter.value) {
    return "NULL" + cast_to(parameter.type);
  }
  const std::string text = parameter.is_binary ? decoded(parameter) : *parameter.value;
  const bool is_digits = !text.empty() && text.find_first_not_of("0123456789") == std::string::npos;
  return parameter.type == integer_type && is_digits ? text
                                                     : sql_literal(text) + cast_to(parameter.type);
}

std::string Inliner::decoded(const Parameter& parameter) {
  const Oid type = parameter.type == 0 ? bytea_type : parameter.type;
  const char* value = parameter.value->data();
  const int length = static_cast<int>(parameter.value->size());
  const int binary = 1;
  const SteppedSession::Reply reply{
      PQexecParams(server_.raw(), "SELECT $1", 1, &type, &value, &length, &binary, 0), &PQclear};
  // Of the application's own types, an enumeration is the same in both formats.
  return PQntuples(reply.get()) == 1 ? PQgetvalue(reply.get(), 0, 0) : value;
}

const std::string& Inliner::cast_to(std::uint32_t type) {
  const auto [cast, is_new] = casts_.try_emplace(type);
  if (is_new && type != 0 && type != unknown_type && type < first_user_type) {
    const auto replies =
        server_.run(fmt::format("SELECT '::' || pg_catalog.format_type({}, -1)", type));
    cast->second = PQgetvalue(replies.back().get(), 0, 0);
  }
  return cast->second;
}

}  // namespace unknot::tool
