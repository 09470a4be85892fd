#include "server/scratch_database.hpp"

#include <fmt/core.h>

#include <unknot/connection.hpp>

#include "server/conninfo.hpp"
#include "values/names.hpp"
#include "values/random.hpp"

namespace unknot::tool {

ScratchDatabase::ScratchDatabase(std::string server, const std::string& template_name)
    : server_(std::move(server)),
      name_(fmt::format("unknot_scratch_{:016x}",
                        static_cast<std::uint64_t>(detail::random_int64()))),
      cleanup_([&] { create(template_name); }, [this] { drop(); }) {}

std::string ScratchDatabase::conninfo() const {
  return with_settings(server_, {{"dbname", name_}});
}

void ScratchDatabase::drop() const {
  Connection connection{server_};
  try {
    connection.exec("DROP DATABASE " + name_ + " WITH (FORCE)");
  } catch (const Error& error) {
    if (error.sqlstate() != "42501") {
      throw;
    }
    // An ordinary role cannot end another's session, but it can wait for it.
    connection.exec("DROP DATABASE " + name_);
  }
}

void ScratchDatabase::create(const std::string& template_name) const {
  try {
    Connection{server_}.exec(fmt::format("CREATE DATABASE {} TEMPLATE {}", name_,
                                         detail::quote_identifier(template_name)));
  } catch (const Error& error) {
    if (error.sqlstate() == "3D000" || error.sqlstate() == "55006") {
      throw UsageError{
          {.message = error.message(),
           .hint = "A template must exist, and have no other session connected to it."}};
    }
    if (error.sqlstate() != "42501") {
      throw;
    }
    throw UsageError{{.message = "cannot make a scratch database: " + error.message(),
                      .hint = "Use a role with CREATEDB, or leave out -d for a private server."}};
  }
}

}  // namespace unknot::tool
