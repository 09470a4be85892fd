#include "server/dump.hpp"

#include <libpq-fe.h>
#include <sys/mman.h>

#include <unknot/error.hpp>

#include "pg/connect.hpp"
#include "server/binaries.hpp"
#include "server/conninfo.hpp"
#include "system/file_descriptor.hpp"
#include "system/files.hpp"
#include "system/process.hpp"

namespace unknot::tool {
namespace {

/// Anyone can read a command line, so the password goes by the environment.
ProcessOptions client_program(const std::string& name, const std::string& conninfo,
                              const std::vector<std::string>& flags) {
  ProcessOptions options{.command = {find_server_binaries() / name, "--no-password",
                                     "--no-subscriptions", "--no-publications", "--no-tablespaces",
                                     "--dbname", without_setting(conninfo, "password")},
                         .environment = {{"PGPASSWORD", PQpass(pg::connect(conninfo, {}).get())}}};
  options.command.insert(options.command.end(), flags.begin(), flags.end());
  return options;
}

/// A file that has no name, and so cannot be left behind.
class MemoryFile {
 public:
  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] std::string path() const { return "/dev/fd/" + std::to_string(file_.get()); }

 private:
  FileDescriptor file_{memfd_create("unknot", MFD_CLOEXEC)};
};

}  // namespace

std::string dump_database(const std::string& conninfo, DumpFormat format) {
  ProcessOptions options =
      client_program("pg_dump", conninfo,
                     {"--encoding=UTF8", "--lock-wait-timeout=5s", "--exclude-schema=unknot_probe",
                      format == DumpFormat::archive ? "--format=custom" : "--format=plain"});
  const MemoryFile output;
  const MemoryFile errors;
  options.output = output.descriptor();
  options.errors = errors.descriptor();
  if (Process{options}.wait() != 0) {
    throw Error{{.message = read_file(errors.path())}};
  }
  return read_file(output.path());
}

std::string restore_database(const std::string& conninfo, std::string_view archive) {
  ProcessOptions options = client_program("pg_restore", conninfo, {});
  const MemoryFile input;
  const MemoryFile errors;
  write_file(input.path(), archive);
  options.input = input.descriptor();
  options.errors = errors.descriptor();
  Process{options}.wait();
  return read_file(errors.path());
}

}  // namespace unknot::tool
