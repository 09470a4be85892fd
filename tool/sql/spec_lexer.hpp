// The tokens of an isolationtester spec.
#pragma once

#include <string>
#include <string_view>

namespace unknot::tool {

struct SpecToken {
  enum class Kind { word, quoted_name, number, sql, symbol, end };

  Kind kind = Kind::end;
  std::string text{};
  std::size_t line = 1;
  std::size_t column = 1;  ///< in characters
};

class SpecLexer {
 public:
  SpecLexer(std::string_view text, std::string file) : rest_(text), file_(std::move(file)) {}

  SpecToken next();
  [[nodiscard]] const std::string& file() const { return file_; }
  /// Throws UsageError, with the token's line and column.
  [[noreturn]] void fail(const SpecToken& at, std::string_view problem,
                         std::string hint = {}) const;

 private:
  std::string_view take(std::size_t bytes);
  void skip_blanks_and_comments();
  std::string take_quoted_name(const SpecToken& start);
  std::string take_sql(const SpecToken& start);

  std::string_view rest_;
  std::string file_;
  std::size_t line_ = 1;
  std::size_t column_ = 1;
};

}  // namespace unknot::tool
