#pragma once

#include "support/database.hpp"
#include "support/program.hpp"

namespace unknot::test {

/// What the real isolationtester prints for a spec file, in an empty database.
inline Finished run_isolationtester(const std::string& path) {
  const tool::ScratchDatabase database{shared_server().conninfo()};
  const std::string program =
      shared_server().binaries() / "../lib/pgxs/src/test/isolation/isolationtester";
  return Running{
      {.command = {"sh", "-c", R"(exec "$0" "$1" < "$2")", program, database.conninfo(), path}}}
      .finish();
}

}  // namespace unknot::test
