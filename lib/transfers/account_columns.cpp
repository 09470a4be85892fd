#include "transfers/account_columns.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include <fmt/core.h>

#include <unknot/error.hpp>

namespace unknot::detail {
namespace {

std::optional<int> scale_of(const Column& column, std::source_location where) {
  if (column.is_integer()) {
    return 0;
  }
  if (column.type != "numeric") {
    throw UsageError{{.message = fmt::format("column {} is of type {}",
                                             quote_identifier(column.name), column.type),
                      .hint = "Exact amounts need numeric, bigint, integer or smallint.",
                      .where = where}};
  }
  if (column.type_modifier < 0) {
    return std::nullopt;
  }
  // After a header size of 4, the low 11 bits hold the scale, which may be negative.
  const int bits = (column.type_modifier - 4) % 2048;
  return bits < 1024 ? bits : bits - 2048;
}

bool is_bigint(std::string_view text) {
  std::int64_t number = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  return error == std::errc{} && stop == end;
}

/// PostgreSQL takes 32 hex digits, with a hyphen after any group of four, and braces around.
bool is_uuid(std::string_view text) {
  if (text.starts_with('{') && text.ends_with('}')) {
    text = text.substr(1, text.size() - 2);
  }
  const auto is_hex = [](unsigned char c) { return std::isxdigit(c) != 0; };
  for (int group = 0; group < 8; ++group) {
    text.remove_prefix(group > 0 && text.starts_with('-') ? 1 : 0);
    if (text.size() < 4 || !std::ranges::all_of(text.substr(0, 4), is_hex)) {
      return false;
    }
    text.remove_prefix(4);
  }
  return text.empty();
}

}  // namespace

AccountColumns::AccountColumns(const TableShape& table, const Accounts& accounts,
                               std::source_location where)
    : key(table.column(accounts.key_column, where)),
      balance(table.column(accounts.balance_column, where)),
      scale(scale_of(balance, where)) {
  const auto besides_balance = [&](const Column& column, std::string_view purpose) {
    if (column.name == balance.name) {
      throw UsageError{{.message = fmt::format("column {} cannot be both the {} and the balance",
                                               quote_identifier(balance.name), purpose),
                        .where = where}};
    }
    return "target." + quote_identifier(column.name);
  };
  besides_balance(key, "key");
  if (!accounts.limit_column.empty()) {
    const Column& limit = table.column(accounts.limit_column, where);
    scale_of(limit, where);
    limit_sql = fmt::format("nullif({}::numeric, '-Infinity')", besides_balance(limit, "limit"));
  }
  if (!accounts.currency_column.empty()) {
    currency_sql =
        besides_balance(table.column(accounts.currency_column, where), "currency") + "::text";
  }
}

bool AccountColumns::could_be_key(std::string_view text) const {
  if (key.is_integer()) {
    return is_bigint(text);
  }
  return key.type != "uuid" || is_uuid(text);
}

}  // namespace unknot::detail
