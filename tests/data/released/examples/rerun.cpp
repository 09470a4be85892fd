// Shows up a callable that is unsafe to rerun, as a unit test would.
#include <iostream>

#include <unknot/unknot.hpp>

int main() {
  using unknot::FailAt;
  unknot::Pool pool{"", {.fail_first_attempts = {FailAt::exec(1), FailAt::commit()}}};

  int emails = 0;
  int safe_emails = 0;
  unknot::transact(pool, [&](unknot::Transaction& tx) {
    tx.exec("UPDATE accounts SET balance = balance + 1 WHERE id = 1");
    ++emails;  // the bug
    tx.after_commit([&] { ++safe_emails; });
  });
  std::cout << emails << " emails, and " << safe_emails << " after the commit\n";
}
