#include <fmt/core.h>
#include <libpq-fe.h>

#include <unknot/result.hpp>

namespace unknot {
namespace {

void require_index(std::string_view noun, std::size_t index, std::size_t count,
                   std::source_location where) {
  if (index >= count) {
    throw UsageError{{.message = fmt::format("there is no {} {}: the result has {}, counted from 0",
                                             noun, index, count),
                      .where = where}};
  }
}

}  // namespace

std::size_t Result::size() const noexcept {
  return static_cast<std::size_t>(PQntuples(handle_.get()));
}

std::size_t Result::column_count() const noexcept {
  return static_cast<std::size_t>(PQnfields(handle_.get()));
}

std::string_view Result::column_name(std::size_t column) const {
  require_index("column", column, column_count(), where_);
  return PQfname(handle_.get(), static_cast<int>(column));
}

std::uint64_t Result::affected_rows() const {
  const std::string_view count = PQcmdTuples(handle_.get());
  return count.empty() ? affected_rows_ : Codec<std::uint64_t>::decode(count);
}

Row Result::operator[](std::size_t row) const {
  require_index("row", row, size(), where_);
  return {*this, row};
}

Result::Iterator Result::begin() const {
  return {this, 0};
}

Result::Iterator Result::end() const {
  return {this, size()};
}

Row Result::row() const {
  require_one_row();
  return {*this, 0};
}

std::optional<std::string_view> Result::text(std::size_t row, std::size_t column) const {
  require_index("column", column, column_count(), where_);
  const int row_number = static_cast<int>(row);
  const int column_number = static_cast<int>(column);
  if (PQgetisnull(handle_.get(), row_number, column_number) != 0) {
    return std::nullopt;
  }
  return PQgetvalue(handle_.get(), row_number, column_number);
}

std::size_t Result::column_index(std::string_view name) const {
  for (std::size_t column = 0; column < column_count(); ++column) {
    if (column_name(column) == name) {
      return column;
    }
  }
  throw UsageError{
      {.message = fmt::format("the result has no column \"{}\"", name), .where = where_}};
}

void Result::require_one_row() const {
  if (size() != 1) {
    throw UsageError{{.message = fmt::format("expected one row, and the result has {}", size()),
                      .where = where_}};
  }
}

void Result::require_columns(std::size_t count) const {
  if (column_count() != count) {
    throw UsageError{{.message = fmt::format("expected {} column(s), and the result has {}", count,
                                             column_count()),
                      .where = where_}};
  }
}

void Result::throw_unreadable(std::size_t column, const UsageError& error) const {
  throw UsageError{{.message = fmt::format("cannot read column \"{}\": {}", column_name(column),
                                           error.message()),
                    .hint = error.hint(),
                    .where = where_}};
}

}  // namespace unknot
