#include <algorithm>
#include <array>
#include <fstream>
#include <iostream>
#include <stdexcept>

#include <unistd.h>

#include <unknot/journal.hpp>
#include <unknot/migrate.hpp>
#include <unknot/transact.hpp>
#include <unknot/transfer_batcher.hpp>

#include "benchmark.hpp"
#include "support/proxy.hpp"
#include "transfers/workload.hpp"

namespace unknot::bench {
namespace {

using std::chrono::milliseconds;

constexpr int hot_accounts = 10;
constexpr int spread_accounts = 10'000;
constexpr int opening_balance = 1'000'000;

struct Contender {
  std::string name;
  Workload workload;
  std::vector<Step> (*connect)(const Workload&);
};

void open_accounts(Connection& admin, int accounts) {
  admin.exec_script(R"(
    TRUNCATE unknot.transfers;
    DROP TABLE IF EXISTS accounts;
    CREATE TABLE accounts (
      id integer PRIMARY KEY,
      balance numeric(12,2) NOT NULL CHECK (balance >= 0)
    ))");
  admin.exec("INSERT INTO accounts SELECT generate_series(1, $1), $2", accounts, opening_balance);
  admin.exec("VACUUM ANALYZE accounts");
}

/// A contender that skipped its work must not win.
void audit(Connection& admin, const Contender& contender, std::uint64_t completed) {
  const auto mean = admin.exec("SELECT avg(balance) FROM accounts").value<Decimal>();
  const auto entries = admin.exec("SELECT count(*) FROM unknot.transfers").value<std::uint64_t>();
  if (mean != opening_balance || entries < completed) {
    throw std::runtime_error{contender.name + " lost money or journal rows"};
  }
}

std::vector<Contender> contenders(const std::string& direct, const std::string& delayed) {
  const Workload hot{.conninfo = direct, .accounts = hot_accounts};
  const Workload spread{.conninfo = direct, .accounts = spread_accounts};
  const Workload far{.conninfo = delayed, .accounts = hot_accounts};
  return {{"hot.recipe", hot, libpqxx_recipe},          {"hot.unknot", hot, unknot_blocking},
          {"hot.function", hot, server_function},       {"hot.async", hot, unknot_async},
          {"spread.recipe", spread, libpqxx_recipe},    {"spread.unknot", spread, unknot_blocking},
          {"spread.function", spread, server_function}, {"spread.async", spread, unknot_async},
          {"hot_1ms.recipe", far, libpqxx_recipe},      {"hot_1ms.unknot", far, unknot_blocking},
          {"hot_1ms.function", far, server_function},   {"sales.unknot", hot, unknot_sales},
          {"sales.function", hot, sales_function},      {"hot.sql", hot, unknot_from_sql},
          {"spread.sql", spread, unknot_from_sql}};
}

void add_ratios(Report& report, const std::map<std::string, double>& speed) {
  for (const std::string load : {"hot", "spread", "hot_1ms"}) {
    const double ours = speed.at(load + ".unknot");
    report.add_ratio(load + "_vs_recipe", ours / speed.at(load + ".recipe"));
    report.add_ratio(load + "_vs_function", ours / speed.at(load + ".function"));
  }
  for (const std::string load : {"hot", "spread"}) {
    report.add_ratio("async_" + load + "_vs_function",
                     speed.at(load + ".async") / speed.at(load + ".function"));
  }
  report.add_ratio("sales_vs_function", speed.at("sales.unknot") / speed.at("sales.function"));
}

/// These two differ by less than one long round varies, so they take turns in short slices.
void measure_plain_transactions(const Workload& workload, int slices, Report& report) {
  constexpr milliseconds slice{250};
  const std::array steps{unknot_transaction(workload), libpqxx_transaction(workload)};
  const std::array<std::string, 2> names{"plain.transact", "plain.libpqxx"};
  for (int turn = 0; turn < slices; ++turn) {
    std::array<double, 2> per_second{};
    for (const int place : {turn, turn + 1}) {
      const auto side = static_cast<std::size_t>(place % 2);
      const Speed speed = run_load(steps.at(side), slice);
      per_second.at(side) = speed.per_second;
      report.add_figure(names.at(side) + ".per_second", speed.per_second);
      report.add_figure(names.at(side) + ".p99_ms", speed.p99_ms);
    }
    report.add_ratio("transact_vs_libpqxx", per_second[0] / per_second[1]);
  }
}

double resident_megabytes() {
  double virtual_pages = 0;
  double resident_pages = 0;
  std::ifstream{"/proc/self/statm"} >> virtual_pages >> resident_pages;
  return resident_pages * static_cast<double>(sysconf(_SC_PAGESIZE)) / 1e6;
}

/// Submits as fast as it can and never waits for an answer, so only the queue's bound holds it
/// back.
void measure_memory(Pool& pool, const Workload& workload, int transfers, Report& report) {
  TransferBatcher batcher{pool};
  Random random{1};
  for (int sent = 1; sent <= transfers; ++sent) {
    const Payment payment = workload.next(random);
    std::ignore = batcher.submit({.from = payment.from, .to = payment.to, .amount = 1});
    if (sent == transfers / 10 || sent == transfers) {
      report.add_figure("memory.mb_after_" + std::to_string(sent), resident_megabytes());
    }
  }
}

/// Pages of 100 from all over the history of one account of ten.
void measure_statements(Pool& pool, std::int64_t legs, Report& report) {
  const auto [first, last] = pool.acquire()
                                 .exec("SELECT min(position), max(position) FROM unknot.transfers")
                                 .row()
                                 .as<std::int64_t, std::int64_t>();
  const Step read_page = blocking([&, from = first + 2000, to = last](Random& random) {
    const HistoryPage page{.past_position = std::uniform_int_distribution{from, to}(random)};
    const auto read = [&](Transaction& tx) { return account_history(tx, {}, 1, page); };
    if (transact(pool, read).size() != page.max_rows) {
      throw std::runtime_error{"a page of a statement is short"};
    }
  });
  report.add_figure("statement.ms_per_page_at_" + std::to_string(legs),
                    1000 / run_load({read_page}, milliseconds{500}).per_second);
}

}  // namespace

Report measure_transfers(const tool::PrivateServer& server, bool quick) {
  const int rounds = quick ? 3 : 7;
  const milliseconds duration{quick ? 300 : 2000};
  Pool pool{server.conninfo()};
  migrate(pool);
  Connection admin = pool.acquire();
  Report report;

  std::cerr << "memory\n";
  open_accounts(admin, hot_accounts);
  const Workload few{.conninfo = {}, .accounts = hot_accounts};
  Report warm_up;
  measure_memory(pool, few, 10'000, warm_up);
  measure_statements(pool, 10'000, report);
  const int many = quick ? 200'000 : 1'000'000;
  measure_memory(pool, few, many, report);
  measure_statements(pool, many, report);

  const test::Proxy delay{server, milliseconds{1}};
  std::vector<Contender> field = contenders(server.conninfo(), delay.conninfo(server.conninfo()));
  for (int round = 1; round <= rounds; ++round) {
    std::cerr << "round " << round << " of " << rounds << '\n';
    std::map<std::string, double> speeds;
    for (const Contender& contender : field) {
      open_accounts(admin, contender.workload.accounts);
      const Speed speed = run_load(contender.connect(contender.workload), duration);
      audit(admin, contender, speed.completed);
      speeds[contender.name] = speed.per_second;
      report.add_figure(contender.name + ".per_second", speed.per_second);
      report.add_figure(contender.name + ".p99_ms", speed.p99_ms);
    }
    add_ratios(report, speeds);
    open_accounts(admin, spread_accounts);
    measure_plain_transactions({.conninfo = server.conninfo(), .accounts = spread_accounts},
                               quick ? 2 : 8, report);
    std::ranges::reverse(field);  // so that nobody always goes first
  }
  return report;
}

}  // namespace unknot::bench
