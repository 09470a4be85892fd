#include "demo/classic_deadlock.hpp"

#include <future>
#include <optional>

#include <fmt/core.h>

#include <unknot/connection.hpp>

namespace unknot::tool {
namespace {

using Ending = std::future<std::optional<Error::Fields>>;

struct Customer {
  std::string name;
  int account;
  Connection connection;
};

std::string update_sql(char sign, int account) {
  return fmt::format("UPDATE accounts SET balance = balance {} 10 WHERE id = {}", sign, account);
}

/// Runs a statement that is going to block, and yields the deadlock error if it gets one.
Ending start(Customer& customer, const std::string& sql) {
  return std::async(std::launch::async, [&customer, sql]() -> std::optional<Error::Fields> {
    try {
      customer.connection.exec(sql);
      return std::nullopt;
    } catch (const Deadlock& deadlock) {
      return deadlock.fields();
    }
  });
}

void wait_until_blocked(Connection& asker, int pid, const Ending& ending) {
  const auto is_blocked = [&] {
    return asker.exec("SELECT cardinality(pg_blocking_pids($1)) > 0", pid).value<bool>();
  };
  while (!is_blocked() &&
         ending.wait_for(std::chrono::milliseconds{1}) == std::future_status::timeout) {
  }
}

}  // namespace

ClassicDeadlock provoke_deadlock(const std::string& conninfo) {
  Customer alice{.name = "Alice", .account = 1, .connection = Connection{conninfo}};
  Customer bob{.name = "Bob", .account = 2, .connection = Connection{conninfo}};
  const int alice_pid = alice.connection.exec("SELECT pg_backend_pid()").value<int>();
  ClassicDeadlock story;

  for (Customer* customer : {&alice, &bob}) {
    const std::string debit = update_sql('-', customer->account);
    // A short lock_timeout would end the wait before the server looks for a deadlock.
    customer->connection.exec_script("BEGIN; SET LOCAL lock_timeout = '15s'");
    customer->connection.exec(debit);
    story.steps.push_back({customer->name, "BEGIN", ""});
    story.steps.push_back({customer->name, debit, fmt::format("locks row {}", customer->account)});
  }

  story.steps.push_back({alice.name, update_sql('+', bob.account), "waits for Bob"});
  Ending alice_ending = start(alice, story.steps.back().sql);
  wait_until_blocked(bob.connection, alice_pid, alice_ending);
  story.steps.push_back({bob.name, update_sql('+', alice.account), "waits for Alice"});
  const auto bob_error = start(bob, story.steps.back().sql).get();
  const auto alice_error = alice_ending.get();

  if (!alice_error && !bob_error) {
    throw Error{{.message = "the server let both transfers through, with no deadlock"}};
  }
  story.victim = alice_error ? alice.name : bob.name;
  story.error = alice_error ? *alice_error : *bob_error;
  return story;
}

}  // namespace unknot::tool
