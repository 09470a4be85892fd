#pragma once

#include "support/database.hpp"
#include "support/proxy.hpp"
#include "support/recorder.hpp"

namespace unknot::test {

/// Three accounts, and a pool that is observed and runs through a proxy.
class Transactions : public Database {
 protected:
  Transactions() {
    create_accounts();
    pool = Pool{proxy.conninfo(conninfo), {.observer = recorder}};
  }

  static void credit(Transaction& tx, int account) {
    tx.exec("UPDATE accounts SET balance = balance + 1 WHERE id = $1", account);
  }

  static void raise(Transaction& tx, const std::string& sqlstate) {
    tx.exec("DO $$ BEGIN RAISE 'on purpose' USING ERRCODE = '" + sqlstate + "'; END $$");
  }

  /// Locks account 1, and has a rival that holds 2 ask for 1. Whoever then asks for 2 is the victim
  /// of a real deadlock, after which the rival commits.
  std::future<void> set_up_deadlock(Transaction& tx) {
    credit(tx, 1);
    auto rival = in_background([this] {
      holding("SELECT FROM accounts WHERE id = 2 FOR UPDATE")
          .exec_script("SELECT FROM accounts WHERE id = 1 FOR UPDATE; COMMIT");
    });
    wait_for_waiters();
    return rival;
  }

  /// From now on, COMMIT waits for this account after any insert into the table `entries`.
  void defer_a_check_of_accounts() {
    admin.exec("CREATE TABLE entries (account int REFERENCES accounts INITIALLY DEFERRED)");
  }

  Proxy proxy{shared_server()};
  std::shared_ptr<Recorder> recorder = std::make_shared<Recorder>();
};

}  // namespace unknot::test
