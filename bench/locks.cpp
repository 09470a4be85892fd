// The validator's cost: the same transactions on two pools, in many short alternating rounds.
#include <array>
#include <iostream>

#include <unknot/lock_set.hpp>
#include <unknot/transact.hpp>

#include "benchmark.hpp"
#include "load.hpp"

namespace unknot::bench {
namespace {

constexpr std::size_t lockers = 16;
constexpr int rows_per_table = 10'000;

/// Three lock calls and one update, so that the validator has much to do and little hides it.
void lock_and_update(Pool& pool, Random& random) {
  std::uniform_int_distribution<int> any_row{1, rows_per_table};
  const std::array rows{any_row(random), any_row(random), any_row(random)};
  transact(pool, [&](Transaction& tx) {
    lock_advisory(tx, "catalogue", {.mode = AdvisoryLock::shared});
    lock_rows(tx, "customers", "id", {rows[0]});
    lock_rows(tx, "products", "id", {rows[1], rows[2]});
    tx.exec("UPDATE products SET sold = sold + 1 WHERE id = $1", rows[1]);
  });
}

}  // namespace

Report measure_locks(const tool::PrivateServer& server, bool quick) {
  Connection admin{server.conninfo()};
  for (const std::string table : {"customers", "products"}) {
    admin.exec("CREATE TABLE " + table + " (id int PRIMARY KEY, sold int) WITH (fillfactor = 70)");
    admin.exec("INSERT INTO " + table + " SELECT generate_series(1, $1), 0", rows_per_table);
  }
  admin.exec("VACUUM ANALYZE");

  const LockOrder order{"advisory catalogue", "table customers", "table products"};
  Pool off{server.conninfo(), {.size = lockers, .lock_order = order}};
  Pool on{server.conninfo(),
          {.size = lockers, .lock_order = order, .validation = Validation::throw_error}};
  const auto speed = [](Pool& pool) {
    const Step step = blocking([&](Random& random) { lock_and_update(pool, random); });
    return run_load({lockers, step}, std::chrono::milliseconds{300}).per_second;
  };
  speed(off);  // opens the connections
  speed(on);

  Report report;
  const int rounds = quick ? 35 : 151;
  std::cerr << rounds << " rounds\n";
  for (int round = 0; round < rounds; ++round) {
    const bool on_first = round % 2 == 0;
    const double first = speed(on_first ? on : off);
    const double second = speed(on_first ? off : on);
    report.add_figure("on.per_second", on_first ? first : second);
    report.add_figure("off.per_second", on_first ? second : first);
    report.add_ratio("validator_on_vs_off", on_first ? first / second : second / first);
  }
  return report;
}

}  // namespace unknot::bench
