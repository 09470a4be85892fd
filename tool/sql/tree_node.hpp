// libpg_query's parse tree is JSON, in which a node is {"Type": {fields}} and defaults are left
// out.
#pragma once

#include <string>

#include <nlohmann/json.hpp>

namespace unknot::tool::tree {

using Node = nlohmann::json;

/// Null if it is absent, so that look-ups can be chained.
inline const Node& field(const Node& node, const char* name) {
  static const Node absent;
  const auto found = node.find(name);
  return found != node.end() ? *found : absent;
}

inline std::string text(const Node& node, const char* name) {
  const Node& value = field(node, name);
  return value.is_string() ? value.get<std::string>() : "";
}

/// One part of a dotted name, counted from its end. Empty if it has no such part.
inline std::string name_part(const Node& parts, std::size_t from_end = 0) {
  return parts.size() > from_end ? text(field(parts[parts.size() - 1 - from_end], "String"), "sval")
                                 : "";
}

}  // namespace unknot::tool::tree
