// The peers, all on libpqxx with prepared statements and a connection per caller. They write the
// same journal rows as unknot, and those that transfer get the planner settings that it uses.
#include <algorithm>
#include <memory>
#include <stdexcept>

#include <fmt/core.h>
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
  WHERE id IN ($1, $2) RETURNING id = $1, balance)";

constexpr const char* journal_sql = R"(
  INSERT INTO unknot.transfers (id, from_account, to_account, amount, from_balance, to_balance,
                                writer, account_table, key_column, balance_column)
  VALUES ($1, $2, $3, $4, $5, $6, 0, 'public.accounts', 'id', 'balance'))";

constexpr const char* function_sql = R"(
  CREATE OR REPLACE FUNCTION pay(payment text, sender integer, recipient integer, price numeric)
  RETURNS boolean LANGUAGE plpgsql AS $$
  DECLARE
    sender_has numeric;
    recipient_has numeric;
  BEGIN
    PERFORM FROM accounts WHERE id IN (sender, recipient) ORDER BY id FOR NO KEY UPDATE;
    UPDATE accounts SET balance = balance - price WHERE id = sender AND balance >= price
    RETURNING balance INTO sender_has;
    IF NOT FOUND THEN
      RETURN false;
    END IF;
    UPDATE accounts SET balance = balance + price WHERE id = recipient
    RETURNING balance INTO recipient_has;
    INSERT INTO unknot.transfers (id, from_account, to_account, amount, from_balance, to_balance,
                                  writer, account_table, key_column, balance_column)
    VALUES (payment, sender, recipient, price, sender_has, recipient_has,
            0, 'public.accounts', 'id', 'balance');
    RETURN true;
  END $$)";

// It updates each of the four accounts once, and writes the three legs in one statement.
constexpr const char* sale_function_sql = R"(
  CREATE OR REPLACE FUNCTION sell(sale text, buyer integer, seller integer, price numeric,
                                  fees integer, fee numeric, taxes integer, tax numeric)
  RETURNS boolean LANGUAGE plpgsql AS $$
  DECLARE
    buyer_has numeric;
    seller_has numeric;
    fees_has numeric;
    taxes_has numeric;
  BEGIN
    PERFORM FROM accounts WHERE id IN (buyer, seller, fees, taxes) ORDER BY id FOR NO KEY UPDATE;
    UPDATE accounts SET balance = balance - price WHERE id = buyer AND balance >= price
    RETURNING balance INTO STRICT buyer_has;
    UPDATE accounts SET balance = balance + price - fee - tax
    WHERE id = seller AND balance + price >= fee + tax RETURNING balance INTO STRICT seller_has;
    UPDATE accounts SET balance = balance + fee WHERE id = fees RETURNING balance INTO fees_has;
    UPDATE accounts SET balance = balance + tax WHERE id = taxes RETURNING balance INTO taxes_has;
    INSERT INTO unknot.transfers (id, part_of, leg, from_account, to_account, amount, from_balance,
                                  to_balance, legs, writer, account_table, key_column, balance_column)
    SELECT *, 3, 0, 'public.accounts', 'id', 'balance' FROM (VALUES
      (sale, NULL, 1, buyer, seller, price, buyer_has, seller_has + fee + tax),
      (sale || '/leg-2/' || gen_random_uuid(), sale, 2, seller, fees, fee, seller_has + tax, fees_has),
      (sale || '/leg-3/' || gen_random_uuid(), sale, 3, seller, taxes, tax, seller_has, taxes_has)
    ) AS legs;
    RETURN true;
  END $$)";

template <class SetUp, class Pay>
std::vector<Step> connect_callers(const Workload& workload, SetUp set_up, Pay pay,
                                  Payment (Workload::*next)(Random&) const = &Workload::next) {
  std::vector<Step> steps;
  for (std::size_t caller = 0; caller < callers; ++caller) {
    auto connection = std::make_shared<pqxx::connection>(workload.conninfo);
    set_up(*connection);
    steps.push_back(blocking([=](Random& random) { pay(*connection, (workload.*next)(random)); }));
  }
  return steps;
}

void require(bool paid) {
  if (!paid) {
    throw std::runtime_error{"a peer refused a transfer"};
  }
}

std::vector<Step> call_function(const Workload& workload, const char* set_up_sql,
                                const std::string& call_sql,
                                Payment (Workload::*next)(Random&) const) {
  const auto set_up = [&](pqxx::connection& connection) {
    pqxx::nontransaction{connection}.exec(planner_settings);
    pqxx::nontransaction{connection}.exec(set_up_sql);
    connection.prepare("pay", call_sql);
  };
  const auto pay = [](pqxx::connection& connection, const Payment& payment) {
    const auto& [from, to, amount, id] = payment;
    pqxx::nontransaction autocommit{connection};
    require(autocommit.exec_prepared("pay", id, from, to, amount)[0][0].as<bool>());
  };
  return connect_callers(workload, set_up, pay, next);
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
        const pqxx::result moved = tx.exec_prepared("move", from, to, amount);
        const pqxx::result::size_type sender = moved[0][0].as<bool>() ? 0 : 1;
        tx.exec_prepared("journal", id, from, to, amount, moved[sender][1].as<std::string>(),
                         moved[1 - sender][1].as<std::string>());
        tx.commit();
      });
}

std::vector<Step> server_function(const Workload& workload) {
  return call_function(workload, function_sql, "SELECT pay($1, $2, $3, $4)", &Workload::next);
}

std::vector<Step> sales_function(const Workload& workload) {
  return call_function(workload, sale_function_sql,
                       fmt::format("SELECT sell($1, $2, $3, $4, {}, {}, {}, {})", fee_account, fee,
                                   tax_account, tax),
                       &Workload::next_sale);
}

std::vector<Step> unknot_from_sql(const Workload& workload) {
  return call_function(
      workload, "RESET ALL",
      "SELECT outcome = 'applied' FROM unknot.transfer('accounts', $1, $2, $3, $4)",
      &Workload::next);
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
