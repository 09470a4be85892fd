#include "capture/session_start.hpp"

#include <algorithm>
#include <cctype>

#include "values/names.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view inherited_settings_sql = R"(
  SELECT DISTINCT ON (name) name, substr(setting, length(name) + 2)
  FROM pg_db_role_setting, unnest(setconfig) AS setting, split_part(setting, '=', 1) AS name
  WHERE (setrole = 0 OR setrole = (SELECT oid FROM pg_roles WHERE rolname = $1))
    AND (setdatabase = 0 OR setdatabase = (SELECT oid FROM pg_database WHERE datname = $2))
    AND (name IN ('search_path', 'default_transaction_isolation', 'TimeZone') OR name LIKE '%.%')
  ORDER BY name, setrole = 0, setdatabase = 0)";

/// A backslash keeps the next character, a space included.
std::vector<std::string> words_in_options(std::string_view options) {
  std::vector<std::string> words(1);
  for (std::size_t at = 0; at < options.size(); ++at) {
    if (std::isspace(static_cast<unsigned char>(options[at])) != 0) {
      words.emplace_back();
    } else {
      at += options[at] == '\\' ? 1U : 0U;
      words.back() += options.substr(at, 1);
    }
  }
  return words;
}

}  // namespace

StartupParameters settings_in_options(std::string_view options) {
  StartupParameters settings;
  for (std::string word : words_in_options(options)) {
    word.erase(0, word.starts_with("--") || word.starts_with("-c") ? 2 : 0);
    if (const std::size_t equals = word.find('='); equals != std::string::npos) {
      std::string name = word.substr(0, equals);
      std::ranges::replace(name, '-', '_');
      settings[name] = word.substr(equals + 1);
    }
  }
  return settings;
}

SessionSettings starting_settings(StartupParameters parameters, Connection& side,
                                  const std::string& database) {
  const std::string user = parameters["user"];
  parameters.merge(settings_in_options(parameters["options"]));
  for (const Row row : side.exec(inherited_settings_sql, user, database)) {
    parameters.try_emplace(row.get<std::string>(0), row.get<std::string>(1));
  }
  constexpr std::string_view own_schema = R"("$user")";
  std::string& path = parameters.try_emplace("search_path", R"("$user", public)").first->second;
  if (const std::size_t at = path.find(own_schema); at != std::string::npos) {
    path.replace(at, own_schema.size(), detail::quote_identifier(user));
  }
  std::erase_if(parameters, [](const auto& parameter) {
    const std::string& name = parameter.first;
    return name == "user" || name == "database" || name == "options" || name == "replication" ||
           name == "application_name" || name.starts_with("_pq_.");
  });
  return {parameters.begin(), parameters.end()};
}

}  // namespace unknot::tool
