#pragma once

#include <set>
#include <utility>

#include "model/call_site.hpp"
#include "system/text_file.hpp"

namespace unknot::tool {

/// By a word in its path, as in spec/order.rb or pay.test.js. Only the end of an absolute path is
/// the project's.
inline bool is_in_tests(const CodeLine& code) {
  static const std::set<std::string> signs{"test", "tests", "spec", "specs", "e2e", "conftest"};
  const std::size_t start = code.file.starts_with('/') ? code.file.rfind('/') : 0;
  std::string word;
  for (const char byte : lower_case(code.file.substr(start)) + '/') {
    if (std::isalnum(static_cast<unsigned char>(byte)) != 0) {
      word += byte;
    } else if (signs.contains(std::exchange(word, ""))) {
      return true;
    }
  }
  return false;
}

inline bool has_line_of_application(const CallSite& site) {
  return std::ranges::any_of(site.stack,
                             [](const SharedLine& line) { return !is_in_tests(*line); });
}

}  // namespace unknot::tool
