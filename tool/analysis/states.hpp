// Which columns hold a state: one of a few values, on which code is likely to branch.
#pragma once

#include "analysis/profile.hpp"

namespace unknot::tool {

class StateColumns {
 public:
  explicit StateColumns(const Profiles& profiles);

  /// By its type or its name.
  static bool is_declared(const Column& column);
  /// By one value of a text column, where nothing more is known.
  static bool looks_like_state(const std::string& column, const std::string& value);
  /// Declared, or short text of which there are few values, and which rows share or change.
  [[nodiscard]] bool holds_state(const Column& column) const;

 private:
  struct Seen {
    std::map<std::string, std::string> row_by_value;
    bool is_shared_or_changed = false;
  };

  void add(const RowImage& row);

  std::map<std::string, Seen> by_domain_;
};

}  // namespace unknot::tool
