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
      cleanup_([&] { create(template_name); },
               [this] { Connection{server_}.exec("DROP DATABASE " + name_ + " WITH (FORCE)"); }) {}

std::string ScratchDatabase::conninfo() const {
  return with_settings(server_, {{"dbname", name_}});
}

void ScratchDatabase::create(const std::string& template_name) const {
  try {
    Connection{server_}.exec(fmt::format("CREATE DATABASE {} TEMPLATE {}", name_,
                                         detail::quote_identifier(template_name)));
  } catch (const Error& error) {
    if (error.sqlstate() != "42501") {
      throw;
    }
    throw UsageError{{.message = "cannot make a scratch database: " + error.message(),
                      .hint = "Use a role with CREATEDB, or leave out -d for a private server."}};
  }
}

}  // namespace unknot::tool
