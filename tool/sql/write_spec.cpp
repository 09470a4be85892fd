#include "sql/write_spec.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

std::string with_replacements(std::string_view text, const std::map<char, std::string>& changes) {
  std::string changed;
  for (const char byte : text) {
    if (const auto change = changes.find(byte); change != changes.end()) {
      changed += change->second;
    } else {
      changed += byte;
    }
  }
  return changed;
}

std::string escape_string_without_brace(std::string_view text) {
  std::string changed;
  bool is_escaped = false;
  for (const char byte : text) {
    if (byte == '}') {
      changed += is_escaped ? "175" : "\\175";
    } else {
      changed += byte;
    }
    is_escaped = byte == '\\' && !is_escaped;
  }
  return changed;
}

std::string token_without_brace(const SqlToken& token) {
  const std::string_view text = token.text;
  if (token.kind == SqlToken::Kind::comment) {
    return with_replacements(text, {{'}', ")"}});
  }
  switch (text.front()) {
    case '\'':
      return " E" + with_replacements(text, {{'}', "\\175"}, {'\\', "\\\\"}});
    case '"':
      return " U&" + with_replacements(text, {{'}', "\\007D"}, {'\\', "\\\\"}});
    case '$': {
      const std::size_t tag = text.find('$', 1) + 1;
      return fmt::format(" E'{}'",
                         with_replacements(text.substr(tag, text.size() - (2 * tag)),
                                           {{'}', "\\175"}, {'\\', "\\\\"}, {'\'', "''"}}));
    }
    case 'u':
    case 'U':
      return with_replacements(text, {{'}', "\\007D"}});
    default:
      return escape_string_without_brace(text);
  }
}

std::string in_braces(const SqlBlock& block) {
  std::string sql;
  const char* copied = block.sql.data();
  if (block.sql.find('}') != std::string::npos) {
    for (const SqlToken& token : scan_sql(block.sql).tokens) {
      if (token.text.find('}') != std::string_view::npos) {
        sql.append(copied, token.text.data());
        sql += token_without_brace(token);
        copied = token.text.data() + token.text.size();
      }
    }
  }
  return fmt::format("{{ {}{} }}", sql, copied);
}

std::string optional_block(std::string_view keyword, const std::optional<SqlBlock>& block) {
  return block ? fmt::format("{} {}\n", keyword, in_braces(*block)) : "";
}

std::string spec_name(const std::string& name) {
  // No keyword has a digit.
  const bool is_plain = name.size() > 1 && name[0] >= 'a' && name[0] <= 'z' &&
                        name.find_first_not_of("0123456789", 1) == std::string::npos;
  return is_plain ? name : '"' + with_replacements(name, {{'"', "\"\""}, {'\n', " "}}) + '"';
}

std::string marked_step(const Spec& spec, const PermutationStep& step) {
  std::vector<std::string> markers;
  for (const Marker& marker : step.markers) {
    markers.push_back(marker.kind == Marker::Kind::once ? "*"
                                                        : spec_name(spec.at(marker.step).name));
    if (marker.kind == Marker::Kind::notices) {
      markers.back() += fmt::format(" notices {}", marker.notices);
    }
  }
  const std::string name = spec_name(spec.at(step.step).name);
  return markers.empty() ? name : fmt::format("{}({})", name, fmt::join(markers, ", "));
}

}  // namespace

std::string write_spec(const Spec& spec, std::string_view comment) {
  std::string text;
  if (!comment.empty()) {
    text = "# " + with_replacements(comment, {{'\n', "\n# "}, {'\r', " "}}) + "\n\n";
  }
  for (const SqlBlock& block : spec.setup) {
    text += optional_block("setup", block);
  }
  text += optional_block("teardown", spec.teardown);
  for (const SpecSession& session : spec.sessions) {
    text += fmt::format("\nsession {}\n", spec_name(session.name));
    text += optional_block("setup", session.setup);
    for (const SpecStep& step : session.steps) {
      text += fmt::format("step {} {}\n", spec_name(step.name), in_braces(step.block));
    }
    text += optional_block("teardown", session.teardown);
  }
  for (const Permutation& permutation : spec.permutations) {
    text += "\npermutation";
    for (const PermutationStep& step : permutation) {
      text += ' ' + marked_step(spec, step);
    }
    text += '\n';
  }
  return text;
}

}  // namespace unknot::tool
