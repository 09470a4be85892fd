#include "pg/statement_cache.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <string_view>

namespace unknot::pg {
namespace {

constexpr std::size_t max_prepared = 256;
constexpr std::size_t max_remembered = 1024;
constexpr std::size_t max_statement_bytes = 16'384;

std::string identity(const detail::Statement& statement) {
  std::string key = statement.text;
  for (const detail::Parameter& parameter : statement.parameters) {
    key += '\0';
    key += std::to_string(parameter.type_oid);
  }
  return key;
}

/// Such as "now", "Today 12:00", "[tomorrow,)" or "2026-03-01 12:00".
bool starts_with_moment(std::string_view text) {
  constexpr std::array<std::string_view, 5> moments{"now", "today", "tomorrow", "yesterday",
                                                    "0000-"};
  const auto folded = [](unsigned char letter) {
    return static_cast<char>(std::isdigit(letter) != 0 ? '0' : std::tolower(letter));
  };
  text.remove_prefix(std::min(text.find_first_not_of(" [({\""), text.size()));
  return std::ranges::any_of(moments, [&](std::string_view moment) {
    return std::ranges::equal(text.substr(0, moment.size()), moment, {}, folded);
  });
}

/// The server reads such a constant once, by the clock and the time zone of that moment. A false
/// alarm costs only speed, so any quote counts as the start of a constant.
bool may_quote_a_moment(std::string_view sql) {
  for (auto quote = sql.find('\''); quote != std::string_view::npos;
       quote = sql.find('\'', quote + 1)) {
    if (starts_with_moment(sql.substr(quote + 1))) {
      return true;
    }
  }
  return false;
}

bool has_untyped_parameter(const detail::Statement& statement) {
  return std::ranges::count(statement.parameters, 0U, &detail::Parameter::type_oid) > 0;
}

}  // namespace

StatementCache::Use StatementCache::use(const detail::Statement& statement) {
  if (wants_reset_ || statement.text.size() > max_statement_bytes ||
      (statement.is_callers && may_quote_a_moment(statement.text))) {
    return {};
  }
  if (names_.size() >= max_remembered) {
    std::erase_if(names_, [](const auto& entry) { return entry.second.empty(); });
  }
  auto [entry, first_use] = names_.try_emplace(identity(statement));
  std::string& name = entry->second;
  if (first_use) {
    return {};
  }
  const bool is_new = name.empty();
  if (is_new) {
    name = "unknot_" + std::to_string(++issued_ever_);
    wants_reset_ = ++issued_since_reset_ >= max_prepared;
  }
  return {.name = name,
          .is_new = is_new,
          .checks_types = statement.is_callers && has_untyped_parameter(statement)};
}

void StatementCache::forget(const detail::Statement& statement) {
  names_.erase(identity(statement));
}

bool StatementCache::keeps_types(const std::string& name, const std::vector<unsigned>& types) {
  return types_.try_emplace(name, types).first->second == types;
}

void StatementCache::clear() {
  names_.clear();
  types_.clear();
  issued_since_reset_ = 0;
  wants_reset_ = false;
}

}  // namespace unknot::pg
