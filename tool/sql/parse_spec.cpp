#include "sql/parse_spec.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <map>
#include <set>
#include <utility>

#include <fmt/core.h>

#include "sql/spec_lexer.hpp"
#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t max_spec_sessions = 200;
constexpr std::array<std::string_view, 6> spec_keywords{"notices", "permutation", "session",
                                                        "setup",   "step",        "teardown"};

class SpecParser {
 public:
  SpecParser(std::string_view text, const std::string& file)
      : lexer_(text, file), token_(lexer_.next()) {}

  Spec parse() {
    while (accept("setup")) {
      spec_.setup.push_back(sql());
    }
    spec_.teardown = sql_after("teardown");
    if (!is_at("session")) {
      expected(spec_.teardown ? "session" : "setup, teardown or session");
    }
    while (accept("session")) {
      add_session();
    }
    while (accept("permutation")) {
      add_permutation();
    }
    if (token_.kind != Kind::end) {
      expected(spec_.permutations.empty() ? "step, session or permutation" : "a step's name");
    }
    return std::move(spec_);
  }

 private:
  using Kind = SpecToken::Kind;

  void add_session() {
    if (spec_.sessions.size() == max_spec_sessions) {
      lexer_.fail(token_, fmt::format("a spec may have at most {} sessions", max_spec_sessions));
    }
    SpecSession session{.name = name().text};
    session.setup = sql_after("setup");
    if (!is_at("step")) {
      expected("step");
    }
    while (accept("step")) {
      const SpecToken step = name();
      if (!steps_.try_emplace(step.text, spec_.sessions.size(), session.steps.size()).second) {
        lexer_.fail(step, fmt::format("there is already a step named {}", step.text));
      }
      session.steps.push_back({step.text, sql()});
    }
    session.teardown = sql_after("teardown");
    spec_.sessions.push_back(std::move(session));
  }

  void add_permutation() {
    Permutation& permutation = spec_.permutations.emplace_back();
    std::set<StepRef> members;
    std::vector<SpecToken> awaited;
    while (permutation.empty() ||
           (is_name() && (steps_.contains(token_.text) || !is_at("permutation")))) {
      PermutationStep& step = permutation.emplace_back(PermutationStep{.step = step_named(name())});
      members.insert(step.step);
      for (bool more = accept("("); more; more = accept(",")) {
        step.markers.push_back(marker(step.step, awaited));
      }
      if (!step.markers.empty() && !accept(")")) {
        expected("a comma or )");
      }
    }
    for (const SpecToken& other : awaited) {
      if (!members.contains(step_named(other))) {
        lexer_.fail(other, fmt::format("step {} is not in this permutation", other.text));
      }
    }
  }

  Marker marker(StepRef marked, std::vector<SpecToken>& awaited) {
    if (accept("*")) {
      return {};
    }
    const SpecToken& other = awaited.emplace_back(name());
    Marker found{.kind = Marker::Kind::other_step, .step = step_named(other)};
    if (found.step.session == marked.session) {
      lexer_.fail(other, "a step cannot wait for a step of its own session");
    }
    if (accept("notices")) {
      found.kind = Marker::Kind::notices;
      const char* digits = token_.text.data();
      if (token_.kind != Kind::number ||
          std::from_chars(digits, digits + token_.text.size(), found.notices).ec != std::errc{}) {
        expected("a number of notices");
      }
      advance();
    }
    return found;
  }

  [[nodiscard]] StepRef step_named(const SpecToken& token) const {
    const auto found = steps_.find(token.text);
    if (found == steps_.end()) {
      lexer_.fail(token, fmt::format("there is no step named {}", token.text));
    }
    return found->second;
  }

  SpecToken name() {
    if (!is_name()) {
      expected("a name");
    }
    return advance();
  }

  SqlBlock sql() {
    if (token_.kind != Kind::sql) {
      expected("SQL in { }");
    }
    SpecToken block = advance();
    return {std::move(block.text), lexer_.file(), block.line};
  }

  std::optional<SqlBlock> sql_after(std::string_view keyword) {
    return accept(keyword) ? std::optional{sql()} : std::nullopt;
  }

  [[nodiscard]] bool is_name() const {
    return token_.kind == Kind::quoted_name ||
           (token_.kind == Kind::word && std::ranges::count(spec_keywords, token_.text) == 0);
  }

  /// Capitals make a keyword a name, so they count as the keyword only where no name can stand.
  [[nodiscard]] bool is_at(std::string_view text) const {
    return (token_.kind == Kind::word || token_.kind == Kind::symbol) &&
           lower_case(token_.text) == text;
  }

  bool accept(std::string_view text) {
    const bool found = is_at(text);
    if (found) {
      advance();
    }
    return found;
  }

  SpecToken advance() {
    follows_sql_ = token_.kind == Kind::sql;
    return std::exchange(token_, lexer_.next());
  }

  [[noreturn]] void expected(std::string_view what) const {
    std::string found = token_.kind == Kind::sql ? "{" : token_.text.substr(0, 60);
    found = token_.kind == Kind::end ? "the end of the file" : found;
    lexer_.fail(token_, fmt::format("expected {}, found {}", what, found),
                follows_sql_ ? "SQL ends at its first }, even one inside a string." : "");
  }

  SpecLexer lexer_;
  SpecToken token_;
  bool follows_sql_ = false;
  Spec spec_;
  std::map<std::string, StepRef> steps_;
};

}  // namespace

Spec parse_spec(std::string_view text, const std::string& file) {
  return SpecParser{text, file}.parse();
}

Spec load_spec(const std::string& path) {
  return parse_spec(load_text_file(path), path);
}

}  // namespace unknot::tool
