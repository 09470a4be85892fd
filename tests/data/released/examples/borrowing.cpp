// unknot inside transactions of libpq and of libpqxx.
#include <iostream>

#include <libpq-fe.h>

#include <unknot/pqxx.hpp>
#include <unknot/unknot.hpp>

namespace {

void with_libpq(PGconn* connection) {
  PQclear(PQexec(connection, "BEGIN"));
  unknot::BorrowedTransaction tx{connection};
  unknot::lock_rows(tx, "accounts", "id", {2, 1});
  std::cout << "receipt " << unknot::next_number(tx, "receipt") << '\n';
  PQclear(PQexec(connection, "COMMIT"));
}

void with_libpqxx(pqxx::connection& connection) {
  pqxx::work work{connection};
  auto tx = unknot::borrow(work);  // from <unknot/pqxx.hpp>
  std::cout
      << unknot::transfer(tx, {.table = "accounts"}, {.from = 1, .to = 2, .amount = 1}).outcome
      << '\n';
  work.commit();
}

}  // namespace

int main() {
  unknot::Pool pool{""};
  unknot::migrate(pool);

  PGconn* plain = PQconnectdb("");
  with_libpq(plain);
  PQfinish(plain);

  pqxx::connection connection;
  with_libpqxx(connection);
}
