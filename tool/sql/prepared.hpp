// SQL's own PREPARE and EXECUTE. A name can be used again for another statement, so each EXECUTE is
// turned into the statement that it stood for at the time.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace unknot::tool {

class PreparedStatements {
 public:
  /// Of a PREPARE that succeeded.
  void learn(std::string_view sql);
  /// Empty unless `sql` executes one of those.
  [[nodiscard]] std::optional<std::string> expanded(std::string_view sql) const;

 private:
  struct Prepared {
    std::string sql;
    std::vector<std::string> types;
  };

  std::map<std::string, Prepared, std::less<>> by_name_;
};

}  // namespace unknot::tool
