#include "confirm/inliner.hpp"

#include <algorithm>

#include <fmt/core.h>
#include <libpq-fe.h>

#include "model/type_oids.hpp"
#include "sql/literal.hpp"

namespace unknot::tool {
namespace {

bool is_built_in(std::uint32_t type) {
  return type != 0 && type != oids::unknown && type < oids::first_of_users;
}

SteppedSession::Reply owned(pg_result* result) {
  return {result, &PQclear};
}

/// The application's own types have other numbers here, so the server is left to infer them.
std::vector<Oid> parameter_types(const Statement& statement, SteppedSession& session) {
  std::vector<Oid> types;
  types.reserve(statement.parameters.size());
  for (const Parameter& parameter : statement.parameters) {
    types.push_back(is_built_in(parameter.type) ? parameter.type : 0);
  }
  if (std::ranges::count(types, 0) > 0) {
    owned(PQprepare(session.raw(), "", statement.sql->c_str(), static_cast<int>(types.size()),
                    types.data()));
    const auto described = owned(PQdescribePrepared(session.raw(), ""));
    for (int index = 0;
         index < std::min(PQnparams(described.get()), static_cast<int>(types.size())); ++index) {
      types[static_cast<std::size_t>(index)] = PQparamtype(described.get(), index);
    }
  }
  return types;
}

std::string decoded(const std::string& bytes, Oid type, SteppedSession& session) {
  const char* value = bytes.data();
  const int length = static_cast<int>(bytes.size());
  const int binary = 1;
  const auto reply =
      owned(PQexecParams(session.raw(), "SELECT $1", 1, &type, &value, &length, &binary, 0));
  return PQntuples(reply.get()) == 1 ? PQgetvalue(reply.get(), 0, 0) : value;
}

/// A parameter has one type, which its first use may settle. Written in, each use is on its own.
std::map<std::size_t, std::string> casts_of_repeated(const Statement& statement,
                                                     const std::vector<Literal>& literals,
                                                     SteppedSession& session) {
  std::map<std::size_t, std::string> casts;
  std::vector<int> uses(statement.parameters.size());
  std::vector<Oid> types;
  for (const Literal& literal : literals) {
    const std::size_t index = literal.parameter - 1;
    if (index >= uses.size() || ++uses[index] != 2 ||
        is_built_in(statement.parameters[index].type)) {
      continue;
    }
    types = types.empty() ? parameter_types(statement, session) : types;
    const std::string question =
        fmt::format("SELECT '::' || pg_catalog.format_type({}, -1)", types[index]);
    const auto reply = owned(PQexec(session.raw(), question.c_str()));
    if (PQntuples(reply.get()) == 1) {
      casts[index] = PQgetvalue(reply.get(), 0, 0);
    }
  }
  return casts;
}

}  // namespace

std::vector<Value> Inliner::values_in(const Statement& statement, SteppedSession& session) {
  const std::vector<Literal>& literals = literals_of(statement);
  if (!statement.parameters.empty() && !inferred_casts_.contains(statement.sql.get())) {
    inferred_casts_[statement.sql.get()] = casts_of_repeated(statement, literals, session);
  }
  std::vector<Value> values = values_of(statement, literals);
  std::optional<std::vector<Oid>> types;
  for (std::size_t number = 0; number < literals.size(); ++number) {
    const std::size_t index = literals[number].parameter - 1;
    if (index >= statement.parameters.size()) {
      continue;
    }
    const Parameter& parameter = statement.parameters[index];
    if (parameter.value && parameter.is_binary && parameter.type != oids::bytea &&
        !has_text_form(parameter.type)) {
      types = types ? types : parameter_types(statement, session);
      values[number] = types->at(index) == oids::bytea
                           ? values[number]
                           : decoded(*parameter.value, types->at(index), session);
    }
  }
  return values;
}

std::string Inliner::sql_of(const Statement& statement, const std::vector<Value>& values,
                            Connection& server) {
  const std::vector<Literal>& literals = literals_of(statement);
  return with_literals(*statement.sql, literals, [&](std::size_t number) -> Value {
    const Literal& literal = literals[number];
    const Value& value = values.at(number);
    const std::size_t index = literal.parameter - 1;
    if (index >= statement.parameters.size()) {
      if (value == literal.value_in(*statement.sql)) {
        return std::nullopt;
      }
      return literal.is_number && is_integer(*value) && !value->starts_with('-')
                 ? *value
                 : sql_literal(*value);
    }
    const std::uint32_t type = statement.parameters[index].type;
    if (type == oids::int4 && value && is_integer(*value) && !value->starts_with('-')) {
      return value;
    }
    const auto& inferred = inferred_casts_[statement.sql.get()];
    return (value ? sql_literal(*value) : "NULL") +
           (inferred.contains(index) ? inferred.at(index) : cast_to(type, server));
  });
}

const std::vector<Literal>& Inliner::literals_of(const Statement& statement) {
  const auto [entry, is_new] = literals_.try_emplace(statement.sql.get());
  if (is_new) {
    entry->second = literals_in(*statement.sql);
  }
  return entry->second;
}

const std::string& Inliner::cast_to(std::uint32_t type, Connection& server) {
  const auto [cast, is_new] = casts_.try_emplace(type);
  if (is_new && is_built_in(type)) {
    cast->second = server.exec("SELECT '::' || pg_catalog.format_type($1::oid, -1)", type)
                       .value<std::string>();
  }
  return cast->second;
}

}  // namespace unknot::tool
