// The peers, all on libpqxx with prepared statements and a connection per caller. They write the
// same journal rows as unknot, and the two that transfer get the planner settings that it uses.
#include <algorithm>
#include <memory>
#include <stdexcept>

#include <pqxx/connection>
#include <pqxx/nontransaction>
#include <pqxx/transaction>

#include "transfers/workload.hpp"

namespace unknot::bench {
namespace {

constexpr const char* planner_settings =
    "SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET jit = off";

constexpr const char* lock_sql =
    "SELECT id = $1 AND balance < $3 FROM accounts WHERE id IN ($1, $2) "
    "ORDER BY id FOR NO KEY UPDATE";

constexpr const char* move_sql = R"(
  UPDATE accounts SET balance = balance + CASE id WHEN $1 THEN -$3::numeric ELSE $3 END
  WHERE id IN ($1, $2))";

constexpr const char* journal_sql = R"(
  INSERT INTO unknot.transfers
    (id, from_account, to_account, amount, writer, account_table, key_column, balance_column)
  VALUES ($1, $2, $3, $4, 0, 'public.accounts', 'id', 'balance'))";

constexpr const char* function_sql = R"(
  CREATE OR REPLACE FUNCTION pay(payment text, sender integer, recipient integer, price numeric)
  RETURNS boolean LANGUAGE plpgsql AS $$
  BEGIN
    PERFORM FROM accounts WHERE id IN (sender, recipient) ORDER BY id FOR NO KEY UPDATE;
    UPDATE accounts SET balance = balance - price WHERE id = sender AND balance >= price;
    IF NOT FOUND THEN
      RETURN false;
    END IF;
    UPDATE accounts SET balance = balance + price WHERE id = recipient;
    INSERT INTO unknot.transfers
      (id, from_account, to_account, amount, writer, account_table, key_column, balance_column)
    VALUES (payment, sender, recipient, price, 0, 'public.accounts', 'id', 'balance');
    RETURN true;
  END $$)";

template <class SetUp, class Pay>
std::vector<Step> connect_callers(const Workload& workload, SetUp set_up, Pay pay) {
  std::vector<Step> steps;
  for (std::size_t caller = 0; caller < callers; ++caller) {
    auto connection = std::make_shared<pqxx::connection>(workload.conninfo);
    set_up(*connection);
    steps.push_back(blocking([=](Random& random) { pay(*connection, workload.next(random)); }));
  }
  return steps;
}

void require(bool paid) {
  if (!paid) {
    throw std::runtime_error{"a peer refused a transfer"};
  }
}

}  // namespace

std::vector<Step> libpqxx_recipe(const Workload& workload) {
  const auto set_up = [](pqxx::connection& connection) {
    pqxx::nontransaction{connection}.exec(planner_settings);
    connection.prepare("lock", lock_sql);
    connection.prepare("move", move_sql);
    connection.prepare("journal", journal_sql);
  };
  return connect_callers(
      workload, set_up, [](pqxx::connection& connection, const Payment& payment) {
        const auto& [from, to, amount, id] = payment;
        pqxx::work tx{connection};
        const pqxx::result short_of_funds = tx.exec_prepared("lock", from, to, amount);
        require(short_of_funds.size() == 2);
        require(!short_of_funds[0][0].as<bool>() && !short_of_funds[1][0].as<bool>());
        tx.exec_prepared("move", from, to, amount);
        tx.exec_prepared("journal", id, from, to, amount);
        tx.commit();
      });
}

std::vector<Step> server_function(const Workload& workload) {
  const auto set_up = [](pqxx::connection& connection) {
    pqxx::nontransaction{connection}.exec(planner_settings);
    pqxx::nontransaction{connection}.exec(function_sql);
    connection.prepare("pay", "SELECT pay($1, $2, $3, $4)");
  };
  return connect_callers(
      workload, set_up, [](pqxx::connection& connection, const Payment& payment) {
        const auto& [from, to, amount, id] = payment;
        pqxx::nontransaction autocommit{connection};
        require(autocommit.exec_prepared("pay", id, from, to, amount)[0][0].as<bool>());
      });
}

std::vector<Step> libpqxx_transaction(const Workload& workload) {
  const auto set_up = [](pqxx::connection& connection) {
    connection.prepare("adjust", std::string{adjust_sql});
  };
  return connect_callers(
      workload, set_up, [](pqxx::connection& connection, const Payment& payment) {
        pqxx::work tx{connection};
        tx.exec_prepared("adjust", std::min(payment.from, payment.to), '-' + payment.amount);
        tx.exec_prepared("adjust", std::max(payment.from, payment.to), payment.amount);
        tx.commit();
      });
}

}  // namespace unknot::bench
