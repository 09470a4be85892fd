#include "record/dump.hpp"

#include <libpq-fe.h>

#include <unknot/connection.hpp>

#include "pg/connect.hpp"
#include "server/binaries.hpp"
#include "server/conninfo.hpp"
#include "sql/sql_files.hpp"
#include "system/file_descriptor.hpp"
#include "system/process.hpp"

namespace unknot::tool {

std::vector<SqlBlock> dump_database(const std::string& conninfo) {
  Pipe output;
  Pipe errors;
  // Anyone can read a command line, so the password goes by the environment.
  const std::string password = PQpass(pg::connect(conninfo, {}).get());
  Process dump{{.command = {find_server_binaries() / "pg_dump", "--no-password", "--encoding=UTF8",
                            "--lock-wait-timeout=5s", "--exclude-schema=unknot_probe", "--dbname",
                            without_setting(conninfo, "password")},
                .environment = {{"PGPASSWORD", password}},
                .output = output.writer.get(),
                .errors = errors.writer.get()}};
  output.writer.close();
  errors.writer.close();
  std::vector<SqlBlock> blocks = load_schema("/dev/fd/" + std::to_string(output.reader.get()));
  if (const std::string report = errors.reader.read_all(); dump.wait() != 0) {
    throw Error{{.message = report}};
  }
  std::erase_if(blocks, [](const SqlBlock& block) {
    return block.sql.find("pg_walinspect") != std::string::npos ||
           block.sql.find("unknot_probe") != std::string::npos;
  });
  // Statistics choose the plan, and the plan the order of locks.
  if (!Connection{conninfo}
           .exec("SELECT FROM pg_catalog.pg_statistic WHERE starelid >= 16384 LIMIT 1")
           .empty()) {
    blocks.push_back({.sql = "ANALYZE"});
  }
  return blocks;
}

}  // namespace unknot::tool
