#include "pg/statement_cache.hpp"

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

}  // namespace

StatementCache::Use StatementCache::use(const detail::Statement& statement) {
  if (wants_reset_ || statement.text.size() > max_statement_bytes) {
    return {};
  }
  if (names_.size() >= max_remembered) {
    std::erase_if(names_, [](const auto& entry) { return entry.second.empty(); });
  }
  auto [entry, first_use] = names_.try_emplace(identity(statement));
  std::string& name = entry->second;
  if (first_use || !name.empty()) {
    return {.name = name};
  }
  name = "unknot_" + std::to_string(++issued_ever_);
  wants_reset_ = ++issued_since_reset_ >= max_prepared;
  return {.name = name, .is_new = true};
}

void StatementCache::forget(const detail::Statement& statement) {
  names_.erase(identity(statement));
}

void StatementCache::clear() {
  names_.clear();
  issued_since_reset_ = 0;
  wants_reset_ = false;
}

}  // namespace unknot::pg
