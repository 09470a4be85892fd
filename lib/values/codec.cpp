#include <fmt/core.h>

#include <unknot/codec.hpp>
#include <unknot/error.hpp>

namespace unknot {
namespace detail {
namespace {

/// Takes the element at the front of `rest`, up to its closing quote or the next comma.
Text take_element(std::string_view& rest) {
  if (!rest.starts_with('"')) {
    const std::string_view bare = rest.substr(0, rest.find(','));
    rest.remove_prefix(bare.size());
    return bare == "NULL" ? std::nullopt : Text{bare};
  }
  std::string element;
  for (std::size_t at = 1; at < rest.size(); ++at) {
    if (rest[at] == '"') {
      rest.remove_prefix(at + 1);
      return element;
    }
    if (rest[at] == '\\' && at + 1 < rest.size()) {
      ++at;
    }
    element += rest[at];
  }
  throw_not_a("an array element", rest);
}

}  // namespace

void throw_not_a(std::string_view expected, std::string_view text) {
  throw UsageError{{.message = fmt::format("\"{:.60}\" is not {}", text, expected)}};
}

void throw_unexpected_null() {
  throw UsageError{{.message = "the value is NULL", .hint = "Read it as a std::optional."}};
}

void append_array_element(std::string& array, std::optional<std::string_view> element) {
  if (array.size() > 1) {
    array += ',';
  }
  if (!element) {
    array += "NULL";
    return;
  }
  array += '"';
  std::size_t copied = 0;
  for (std::size_t at = 0; at < element->size(); ++at) {
    if ((*element)[at] == '"' || (*element)[at] == '\\') {
      array.append(*element, copied, at - copied) += '\\';
      copied = at;
    }
  }
  array.append(*element, copied);
  array += '"';
}

std::vector<Text> split_array(std::string_view array) {
  // An array that does not start at index 1 is printed as [0:2]={...}.
  std::string_view rest = array.starts_with('[') ? array.substr(array.find('=') + 1) : array;
  if (!rest.starts_with('{') || !rest.ends_with('}') || rest.starts_with("{{")) {
    throw_not_a("a one-dimensional array", array);
  }
  rest = rest.substr(1, rest.size() - 2);

  std::vector<Text> elements;
  while (!rest.empty()) {
    elements.push_back(take_element(rest));
    if (rest.starts_with(',')) {
      rest.remove_prefix(1);
    }
  }
  return elements;
}

}  // namespace detail

bool Codec<bool>::decode(std::string_view text) {
  if (text != "t" && text != "f") {
    detail::throw_not_a("a boolean", text);
  }
  return text == "t";
}

std::string Codec<double>::encode(double value) {
  return fmt::format("{}", value);
}

double Codec<double>::decode(std::string_view text) {
  return detail::parse_number<double>(text, "a floating-point number");
}

}  // namespace unknot
