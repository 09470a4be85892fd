#include "sql/ways_out.hpp"

#include <regex.h>

namespace unknot::tool {
namespace {

bool matches(const char* pattern, const std::string& text) {
  regex_t compiled;
  regcomp(&compiled, pattern, REG_EXTENDED | REG_ICASE | REG_NOSUB);
  const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

}  // namespace

bool has_copy_to_host(const std::string& text) {
  return matches("copy", text) && matches(copy_to_host_pattern, text);
}

bool defines_a_way_out(const std::string& text) {
  return matches("create[[:space:]]+(server[[:space:]]|extension[^;]*dblink)", text);
}

}  // namespace unknot::tool
