#include "server/private_server.hpp"

#include <algorithm>
#include <clocale>
#include <cstdlib>
#include <string_view>

#include <fmt/core.h>
#include <unistd.h>

#include <unknot/connection.hpp>
#include <unknot/error.hpp>

#include "server/binaries.hpp"
#include "server/conninfo.hpp"
#include "system/files.hpp"

namespace unknot::tool {
namespace {

namespace fs = std::filesystem;

// A separate process owns the server, and removes it when its standard input closes. That happens
// however this program ends, kill -9 included.
constexpr std::string_view guardian_script = R"(
  binaries=$1 directory=$2 spare_locale=$3
  shift 3
  trap '' HUP INT TERM PIPE
  export LC_ALL=C
  make_data() {
    "$binaries/initdb" --pgdata=data --username=postgres --encoding=UTF8 --lc-messages=C \
      --auth=reject --no-sync "$@"
  }
  {
    cd "$directory" &&
    { make_data "$@" || { [ -n "$spare_locale" ] && make_data --locale="$spare_locale"; }; } &&
    cat settings.conf >> data/postgresql.conf &&
    cat pg_hba.conf > data/pg_hba.conf &&
    cat pg_ident.conf > data/pg_ident.conf &&
    "$binaries/pg_ctl" --pgdata=data --log=log --wait start
  } < /dev/null 2>&1 && echo ready || cat "$directory/log"
  exec > /dev/null 2>&1
  read -r _
  "$binaries/pg_ctl" --pgdata="$directory/data" --mode=immediate --wait stop
  rm -rf "$directory"
)";

bool system_has_locale(const std::string& name) {
  locale_t found = newlocale(LC_ALL_MASK, name.c_str(), nullptr);
  if (found != nullptr) {
    freelocale(found);
  }
  return found != nullptr;
}

/// "de-DE" for de_DE.UTF-8.
std::string language_tag(const std::string& locale) {
  std::string tag = locale.substr(0, locale.find('.'));
  std::ranges::replace(tag, '_', '-');
  return tag;
}

/// For the guardian. Containers seldom have any locale but C, and then ICU sorts in its place.
std::vector<std::string> locale_arguments(const std::string& chosen) {
  const std::string locale = chosen.empty() ? "en_US.UTF-8" : chosen;
  if (system_has_locale(locale)) {
    return {"", "--locale=" + locale};
  }
  return {chosen.empty() ? "C.UTF-8" : "", "--locale=C.UTF-8", "--locale-provider=icu",
          "--icu-locale=" + language_tag(locale)};
}

UsageError unknown_locale(const std::string& locale, const std::string& detail = "") {
  return UsageError{{.message = fmt::format("the server cannot use the locale \"{}\"", locale),
                     .detail = detail,
                     .hint = "Name a UTF-8 one, such as de_DE.UTF-8, or C."}};
}

std::optional<User> unprivileged_account() {
  if (geteuid() != 0) {
    return std::nullopt;
  }
  for (const char* name : {"postgres", "nobody"}) {
    if (auto user = User::named(name)) {
      return user;
    }
  }
  throw Error{{.message = "PostgreSQL cannot run as root, and there is no user postgres or nobody",
               .hint = "Run unknot as an ordinary user."}};
}

bool anyone_can_reach(fs::path directory) {
  for (; directory.has_relative_path(); directory = directory.parent_path()) {
    if ((fs::status(directory).permissions() & fs::perms::others_exec) == fs::perms::none) {
      return false;
    }
  }
  return true;
}

/// TMPDIR, unless the server could not have its socket there.
fs::path temporary_parent(bool as_other_account) {
  constexpr std::size_t longest = 70;  // a socket's whole path has 107 bytes
  const fs::path chosen = temporary_folder();
  const bool fits = chosen.string().size() <= longest &&
                    chosen.string().find_first_of(",'\"\\\n") == std::string::npos;
  return fits && (!as_other_account || anyone_can_reach(chosen)) ? chosen : "/tmp";
}

}  // namespace

