// What a statement returned. Results and rows are cheap to copy, outlive their transaction, and
// can be read from any thread. A value that does not fit the type asked for is a UsageError.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <optional>
#include <source_location>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <unknot/batch.hpp>
#include <unknot/codec.hpp>
#include <unknot/error.hpp>

struct pg_result;

namespace unknot {

class Row;

class Result {
 public:
  class Iterator;

  [[nodiscard]] std::size_t size() const noexcept;
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] std::size_t column_count() const noexcept;
  [[nodiscard]] std::string_view column_name(std::size_t column) const;
  /// How many rows an INSERT, UPDATE, DELETE or MERGE changed.
  [[nodiscard]] std::uint64_t affected_rows() const;

  [[nodiscard]] Row operator[](std::size_t row) const;
  [[nodiscard]] Iterator begin() const;
  [[nodiscard]] Iterator end() const;

  /// The only row. None, or several, is a UsageError.
  [[nodiscard]] Row row() const;

  /// The only column of the only row.
  template <Readable T>
  [[nodiscard]] T value() const {
    require_one_row();
    require_columns(1);
    return read<T>(0, 0);
  }

  /// One column of every row.
  template <Readable T>
  [[nodiscard]] std::vector<T> column(std::size_t index = 0) const {
    std::vector<T> values;
    values.reserve(size());
    for (std::size_t row = 0; row < size(); ++row) {
      values.push_back(read<T>(row, index));
    }
    return values;
  }

 private:
  friend class Row;
  friend struct detail::Access;
  Result(std::shared_ptr<pg_result> handle, std::source_location where, std::uint64_t affected_rows)
      : handle_(std::move(handle)), where_(where), affected_rows_(affected_rows) {}

  template <Readable T>
  [[nodiscard]] T read(std::size_t row, std::size_t column) const {
    const std::optional<std::string_view> field = text(row, column);
    try {
      return detail::decode<T>(field);
    } catch (const UsageError& error) {
      throw_unreadable(column, error);
    }
  }

  [[nodiscard]] std::optional<std::string_view> text(std::size_t row, std::size_t column) const;
  [[nodiscard]] std::size_t column_index(std::string_view name) const;
  void require_one_row() const;
  void require_columns(std::size_t count) const;
  [[noreturn]] void throw_unreadable(std::size_t column, const UsageError& error) const;

  std::shared_ptr<pg_result> handle_;
  std::source_location where_;
  std::uint64_t affected_rows_;  // used if the handle has no count of its own
};

class Row {
 public:
  template <Readable T>
  [[nodiscard]] T get(std::size_t column) const {
    return result_.read<T>(index_, column);
  }

  template <Readable T>
  [[nodiscard]] T get(std::string_view column) const {
    return get<T>(result_.column_index(column));
  }

  /// Every column at once: `auto [id, name] = row.as<int, std::string>();`
  template <Readable... Types>
  [[nodiscard]] std::tuple<Types...> as() const {
    result_.require_columns(sizeof...(Types));
    return get_all<Types...>(std::index_sequence_for<Types...>{});
  }

 private:
  friend class Result;
  Row(Result result, std::size_t index) : result_(std::move(result)), index_(index) {}

  template <class... Types, std::size_t... columns>
  [[nodiscard]] std::tuple<Types...> get_all(std::index_sequence<columns...> /*indexes*/) const {
    return {get<Types>(columns)...};
  }

  Result result_;
  std::size_t index_;
};

class Result::Iterator {
 public:
  using value_type = Row;
  using difference_type = std::ptrdiff_t;

  Iterator() = default;
  Row operator*() const { return (*result_)[index_]; }
  Iterator& operator++() {
    ++index_;
    return *this;
  }
  Iterator operator++(int) { return {result_, index_++}; }
  bool operator==(const Iterator&) const = default;

 private:
  friend class Result;
  Iterator(const Result* result, std::size_t index) : result_(result), index_(index) {}

  const Result* result_ = nullptr;
  std::size_t index_ = 0;
};

}  // namespace unknot
