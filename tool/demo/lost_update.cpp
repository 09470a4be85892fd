#include "demo/lost_update.hpp"

#include <array>

#include <fmt/core.h>

#include <unknot/connection.hpp>

namespace unknot::tool {

LostUpdate provoke_lost_update(const std::string& conninfo) {
  struct Withdrawal {
    std::string name;
    Decimal amount;
    Connection connection;
    Decimal balance_seen{};
  };
  const std::string read = "SELECT balance FROM accounts WHERE id = 1";
  std::array withdrawals{Withdrawal{"Alice", 100, Connection{conninfo}},
                         Withdrawal{"Bob", 300, Connection{conninfo}}};
  LostUpdate story;
  for (Withdrawal& one : withdrawals) {
    story.before = one.balance_seen = one.connection.exec(read).value<Decimal>();
    story.steps.push_back({one.name, read, "reads " + one.balance_seen.to_string()});
  }
  for (Withdrawal& one : withdrawals) {
    const std::string save = fmt::format("UPDATE accounts SET balance = {} WHERE id = 1",
                                         (one.balance_seen - one.amount).to_string());
    one.connection.exec(save);
    story.withdrawn += one.amount;
    story.steps.push_back({one.name, save, "takes " + one.amount.to_string()});
  }
  Connection& teller = withdrawals.front().connection;
  story.after = teller.exec(read).value<Decimal>();
  teller.exec("UPDATE accounts SET balance = $1 WHERE id = 1", story.before);
  return story;
}

}  // namespace unknot::tool
