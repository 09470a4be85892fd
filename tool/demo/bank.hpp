#pragma once

#include <string>

#include <unknot/migrate.hpp>

namespace unknot::tool {

inline constexpr int demo_accounts = 10;

inline void open_bank(const std::string& conninfo) {
  Pool pool{conninfo};
  migrate(pool);
  Connection connection = pool.acquire();
  connection.exec(R"(
    CREATE TABLE accounts (
      id integer PRIMARY KEY,
      balance numeric(12,2) NOT NULL CHECK (balance >= 0)
    ))");
  connection.exec("INSERT INTO accounts SELECT generate_series(1, $1), 100000", demo_accounts);
}

}  // namespace unknot::tool
