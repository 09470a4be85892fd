// What a statement may do that can leave no trace, such as catching a deadlock's error or freeing a
// lock before it ends. It goes by the words of the statement and of all the code that it can reach:
// functions, views, rules, triggers, defaults, policies and cascades. So it errs towards "may".
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include <unknot/connection.hpp>
#include <unknot/table_locks.hpp>

namespace unknot::tool {

struct HiddenWork {
  bool catches_errors = false;
  bool commits_inside = false;  ///< in a procedure or a DO block
  bool takes_advisory_lock = false;
  bool takes_session_lock = false;
  bool frees_advisory_lock = false;  ///< one that it took itself
  bool upserts = false;
  bool copies = false;
  bool never_waits = false;  ///< somewhere: NOWAIT, SKIP LOCKED or a try-lock
  bool defines_several_things = false;
  TableLock strongest_table_lock = TableLock::row_exclusive;
  std::set<std::string> words{};

  [[nodiscard]] bool may_free_locks() const { return catches_errors || frees_advisory_lock; }
};

class FunctionSources {
 public:
  explicit FunctionSources(Connection& connection);

  const HiddenWork& hidden_in(const std::string& sql);

 private:
  /// Code that a name can lead to.
  struct Source {
    std::string text;
    std::string runs_on;  // "use", "write" or "delete"
    bool is_sql = true;   // or PL/pgSQL
  };

  std::multimap<std::string, Source> sources_;  // by name
  std::map<std::string, HiddenWork> by_statement_;
};

}  // namespace unknot::tool
