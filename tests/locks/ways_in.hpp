// Runs a test in a transaction of unknot's, on a borrowed PGconn, and in one of libpqxx's.
#pragma once

#include <libpq-fe.h>

#include <unknot/pqxx.hpp>

#include "support/database.hpp"
#include "support/recorder.hpp"

namespace unknot::test {

enum class WayIn { transact, libpq, libpqxx };

using RawConnection = std::unique_ptr<PGconn, decltype(&PQfinish)>;

inline void raw_exec(const RawConnection& connection, const char* sql) {
  PQclear(PQexec(connection.get(), sql));
}

class AnyWayIn : public Database, public testing::WithParamInterface<WayIn> {
 protected:
  using Work = std::function<void(Transaction&)>;

  /// Commits unless `work` throws.
  void in_transaction(const Work& work) {
    const BorrowOptions options{.name = "t", .observer = recorder, .validation = validation};
    if (GetParam() == WayIn::transact) {
      Pool observed{conninfo, {.observer = recorder, .validation = validation}};
      transact(observed, {.name = "t"}, work);
    } else if (GetParam() == WayIn::libpq) {
      const RawConnection connection{PQconnectdb(conninfo.c_str()), &PQfinish};
      raw_exec(connection, "BEGIN");
      BorrowedTransaction borrowed{connection.get(), options};
      try {
        work(borrowed);
      } catch (...) {
        raw_exec(connection, "ROLLBACK");
        throw;
      }
      raw_exec(connection, "COMMIT");
    } else {
      pqxx::connection connection{conninfo};
      pqxx::work owner{connection};
      BorrowedTransaction borrowed = borrow(owner, options);
      work(borrowed);
      owner.commit();
    }
  }

  std::shared_ptr<Recorder> recorder = std::make_shared<Recorder>();
  /// On, to show that no ordinary use raises an alarm.
  Validation validation = Validation::throw_error;
};

inline const auto all_ways_in = testing::Values(WayIn::transact, WayIn::libpq, WayIn::libpqxx);

}  // namespace unknot::test
