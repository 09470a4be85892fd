#include "doctor/settings.hpp"

#include <fmt/core.h>

namespace unknot::tool {
namespace {

constexpr const char* reload_sql = "SELECT pg_reload_conf();";

Checkup lock_wait_logging(const ServerSettings& settings) {
  if (settings.at("log_lock_waits") == "on") {
    return {"log_lock_waits", Checkup::Status::ok, "Long lock waits are logged."};
  }
  return {"log_lock_waits",
          Checkup::Status::change,
          "Lock waits are not logged, and nor is a deadlock that PL/pgSQL catches.",
          "Turn it on. It costs a few lines for each wait that outlasts deadlock_timeout.",
          {"ALTER SYSTEM SET log_lock_waits = on;", reload_sql}};
}

Checkup log_verbosity(const ServerSettings& settings) {
  if (settings.at("log_error_verbosity") != "terse") {
    return {"log_error_verbosity", Checkup::Status::ok, "Deadlocks are logged with their cycles."};
  }
  return {"log_error_verbosity",
          Checkup::Status::change,
          "A terse log leaves out each deadlock's cycle and queries.",
          "`unknot log` needs them to group deadlocks.",
          {"ALTER SYSTEM SET log_error_verbosity = 'default';", reload_sql}};
}

Checkup log_level(const ServerSettings& settings) {
  const std::string& level = settings.at("log_min_messages");
  if (level != "log" && level != "fatal" && level != "panic") {
    return {"log_min_messages", Checkup::Status::ok, "Errors are logged."};
  }
  return {"log_min_messages",
          Checkup::Status::change,
          "Errors are not logged, and so nor are deadlocks or lock timeouts.",
          "Go back to the default.",
          {"ALTER SYSTEM SET log_min_messages = 'warning';", reload_sql}};
}

Checkup timeout_before_deadlock(const ServerSettings& settings, const std::string& name,
                                const std::string& role) {
  const long timeout = std::stol(settings.at(name));
  const long detection = std::stol(settings.at("deadlock_timeout"));
  if (timeout == 0 || timeout > detection) {
    return {name, Checkup::Status::ok, "It leaves the server time to detect a deadlock."};
  }
  return {name,
          Checkup::Status::change,
          fmt::format("At {} ms it ends a wait before the server looks for a deadlock, at {} ms. "
                      "So deadlocks show as timeouts, and no cycle is logged.",
                      timeout, detection),
          "Raise it above deadlock_timeout, or lower that.",
          {fmt::format("ALTER ROLE {} SET {} = '{}ms';", role, name, 2 * detection)}};
}

Checkup idle_transactions(const ServerSettings& settings, const std::string& role) {
  const std::string name = "idle_in_transaction_session_timeout";
  for (const std::string& limit : {name, std::string{"transaction_timeout"}}) {
    if (settings.contains(limit) && settings.at(limit) != "0") {
      return {name, Checkup::Status::ok,
              fmt::format("An idle transaction is ended within {} ms.", settings.at(limit))};
    }
  }
  return {name,
          Checkup::Status::change,
          "A client that stalls inside a transaction keeps its locks for ever.",
          "Set a limit above the longest pause that your transactions need.",
          {fmt::format("ALTER ROLE {} SET {} = '1min';", role, name)}};
}

Checkup durability(const ServerSettings& settings) {
  if (settings.contains("in_hot_standby") && settings.at("in_hot_standby") == "on") {
    return {"durability", Checkup::Status::note,
            "This is a standby: it takes no writes, and shares no locks with its primary.",
            "Add target_session_attrs=read-write to the connection string."};
  }
  for (const std::string name : {"fsync", "synchronous_commit"}) {
    if (settings.at(name) == "off") {
      return {"durability", Checkup::Status::change,
              fmt::format("With {} off, a crash can lose acknowledged commits.", name),
              "Turn it on wherever money is stored."};
    }
  }
  if (settings.at("synchronous_standby_names").empty() ||
      settings.at("synchronous_commit") == "local") {
    return {"durability", Checkup::Status::note, "Commits wait for no standby.",
            "If you fail over to one, the last acknowledged commits can be lost."};
  }
  return {"durability", Checkup::Status::ok, "Commits wait for a synchronous standby."};
}

}  // namespace

std::vector<Checkup> examine_settings(const ServerSettings& settings, const std::string& role) {
  return {lock_wait_logging(settings),
          log_verbosity(settings),
          log_level(settings),
          timeout_before_deadlock(settings, "lock_timeout", role),
          timeout_before_deadlock(settings, "statement_timeout", role),
          idle_transactions(settings, role),
          durability(settings)};
}

}  // namespace unknot::tool
