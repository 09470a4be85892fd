// How C++ values become parameters, and results become C++ values. Specialise Codec for a type of
// your own: `encode` makes it bindable, `decode` makes it readable, both in PostgreSQL's text form.
#pragma once

#include <charconv>
#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <unknot/decimal.hpp>

namespace unknot {

using Bytes = std::vector<std::byte>;
using Timestamp = std::chrono::sys_time<std::chrono::microseconds>;

template <class T>
struct Codec;

namespace detail {

/// A type's OID and that of its array. Zero lets the server infer the type from the statement.
struct SqlType {
  unsigned oid = 0;
  unsigned array_oid = 0;
};

inline constexpr SqlType sql_boolean{16, 1000};
inline constexpr SqlType sql_bytea{17, 1001};
inline constexpr SqlType sql_bigint{20, 1016};
inline constexpr SqlType sql_smallint{21, 1005};
inline constexpr SqlType sql_integer{23, 1007};
inline constexpr SqlType sql_double{701, 1022};
inline constexpr SqlType sql_date{1082, 1182};
inline constexpr SqlType sql_timestamp{1114, 1115};
inline constexpr SqlType sql_timestamptz{1184, 1185};
inline constexpr SqlType sql_interval{1186, 1187};
inline constexpr SqlType sql_numeric{1700, 1231};

using Text = std::optional<std::string>;  // nullopt is NULL

template <class T>
inline constexpr bool is_optional = false;
template <class T>
inline constexpr bool is_optional<std::optional<T>> = true;

template <class T>
struct WithoutOptional : std::type_identity<T> {};
template <class T>
struct WithoutOptional<std::optional<T>> : std::type_identity<T> {};

template <class T>
concept Integer = std::integral<T> && sizeof(T) > 1;

template <class T>
concept Null = std::same_as<T, std::nullopt_t> || std::same_as<T, std::nullptr_t>;

template <class T>
concept Stringlike = std::convertible_to<const T&, std::string_view> && !Null<T>;

template <class T>
concept Encodable = Null<T> || Stringlike<T> || requires(const T& value) {
  { Codec<T>::encode(value) } -> std::convertible_to<std::string>;
};

template <class T>
concept Decodable = requires(std::string_view text) {
  { Codec<T>::decode(text) } -> std::convertible_to<T>;
};

[[noreturn]] void throw_not_a(std::string_view expected, std::string_view text);
[[noreturn]] void throw_unexpected_null();

void append_array_element(std::string& array, std::optional<std::string_view> element);
std::vector<Text> split_array(std::string_view array);

std::string encode_time(std::chrono::microseconds since_epoch, bool with_zone);
std::chrono::microseconds decode_time(std::string_view text, bool with_zone);
std::string encode_interval(std::chrono::microseconds value);
std::chrono::microseconds decode_interval(std::string_view text);

}  // namespace detail

template <class T>
concept Bindable = detail::Encodable<typename detail::WithoutOptional<T>::type>;

template <class T>
concept Readable = detail::Decodable<typename detail::WithoutOptional<T>::type>;

namespace detail {

template <class T>
constexpr SqlType sql_type_of() {
  if constexpr (is_optional<T>) {
    return sql_type_of<typename T::value_type>();
  } else if constexpr (requires { Codec<T>::sql_type; }) {
    return Codec<T>::sql_type;
  } else {
    return {};
  }
}

template <Bindable T>
Text encode(const T& value) {
  if constexpr (Null<T>) {
    return std::nullopt;
  } else if constexpr (is_optional<T>) {
    return value ? detail::encode(*value) : std::nullopt;
  } else if constexpr (Stringlike<T> && std::is_pointer_v<T>) {
    return value != nullptr ? Text{value} : std::nullopt;
  } else if constexpr (Stringlike<T>) {
    return std::string{std::string_view{value}};
  } else {
    return Codec<T>::encode(value);
  }
}

template <Readable T>
T decode(std::optional<std::string_view> text) {
  if constexpr (is_optional<T>) {
    return text ? T{Codec<typename T::value_type>::decode(*text)} : std::nullopt;
  } else {
    if (!text) {
      throw_unexpected_null();
    }
    return Codec<T>::decode(*text);
  }
}

template <class Number>
Number parse_number(std::string_view text, std::string_view expected) {
  Number number{};
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, number);
  if (error != std::errc{} || stop != end) {
    throw_not_a(expected, text);
  }
  return number;
}

template <class Duration>
Duration convert_exactly(std::chrono::microseconds value, std::string_view text) {
  const auto approximate = std::chrono::duration<double, typename Duration::period>{value};
  const bool in_range = approximate < Duration::max() && approximate > Duration::min();
  if (!in_range || std::chrono::duration_cast<Duration>(value) != value) {
    throw_not_a("a time that this std::chrono type holds exactly", text);
  }
  return std::chrono::duration_cast<Duration>(value);
}

}  // namespace detail

