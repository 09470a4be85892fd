// Where a command's result goes. Made before the work starts, so that a bad path loses nothing.
#pragma once

#include <fstream>
#include <ostream>
#include <string>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "cli/command.hpp"
#include "report/terminal.hpp"

namespace unknot::tool {

class Output {
 public:
  explicit Output(const CommonFlags& common);

  [[nodiscard]] bool is_json() const { return is_json_; }
  /// Text for people, made safe for a terminal.
  void text(std::string_view text);
  void json(const nlohmann::ordered_json& document);

  /// Unchanged, except on a terminal, where it is made safe.
  void raw(std::string_view text);
  /// Unchanged: for a report that has made its own text safe.
  void formatted(std::string_view bytes);
  [[nodiscard]] bool wants_colour() const;

 private:
  [[nodiscard]] bool is_terminal() const;

  bool is_json_;
  std::ofstream file_;
};

}  // namespace unknot::tool
