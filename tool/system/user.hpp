#pragma once

#include <optional>
#include <string>

#include <sys/types.h>

namespace unknot::tool {

struct User {
  std::string name;
  uid_t uid;
  gid_t gid;

  static std::optional<User> named(const std::string& name);
  /// Throws if the effective user id has no entry in the user database.
  static User current();
};

}  // namespace unknot::tool
