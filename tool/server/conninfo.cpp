#include "server/conninfo.hpp"

#include <iomanip>
#include <sstream>

#include <libpq-fe.h>

#include "pg/connect.hpp"
#include "pg/prisma_url.hpp"

namespace unknot::tool {

namespace {

using ConninfoPairs = std::map<std::string, std::string>;

ConninfoPairs pairs_in(PQconninfoOption* parsed) {
  ConninfoPairs pairs;
  for (auto* option = parsed; option != nullptr && option->keyword != nullptr; ++option) {
    if (option->val != nullptr) {
      pairs.emplace(option->keyword, option->val);
    }
  }
  PQconninfoFree(parsed);
  return pairs;
}

ConninfoPairs pairs_in(const std::string& conninfo) {
  pg::validate_conninfo(conninfo, {});
  PQconninfoOption* parsed =
      PQconninfoParse(pg::without_prisma_parameters(conninfo).c_str(), nullptr);
  return parsed != nullptr ? pairs_in(parsed) : ConninfoPairs{{"dbname", conninfo}};
}

std::string conninfo_of(const ConninfoPairs& pairs) {
  std::ostringstream text;
  for (const auto& [keyword, value] : pairs) {
    text << keyword << '=' << std::quoted(value, '\'') << ' ';
  }
  return text.str();
}

}  // namespace

std::string with_settings(const std::string& conninfo, ConninfoPairs changes) {
  changes.merge(pairs_in(conninfo));
  return conninfo_of(changes);
}

std::string without_setting(const std::string& conninfo, const std::string& keyword) {
  ConninfoPairs pairs = pairs_in(conninfo);
  pairs.erase(keyword);
  return conninfo_of(pairs);
}

std::string setting_in_effect(const std::string& conninfo, const std::string& keyword) {
  return pairs_in(PQconninfo(pg::connect(conninfo, {}).get()))[keyword];
}

}  // namespace unknot::tool
