#pragma once

#include <unknot/error.hpp>

namespace unknot::detail {

/// For errors from statements on unknot's own tables: throws SchemaMismatch if one is absent.
inline void explain_missing_schema(const Error& error) {
  const bool absent =
      error.sqlstate() == "42P01" || error.sqlstate() == "3F000" || error.sqlstate() == "42883";
  if (absent && error.message().find("unknot") != std::string::npos) {
    throw SchemaMismatch{{.message = "unknot's tables are missing from this database, or outdated",
                          .sqlstate = error.sqlstate(),
                          .detail = error.message(),
                          .hint = "Run `unknot migrate`, or call unknot::migrate().",
                          .where = error.where()}};
  }
}

/// For calls to unknot's SQL functions, which refuse bad arguments with SQLSTATE 22023.
inline void explain_function_error(const Error& error) {
  explain_missing_schema(error);
  if (error.sqlstate() == "22023") {
    throw UsageError{error.fields()};
  }
}

}  // namespace unknot::detail
