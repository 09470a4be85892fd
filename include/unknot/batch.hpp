// SQL with its parameters, and batches of statements that travel in one round trip.
#pragma once

#include <cstddef>
#include <source_location>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <unknot/codec.hpp>

namespace unknot {

/// One statement's text. Pass a string where this is asked for: it notes the calling line.
struct Sql {
  template <detail::Stringlike String>
  Sql(const String& sql, std::source_location caller = std::source_location::current())
      : text(sql), where(caller) {}

  std::string_view text;
  std::source_location where;
};

namespace detail {

struct Parameter {
  unsigned type_oid = 0;
  Text text{};
};

struct Statement {
  std::string text{};
  std::vector<Parameter> parameters{};
  std::source_location where{};
  bool is_callers = false;  ///< or else unknot wrote it
};

template <Bindable... Values>
Statement bind(Sql sql, const Values&... values) {
  Statement statement{.text = std::string{sql.text}, .where = sql.where};
  statement.parameters.reserve(sizeof...(values));
  (statement.parameters.push_back({sql_type_of<Values>().oid, detail::encode(values)}), ...);
  return statement;
}

/// The library's way to the private parts of its public classes.
struct Access;

}  // namespace detail

/// Statements to send together. They run in order, and the first error stops the rest.
class Batch {
 public:
  static constexpr std::size_t max_size = 100'000;

  template <Bindable... Values>
  Batch& add(Sql sql, const Values&... values) {
    return add_bound(detail::bind(sql, values...));
  }

  [[nodiscard]] std::size_t size() const noexcept { return statements_.size(); }

 private:
  friend struct detail::Access;
  Batch& add_bound(detail::Statement statement);

  std::vector<detail::Statement> statements_;
};

}  // namespace unknot
