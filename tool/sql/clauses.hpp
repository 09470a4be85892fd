// One statement's outermost level: its tokens, with each pair of brackets and all between as one.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace unknot::tool {

class Clauses {
 public:
  /// Empty unless `sql` is a single statement. It must outlive this object.
  explicit Clauses(std::string_view sql);

  [[nodiscard]] std::size_t size() const { return parts_.size(); }
  /// The keyword, name or symbol there, as the server reads it. "(" for a bracket, and empty past
  /// the end.
  [[nodiscard]] std::string_view word(std::size_t at) const;
  /// Whether a name could stand there.
  [[nodiscard]] bool is_name(std::size_t at) const;
  /// The first of these keywords or symbols from `from` on, or size().
  [[nodiscard]] std::size_t find(std::initializer_list<std::string_view> words,
                                 std::size_t from = 0) const;
  /// As it was written, from `from` up to but not including `to`.
  [[nodiscard]] std::string_view text(std::size_t from, std::size_t to) const;
  /// The pieces between commas there, as pairs of `from` and `to`.
  [[nodiscard]] std::vector<std::pair<std::size_t, std::size_t>> items(std::size_t from,
                                                                       std::size_t to) const;
  /// The statement with that stretch replaced.
  [[nodiscard]] std::string with(std::size_t from, std::size_t to, std::string_view other) const;

 private:
  struct Part {
    std::string_view text;
    std::string word;
    bool is_name;
  };

  std::vector<Part> parts_;
};

}  // namespace unknot::tool
