#include "pg/connect.hpp"

#include <array>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include <libpq-fe.h>

#include <unknot/batch.hpp>
#include <unknot/error.hpp>

#include "pg/prisma_url.hpp"
#include "pg/server_error.hpp"
#include "values/bounds.hpp"

namespace unknot::pg {
namespace {

using ConnectOptions = std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)>;

constexpr std::array<std::pair<const char*, const char*>, 6> connect_defaults{{
    {"connect_timeout", "10"},
    {"keepalives_idle", "10"},
    {"keepalives_interval", "5"},
    {"keepalives_count", "4"},
    {"tcp_user_timeout", "30000"},  // keepalives stop while a request is unacknowledged
    {"fallback_application_name", "unknot"},
}};

/// The keywords that the string, its service file or the environment gives a value. libpq merges
/// those only on its way to connect, so it gets more ports than hosts, and stops before any I/O.
std::set<std::string> keywords_set_by_user(const std::string& conninfo) {
  const std::array<const char*, 4> keywords{"dbname", "host", "port", nullptr};
  const std::array<const char*, 4> values{conninfo.c_str(), "/nonexistent", "1,2", nullptr};
  const OwnedConnection unopened{PQconnectStartParams(keywords.data(), values.data(), 1),
                                 &PQfinish};
  const ConnectOptions options{PQconninfo(unopened.get()), &PQconninfoFree};
  std::set<std::string> set;
  for (const PQconninfoOption* option = options.get(); options && option->keyword != nullptr;
       ++option) {
    if (option->val != nullptr) {
      set.insert(option->keyword);
    }
  }
  return set;
}

/// An unescaped '@' or '/' in a URI's password pushes the rest of it into the host, the port or
/// the database name, which libpq then quotes in its errors.
bool holds_stray_password(const PQconninfoOption& option, const std::string& conninfo) {
  const std::string_view keyword = option.keyword;
  const std::string_view value = option.val != nullptr ? option.val : "";
  if (keyword == "port") {
    return value.find_first_not_of("0123456789,") != std::string_view::npos;
  }
  if (keyword == "dbname") {
    return value.find('@') != std::string_view::npos && conninfo.find("%40") == std::string::npos;
  }
  return keyword == "host" && value.find('@', 1) != std::string_view::npos;
}

bool is_well_formed(const std::string& conninfo) {
  const bool is_uri = conninfo.find("://") != std::string::npos;
  if (!is_uri && conninfo.find('=') == std::string::npos) {
    // A database name, unless it is a URI that has lost its start.
    return conninfo.find('@', conninfo.find(':')) == std::string::npos;
  }
  const ConnectOptions options{PQconninfoParse(conninfo.c_str(), nullptr), &PQconninfoFree};
  if (!options) {
    return false;
  }
  for (const PQconninfoOption* option = options.get(); option->keyword != nullptr; ++option) {
    if (is_uri && holds_stray_password(*option, conninfo)) {
      return false;
    }
  }
  return true;
}

}  // namespace

OwnedConnection borrow_connection(pg_conn* connection) {
  return {connection, [](pg_conn* borrowed) {
            // Only a pipeline that the server's farewell cut short is still open here.
            constexpr int most_replies = 2 * static_cast<int>(Batch::max_size);
            for (int reply = 0; reply < most_replies && PQexitPipelineMode(borrowed) == 0;
                 ++reply) {
              PQclear(PQgetResult(borrowed));
            }
          }};
}

void validate_conninfo(const std::string& conninfo, std::source_location where) {
  detail::require_no_nul("the connection string", conninfo, where);
  if (!is_well_formed(without_prisma_parameters(conninfo))) {
    throw UsageError{
        {.message = "the connection string is malformed (it is not shown: it may hold a password)",
         .hint = "Write postgresql://user:password@host:port/database, with @ / % and spaces "
                 "percent-encoded, or host=... dbname=... pairs.",
         .where = where}};
  }
}

OwnedConnection connect(const std::string& conninfo, std::source_location where) {
  std::vector<const char*> keywords;
  std::vector<const char*> values;
  const auto set = [&](const char* keyword, const char* value) {
    keywords.push_back(keyword);
    values.push_back(value);
  };

  const std::string for_libpq = without_prisma_parameters(conninfo);
  const std::set<std::string> given = keywords_set_by_user(for_libpq);
  for (const auto& [keyword, value] : connect_defaults) {
    if (!given.contains(keyword)) {
      set(keyword, value);
    }
  }
  set("dbname", for_libpq.c_str());
  set("client_encoding", "UTF8");
  set(nullptr, nullptr);

  OwnedConnection connection{PQconnectdbParams(keywords.data(), values.data(), 1), &PQfinish};
  if (PQstatus(connection.get()) != CONNECTION_OK) {
    throw ConnectionFailed{{.message = last_message(connection.get()), .where = where}};
  }
  return connection;
}

}  // namespace unknot::pg
