#include "sql/normalised.hpp"

#include <array>

#include "sql/tokens.hpp"

namespace unknot::tool {

std::string normalised_sql(std::string_view sql) {
  using Kind = SqlToken::Kind;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> contractions{
      {{" - ?", " ?"}, {" ?, ?", " ?"}, {" (?, ?", " (?"}, {" (?), (?)", " (?)"}}};
  std::string text;
  for (const SqlToken& token : scan_sql(sql).tokens) {
    if (token.kind == Kind::comment || token.text == ";") {
      continue;
    }
    const bool is_glued = token.text == "," || token.text == ")" || token.text == "." ||
                          text.ends_with('(') || text.ends_with('.');
    text += is_glued ? "" : " ";
    if (token.kind == Kind::word || token.kind == Kind::symbol) {
      text += token.word();
    } else {
      text += '?';
    }
    for (const auto& [longer, shorter] : contractions) {
      const bool is_sign = longer == " - ?";
      if (text.ends_with(longer) && text.size() > longer.size() &&
          (!is_sign ||
           std::string_view{"=<>,+-*/"}.find(text[text.size() - 5]) != std::string_view::npos)) {
        text.replace(text.size() - longer.size(), longer.size(), shorter);
      }
    }
  }
  return text.empty() ? text : text.substr(1);
}

}  // namespace unknot::tool
