// What sort of statement some SQL is, going by its keywords.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace unknot::tool {

class StatementWords {
 public:
  explicit StatementWords(std::string_view sql);

  /// A phrase is one or more words in lower case.
  [[nodiscard]] bool starts(std::initializer_list<std::string_view> phrases) const;
  [[nodiscard]] bool has(std::string_view phrase) const;
  [[nodiscard]] bool has_part(std::string_view letters) const;
  /// Whether it names the table, with or without its schema.
  [[nodiscard]] bool mentions(std::string_view table) const;

  [[nodiscard]] bool begins() const;
  /// COMMIT or ROLLBACK, with or without AND CHAIN.
  [[nodiscard]] bool ends() const;
  /// It begins or ends a transaction.
  [[nodiscard]] bool controls_transaction() const;
  [[nodiscard]] bool reaches_beyond_database() const;
  [[nodiscard]] bool never_waits() const;

 private:
  [[nodiscard]] bool defines(std::initializer_list<std::string_view> kinds) const;

  std::string words_;  // with a space on each side of each
};

/// One for each statement in `sql`.
std::vector<StatementWords> statements_in(std::string_view sql);

/// Whether a COPY in it, or in a DO block in it, runs a program or writes a file on the server.
bool copies_to_host(std::string_view sql);

}  // namespace unknot::tool
