#include "values/names.hpp"

#include <fmt/core.h>

#include <unknot/error.hpp>

#include "values/bounds.hpp"

namespace unknot::detail {
namespace {

/// Takes a quoted part from the front of `rest`, or else everything up to `separator`.
std::string take_part(std::string_view& rest, char separator) {
  std::string unquoted;
  for (std::size_t at = 1; rest.starts_with('"') && at < rest.size(); ++at) {
    const bool is_last = at + 1 == rest.size() || rest[at + 1] == separator;
    if (rest[at] == '"' && is_last) {
      rest.remove_prefix(at + 1);
      return unquoted;
    }
    unquoted += rest[at];
    if (rest.substr(at).starts_with("\"\"")) {
      ++at;
    }
  }
  const std::string_view bare = rest.substr(0, rest.find(separator));
  rest.remove_prefix(bare.size());
  return std::string{bare};
}

}  // namespace

std::string quote_identifier(std::string_view name) {
  std::string quoted = "\"";
  for (const char c : name) {
    quoted.append(c == '"' ? 2 : 1, c);
  }
  return quoted + '"';
}

std::string parse_name(std::string_view text, std::source_location where) {
  require_no_nul("the name", text, where);
  return take_part(text, '\0');
}

TableName TableName::parse(std::string_view text, std::source_location where) {
  require_no_nul("the table name", text, where);
  std::string_view rest = text;
  TableName table{.schema = {}, .name = take_part(rest, '.')};
  const bool qualified = !rest.empty();
  if (qualified) {
    rest.remove_prefix(1);
    table = {.schema = table.name, .name = take_part(rest, '.')};
  }
  if (!rest.empty() || table.name.empty() || (qualified && table.schema.empty())) {
    throw UsageError{{.message = fmt::format("\"{}\" is not a table name", text),
                      .hint = "Write table or schema.table, with double quotes around a part "
                              "that holds a dot.",
                      .where = where}};
  }
  return table;
}

std::string TableName::sql() const {
  return (schema.empty() ? "" : quote_identifier(schema) + '.') + quote_identifier(name);
}

}  // namespace unknot::detail
