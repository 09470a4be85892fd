#include "support/database.hpp"

#include <thread>

namespace unknot::test {
namespace {

std::optional<tool::PrivateServer> server;

}  // namespace

bool is_thorough() {
  return std::getenv("UNKNOT_THOROUGH") != nullptr;
}

bool is_sampled(std::size_t number) {
  return is_thorough() || number % 4 == 0;
}

const tool::PrivateServer& shared_server() {
  if (!server) {
    return server.emplace(tool::ServerOptions{.settings = {{"deadlock_timeout", "50ms"},
                                                           {"max_connections", "200"},
                                                           {"max_prepared_transactions", "5"}},
                                              .admit_own_account = true});
  }
  return *server;
}

void stop_shared_server() {
  server.reset();
}

bool has_footprints() {
  return Connection{shared_server().conninfo()}.exec("SHOW server_version_num").value<int>() >=
         150'000;
}

bool has_icu() {
  return !Connection{shared_server().conninfo()}
              .exec("SELECT FROM pg_collation WHERE collname = 'en-US-x-icu'")
              .empty();
}

void wait_until(const std::string& what, const std::function<bool()>& condition) {
  const auto deadline = Clock::now() + 30s;
  while (!condition()) {
    if (Clock::now() > deadline) {
      throw std::runtime_error{"timed out waiting until " + what};
    }
    std::this_thread::sleep_for(1ms);
  }
}

testing::AssertionResult contains(std::string_view text, std::string_view part) {
  if (text.find(part) == std::string_view::npos) {
    return testing::AssertionFailure() << "\"" << part << "\" is not in:\n" << text;
  }
  return testing::AssertionSuccess() << "\"" << part << "\" is in:\n" << text;
}

void Database::create_accounts(int count) {
  admin.exec(R"(CREATE TABLE accounts (
                  id integer PRIMARY KEY, balance numeric(12,2) NOT NULL CHECK (balance >= 0)))");
  admin.exec("INSERT INTO accounts SELECT generate_series(1, $1), 100", count);
}

Decimal Database::balance(int account) {
  return admin.exec("SELECT balance FROM accounts WHERE id = $1", account).value<Decimal>();
}

Connection Database::holding(const std::string& sql) {
  Connection holder{conninfo};
  // A holder is never the one to notice a deadlock, so it is never the victim.
  holder.exec_script("SET deadlock_timeout = '1min'; BEGIN; " + sql);
  return holder;
}

void Database::wait_for_waiters(int count) {
  wait_until("sessions wait for locks", [&] {
    return this->count(
               "pg_stat_activity WHERE datname = current_database() "
               "AND cardinality(pg_blocking_pids(pid)) > 0") == count;
  });
}

int Database::count(const std::string& from) {
  return admin.exec("SELECT count(*) FROM " + from).value<int>();
}

int Database::deadlocks_after_disconnect() {
  wait_until("the other sessions have gone", [&] {
    return count(
               "pg_stat_activity WHERE datname = current_database() "
               "AND backend_type = 'client backend'") == 1;
  });
  return admin.exec("SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()")
      .value<int>();
}

}  // namespace unknot::test
