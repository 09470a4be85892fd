// The key of a row: an integer, a string (text, UUID or any other type in its text form), or
// several of those for a composite key.
#pragma once

#include <concepts>
#include <initializer_list>
#include <iosfwd>
#include <ranges>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include <unknot/codec.hpp>

namespace unknot {

namespace detail {
template <class T>
concept KeyPart = Integer<T> || Stringlike<T>;
}

class Key {
 public:
  template <detail::KeyPart First, detail::KeyPart... Rest>
  Key(const First& first, const Rest&... rest) : parts_{to_text(first), to_text(rest)...} {}

  template <detail::KeyPart First, detail::KeyPart Second>
  Key(const std::pair<First, Second>& pair) : Key(pair.first, pair.second) {}

  template <detail::KeyPart... Parts>
  Key(const std::tuple<Parts...>& tuple) : Key(std::make_from_tuple<Key>(tuple)) {}

  [[nodiscard]] const std::vector<std::string>& parts() const noexcept { return parts_; }
  /// For people to read: `42`, or `(42, bolt)`.
  [[nodiscard]] std::string to_string() const;
  bool operator==(const Key&) const = default;

 private:
  template <detail::KeyPart Part>
  static std::string to_text(const Part& part) {
    if constexpr (detail::Integer<Part>) {
      return std::to_string(part);
    } else {
      return std::string{std::string_view{part}};
    }
  }

  std::vector<std::string> parts_;
};

std::ostream& operator<<(std::ostream& out, const Key& key);

namespace detail {

/// An argument given as one item, as a braced list or as any range.
template <class Item>
struct List {
  List(std::initializer_list<Item> list) : items(list) {}

  template <std::convertible_to<Item> One>
  List(const One& one) : items{Item{one}} {}

  template <std::ranges::input_range Range>
    requires(!std::convertible_to<Range, Item> &&
             std::constructible_from<Item, std::ranges::range_reference_t<Range>>)
  List(Range&& range) {
    for (auto&& item : std::forward<Range>(range)) {
      items.emplace_back(item);
    }
  }

  std::vector<Item> items;
};

}  // namespace detail

using Keys = detail::List<Key>;
using Names = detail::List<std::string>;

}  // namespace unknot
