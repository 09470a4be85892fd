// Tables that are drawn as text: in Markdown, with ASCII borders, and as the aws command prints
// them. Nothing in a cell is quoted, so a message may hold separators and run over several lines.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "log/record.hpp"

namespace unknot::tool::logs {

class TableRecords {
 public:
  /// Takes a record, and the line on which it began.
  using Sink = std::function<void(const Record&, std::size_t line)>;

  explicit TableRecords(Sink sink) : sink_(std::move(sink)) {}

  /// False if the line is no part of a table.
  bool add(std::string_view line, std::size_t number);
  void finish();

  /// Whether the next line may belong to the last row.
  [[nodiscard]] bool is_in_row() const { return layout_ != nullptr; }

  struct Layout;

 private:
  bool try_header(std::string_view line);
  void end_row();
  std::string without_padding(std::string_view cell);
  void add_pair(const Record& pair);
  void pass_on_pairs();

  Sink sink_;
  std::vector<Field> header_;
  std::size_t padding_ = std::string_view::npos;
  const Layout* layout_ = nullptr;  // of the row so far
  std::string row_;
  std::size_t row_line_ = 0;
  Record pairs_;  // where each row is one field of a record
  std::string first_name_;
  std::size_t pairs_line_ = 0;
};

}  // namespace unknot::tool::logs
