#include "system/user.hpp"

#include <stdexcept>

#include <pwd.h>
#include <unistd.h>

namespace unknot::tool {
namespace {

User from_entry(const passwd& entry) {
  return {.name = entry.pw_name, .uid = entry.pw_uid, .gid = entry.pw_gid};
}

}  // namespace

std::optional<User> User::named(const std::string& name) {
  const passwd* entry = getpwnam(name.c_str());
  return entry != nullptr ? std::optional{from_entry(*entry)} : std::nullopt;
}

User User::current() {
  const passwd* entry = getpwuid(geteuid());
  if (entry == nullptr) {
    throw std::runtime_error{"user id " + std::to_string(geteuid()) +
                             " has no name, which PostgreSQL needs. Add it to /etc/passwd."};
  }
  return from_entry(*entry);
}

}  // namespace unknot::tool