PrivateServer::PrivateServer(const ServerOptions& options)
    : binaries_(find_server_binaries()),
      account_(unprivileged_account()),
      cleanup_([&] { launch(options); },
               [this] {
                 lifeline_.writer.close();
                 guardian_.value().wait();
               }) {
  report_.writer.close();
  const std::string report = report_.reader.read_all();
  const bool has_chosen_locale = !options.locale.empty() && options.locale != "C";
  if (has_chosen_locale && !fs::exists(directory_ / "data")) {
    throw unknown_locale(options.locale, report);
  }
  if (!report.ends_with("ready\n")) {
    throw Error{{.message = "the private PostgreSQL server did not start",
                 .detail = report,
                 .hint = fmt::format("Check that user {} can run the programs in {}, or pass -d.",
                                     account_.value_or(User::current()).name, binaries_.string())}};
  }
  // ICU takes any name, and sorts by its root rules if it does not know it.
  if (has_chosen_locale && !system_has_locale(options.locale) &&
      Connection{conninfo()}
          .exec("SELECT FROM pg_collation WHERE lower(collname) = lower($1) || '-x-icu'",
                language_tag(options.locale))
          .empty()) {
    throw unknown_locale(options.locale);
  }
}

std::string PrivateServer::conninfo() const {
  return with_settings(
      "", {{"host", directory_}, {"port", "5432"}, {"user", "postgres"}, {"dbname", "postgres"}});
}

void PrivateServer::launch(const ServerOptions& options) {
  directory_ = make_private_directory(temporary_parent(account_.has_value()));
  try {
    write_configuration(options);
    std::vector<std::string> command{"/bin/sh",       "-c",      std::string{guardian_script},
                                     "unknot-server", binaries_, directory_};
    std::ranges::move(locale_arguments(options.locale), std::back_inserter(command));
    guardian_.emplace(ProcessOptions{.command = command,
                                     .input = lifeline_.reader.get(),
                                     .output = report_.writer.get(),
                                     .errors = report_.writer.get(),
                                     .user = account_,
                                     .own_session = true});
  } catch (...) {
    fs::remove_all(directory_);
    throw;
  }
}

void PrivateServer::write_configuration(const ServerOptions& options) const {
  std::map<std::string, std::string> settings = options.settings;
  settings.insert({{"listen_addresses", ""},
                   {"port", "5432"},
                   {"unix_socket_directories", '"' + directory_.string() + '"'},
                   {"fsync", options.durable ? "on" : "off"},
                   {"timezone", "UTC"}});
  std::string lines;
  for (const auto& [name, value] : settings) {
    lines += fmt::format("{} = '{}'\n", name, value);
  }
  write_file(directory_ / "settings.conf", lines);

  // The directory keeps out everyone but root and the server's account; this keeps out the latter.
  std::string admitted = fmt::format("starter \"{}\" postgres\n", User::current().name);
  if (options.admit_own_account && account_) {
    admitted += fmt::format("starter \"{}\" postgres\n", account_->name);
  }
  write_file(directory_ / "pg_ident.conf", admitted);
  write_file(directory_ / "pg_hba.conf", options.admit_every_role
                                             ? "local all all trust\n"
                                             : "local all all peer map=starter\n");

  if (account_) {
    const auto hand_over = [&](const fs::path& path) {
      if (chown(path.c_str(), account_->uid, account_->gid) != 0) {
        throw_errno("cannot give " + path.string() + " to " + account_->name);
      }
    };
    for (const auto& file : fs::directory_iterator{directory_}) {
      hand_over(file.path());
    }
    hand_over(directory_);
  }
}

void ignore_connection_environment() {
  std::vector<std::string> names;
  for (char* const* entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (text.starts_with("PG") && !text.starts_with("PG_")) {
      names.emplace_back(text.substr(0, text.find('=')));
    }
  }
  for (const std::string& name : names) {
    unsetenv(name.c_str());
  }
}

}  // namespace unknot::tool
