#include "server/conninfo.hpp"

#include <iomanip>
#include <memory>
#include <sstream>

#include <libpq-fe.h>

#include "pg/connect.hpp"

namespace unknot::tool {

std::string with_settings(const std::string& conninfo, std::map<std::string, std::string> changes) {
  pg::validate_conninfo(conninfo, {});
  const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> options{
      PQconninfoParse(conninfo.c_str(), nullptr), &PQconninfoFree};
  if (!options) {
    changes.emplace("dbname", conninfo);
  }
  for (auto* option = options.get(); option != nullptr && option->keyword != nullptr; ++option) {
    if (option->val != nullptr) {
      changes.emplace(option->keyword, option->val);
    }
  }
  std::ostringstream pairs;
  for (const auto& [keyword, value] : changes) {
    pairs << keyword << '=' << std::quoted(value, '\'') << ' ';
  }
  return pairs.str();
}

}  // namespace unknot::tool
