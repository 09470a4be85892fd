// What statements that differ only in their values have in common.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "sql/statement_kind.hpp"

namespace unknot::tool {

/// In lower case, without comments, and with ? for each value or list of values. Empty if the SQL
/// cannot be scanned.
std::string normalised_sql(std::string_view sql);

/// The key='value' pairs that sqlcommenter puts in comments.
std::map<std::string, std::string> comment_tags(std::string_view sql);

struct SqlShape {
  enum class Kind {
    begin,
    commit,
    rollback,
    savepoint,
    release,
    rollback_to,
    setting,  ///< lasts for the session
    read,
    insert,
    clean_up,  ///< TRUNCATE, DROP, or DELETE of every row
    definition,
    other
  };

  explicit SqlShape(std::string_view sql);

  StatementWords words;
  Kind kind;
  std::string text;
  std::string savepoint;  ///< that it names
  /// Replaying it could have effects outside a scratch database.
  bool is_unsafe;
};

class ShapeCache {
 public:
  explicit ShapeCache(std::size_t capacity = 20'000) : capacity_(capacity) {}

  std::shared_ptr<const SqlShape> shape_of(std::string_view sql);

 private:
  std::size_t capacity_;
  std::unordered_map<std::string, std::shared_ptr<const SqlShape>> by_text_;
};

}  // namespace unknot::tool
