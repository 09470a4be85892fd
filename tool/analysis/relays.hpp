// Many applications send all their SQL through one helper, such as `query(sql, values)`. The line
// to change is then not the helper's but its caller's.
#pragma once

#include <map>

#include "recording/recording.hpp"

namespace unknot::tool {

class Relays {
 public:
  Relays() = default;
  /// A helper sends statements of many kinds, and its callers choose which.
  explicit Relays(const Recording& recording);

  /// With the frames of such a helper counted.
  [[nodiscard]] CallSite site_of(const Statement& statement) const;

 private:
  std::map<const CodeLine*, std::size_t> depths_;  // by innermost frame: how many are the helper's
};

}  // namespace unknot::tool