/// Strings are bound without a type, so they also serve for uuid, json, enums and the like.
template <>
struct Codec<std::string> {
  static std::string decode(std::string_view text) { return std::string{text}; }
};

template <detail::Integer T>
struct Codec<T> {
  // An unsigned type needs the next size up. The server refuses what bigint cannot hold.
  static constexpr std::size_t bytes = std::is_signed_v<T> ? sizeof(T) : 2 * sizeof(T);
  static constexpr detail::SqlType wide = bytes == 4 ? detail::sql_integer : detail::sql_bigint;
  static constexpr detail::SqlType sql_type = bytes == 2 ? detail::sql_smallint : wide;
  static std::string encode(T value) { return std::to_string(value); }
  static T decode(std::string_view text) {
    return detail::parse_number<T>(text, "an integer in the range of the C++ type");
  }
};

template <>
struct Codec<bool> {
  static constexpr detail::SqlType sql_type = detail::sql_boolean;
  static std::string encode(bool value) { return value ? "t" : "f"; }
  static bool decode(std::string_view text);
};

template <>
struct Codec<double> {
  static constexpr detail::SqlType sql_type = detail::sql_double;
  static std::string encode(double value);
  static double decode(std::string_view text);
};

template <>
struct Codec<Decimal> {
  static constexpr detail::SqlType sql_type = detail::sql_numeric;
  static std::string encode(const Decimal& value) { return value.to_string(); }
  static Decimal decode(std::string_view text) { return Decimal{text}; }
};

template <>
struct Codec<Bytes> {
  static constexpr detail::SqlType sql_type = detail::sql_bytea;
  static std::string encode(const Bytes& value);
  static Bytes decode(std::string_view text);
};

template <>
struct Codec<std::chrono::year_month_day> {
  static constexpr detail::SqlType sql_type = detail::sql_date;
  static std::string encode(std::chrono::year_month_day value);
  static std::chrono::year_month_day decode(std::string_view text);
};

/// sys_time is timestamptz; local_time is timestamp without time zone.
template <class Clock, class Duration>
  requires std::same_as<Clock, std::chrono::system_clock> ||
           std::same_as<Clock, std::chrono::local_t>
struct Codec<std::chrono::time_point<Clock, Duration>> {
  using Time = std::chrono::time_point<Clock, Duration>;
  static constexpr bool zoned = std::same_as<Clock, std::chrono::system_clock>;
  static constexpr detail::SqlType sql_type =
      zoned ? detail::sql_timestamptz : detail::sql_timestamp;
  static std::string encode(Time value) {
    const auto since_epoch = value.time_since_epoch();
    return detail::encode_time(std::chrono::floor<std::chrono::microseconds>(since_epoch), zoned);
  }
  static Time decode(std::string_view text) {
    return Time{detail::convert_exactly<Duration>(detail::decode_time(text, zoned), text)};
  }
};

template <class Rep, class Period>
struct Codec<std::chrono::duration<Rep, Period>> {
  using Duration = std::chrono::duration<Rep, Period>;
  static constexpr detail::SqlType sql_type = detail::sql_interval;
  static std::string encode(Duration value) {
    return detail::encode_interval(std::chrono::floor<std::chrono::microseconds>(value));
  }
  static Duration decode(std::string_view text) {
    return detail::convert_exactly<Duration>(detail::decode_interval(text), text);
  }
};

/// One-dimensional arrays. Elements may be optional.
template <class T>
struct Codec<std::vector<T>> {
  static constexpr detail::SqlType sql_type{detail::sql_type_of<T>().array_oid, 0};

  static std::string encode(const std::vector<T>& elements)
    requires Bindable<T>
  {
    std::string array = "{";
    for (const auto& element : elements) {
      if constexpr (std::is_class_v<T> && detail::Stringlike<T>) {
        detail::append_array_element(array, std::string_view{element});  // spares a copy
      } else {
        detail::append_array_element(array, detail::encode<T>(element));
      }
    }
    array += '}';
    return array;
  }

  static std::vector<T> decode(std::string_view array)
    requires Readable<T>
  {
    std::vector<T> elements;
    for (const detail::Text& element : detail::split_array(array)) {
      elements.push_back(detail::decode<T>(element));
    }
    return elements;
  }
};

}  // namespace unknot
