#include "pg/prisma_url.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <sstream>
#include <string_view>

#include <fmt/core.h>

namespace unknot::pg {
namespace {

/// The values are still percent-encoded.
using UrlParameters = std::map<std::string, std::string>;

constexpr std::array prisma_parameters{"schema",
                                       "connection_limit",
                                       "pool_timeout",
                                       "socket_timeout",
                                       "statement_cache_size",
                                       "max_connection_lifetime",
                                       "pgbouncer",
                                       "sslaccept",
                                       "max_idle_connection_lifetime",
                                       "sslidentity"};

/// libpq allows a '?' in a password.
std::size_t query_start(const std::string& url) {
  if (!url.starts_with("postgresql://") && !url.starts_with("postgres://")) {
    return std::string::npos;
  }
  const std::size_t authority = url.find("://") + 3;
  const std::size_t login_end = url.find_first_of("@/", authority);
  const bool has_login = login_end != std::string::npos && url[login_end] == '@';
  return url.find('?', has_login ? login_end : authority);
}

UrlParameters parameters_in(const std::string& query) {
  UrlParameters parameters;
  std::istringstream pairs{query};
  for (std::string pair; std::getline(pairs, pair, '&');) {
    const std::size_t equals = pair.find('=');
    parameters[pair.substr(0, equals)] = equals == std::string::npos ? "" : pair.substr(equals + 1);
  }
  return parameters;
}

std::string query_of(const UrlParameters& parameters) {
  std::string query;
  for (const auto& [name, value] : parameters) {
    query += fmt::format("{}{}={}", query.empty() ? '?' : '&', name, value);
  }
  return query;
}

/// One name in a search path, quoted for SQL, escaped for libpq's `options`, and encoded again.
std::string search_path_option(std::string_view schema) {
  std::string option = "-csearch_path%3D%22";
  while (!schema.empty()) {
    auto byte = static_cast<unsigned char>(schema.front());
    const bool is_encoded = byte == '%' && schema.size() >= 3;
    if (is_encoded) {
      std::from_chars(&schema[1], &schema[1] + 2, byte, 16);
    }
    schema.remove_prefix(is_encoded ? 3 : 1);
    option += fmt::format("{}%5C%{:02X}", byte == '"' ? "%22" : "", byte);
  }
  return option + "%22";
}

/// Prisma's `sslcert` is the authority to trust, where libpq's is the client's own certificate.
void translate_tls(UrlParameters& parameters) {
  if (parameters["sslaccept"] == "strict" && parameters.contains("sslmode") &&
      parameters["sslmode"] == "require") {
    parameters["sslmode"] = "verify-full";
  }
  if (parameters.contains("sslcert") && !parameters.contains("sslkey")) {
    parameters.try_emplace("sslrootcert", parameters["sslcert"]);
    parameters.erase("sslcert");
  }
}

}  // namespace

std::string without_prisma_parameters(const std::string& conninfo) {
  const std::size_t question_mark = query_start(conninfo);
  if (question_mark == std::string::npos) {
    return conninfo;
  }
  UrlParameters parameters = parameters_in(conninfo.substr(question_mark + 1));
  if (std::ranges::none_of(prisma_parameters,
                           [&](const char* name) { return parameters.contains(name); })) {
    return conninfo;
  }

  // The default needs no option, which a pooler would refuse.
  if (const std::string schema = parameters["schema"]; !schema.empty() && schema != "public") {
    parameters["options"] += "%20" + search_path_option(schema);
  }
  translate_tls(parameters);
  for (const char* name : prisma_parameters) {
    parameters.erase(name);
  }

  return conninfo.substr(0, question_mark) + query_of(parameters);
}

std::string prisma_query_of(const std::string& conninfo) {
  const std::size_t question_mark = query_start(conninfo);
  if (question_mark == std::string::npos) {
    return "";
  }
  UrlParameters parameters = parameters_in(conninfo.substr(question_mark + 1));
  std::erase_if(parameters, [](const auto& parameter) {
    return parameter.first.starts_with("ssl") ||
           std::ranges::count(prisma_parameters, parameter.first) == 0;
  });
  return query_of(parameters);
}

}  // namespace unknot::pg
