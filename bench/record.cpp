#include <iostream>
#include <stdexcept>

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/resource.h>

#include "benchmark.hpp"
#include "load.hpp"
#include "predict/predict.hpp"
#include "record/assembler.hpp"
#include "server/scratch_database.hpp"

namespace unknot::bench {
namespace {

double pgbench_speed(const std::vector<std::string>& command) {
  const std::string text = output_of(command);
  return std::stod(text.substr(text.find("tps = ") + 6));
}

/// What the proxy and the WAL reader would hand over for pgbench's transaction, with no server to
/// wait for: a million would take it half an hour.
class PgbenchTraffic {
 public:
  static constexpr std::uint32_t first_table = 20'000;
  static constexpr std::array<const char*, 4> tables{"accounts", "tellers", "branches", "history"};

  void add_transaction() {
    ++xid_;
    locks_.clear();
    const auto account = static_cast<std::uint32_t>(random_() % 100'000);
    const auto delta = static_cast<int>(random_() % 10'000) - 5000;
    add("BEGIN");
    write(0, account);
    add(fmt::format("UPDATE accounts SET abalance = abalance + {} WHERE aid = {}", delta, account));
    add(fmt::format("SELECT abalance FROM accounts WHERE aid = {}", account));
    write(1, account % 10);
    add(fmt::format("UPDATE tellers SET tbalance = tbalance + {} WHERE tid = {}", delta,
                    account % 10));
    write(2, 0);
    add(fmt::format("UPDATE branches SET bbalance = bbalance + {} WHERE bid = 1", delta));
    write(3, xid_);
    add(fmt::format("INSERT INTO history VALUES ({}, 1, {}, {}, now())", account % 10, account,
                    delta));
    locks_.clear();
    add("END", true);
  }

  void hand_to(tool::Assembler& assembler) {
    assembler.add(std::exchange(changes_, {}), std::exchange(observations_, {}), position_);
  }

 private:
  void write(std::uint32_t table, std::uint32_t row) {
    const tool::TupleAddress address{row / 100, (row % 100) + 1};
    changes_.push_back(
        {.kind = table == 3 ? tool::HeapChange::Kind::insert : tool::HeapChange::Kind::update,
         .position = position_++,
         .xid = xid_,
         .file_node = first_table + table,
         .address = address,
         .new_address = address,
         .mode = RowLock::no_key_update});
    locks_.insert(locks_.end(), 2,
                  {first_table + table, TableLock::row_exclusive});  // and its index
  }

  void add(const std::string& sql, bool ends = false) {
    observations_.push_back({.client = client_,
                             .exchange = {{{.sql = sql, .is_script = true}}, {{.tag = "OK"}}, ends},
                             .start = position_,
                             .end = position_,
                             .has_locks = true,
                             .xids = std::vector(locks_.empty() ? 0 : 1, xid_),
                             .relation_locks = locks_});
  }

  std::shared_ptr<tool::RecordedClient> client_ = std::make_shared<tool::RecordedClient>();
  Random random_{1};
  std::uint32_t xid_ = 0;
  std::int64_t position_ = 0;
  std::vector<std::pair<std::uint32_t, TableLock>> locks_;
  std::vector<tool::HeapChange> changes_;
  std::vector<tool::Observation> observations_;
};

double analysis_seconds(const std::string& conninfo, std::size_t transactions, Report& report) {
  const Clock::time_point start = Clock::now();
  tool::Catalog catalog;
  for (std::uint32_t table = 0; table < PgbenchTraffic::tables.size(); ++table) {
    const std::uint32_t number = PgbenchTraffic::first_table + table;
    catalog.add(0, number, number, {PgbenchTraffic::tables.at(table)});
  }
  tool::Recording recording;
  tool::Assembler assembler{catalog, recording, {}};
  PgbenchTraffic traffic;
  for (std::size_t made = 1; made <= transactions; ++made) {
    traffic.add_transaction();
    if (made % 100 == 0) {
      traffic.hand_to(assembler);
    }
  }
  if (tool::predict(recording, {.server = conninfo}).result.transactions != transactions) {
    throw std::runtime_error{"the analysis lost transactions"};
  }
  const double seconds = std::chrono::duration<double>{Clock::now() - start}.count();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  report.add_figure(fmt::format("analysis_of_{}.seconds", transactions), seconds);
  report.add_figure(fmt::format("analysis_of_{}.peak_mb", transactions),
                    static_cast<double>(usage.ru_maxrss) / 1e3);
  return seconds;
}

}  // namespace

Report measure_record(const tool::PrivateServer& server, bool quick) {
  Report report;
  const std::size_t base = quick ? 20'000 : 100'000;
  std::cerr << "analysis\n";
  const double smaller = analysis_seconds(server.conninfo(), base, report);
  report.add_figure("analysis_of_ten_times_as_many.growth",
                    analysis_seconds(server.conninfo(), 10 * base, report) / smaller);

  const tool::ScratchDatabase database{server.conninfo()};
  const std::string pgbench = server.binaries() / "pgbench";
  output_of({pgbench, "--initialize", database.conninfo()});
  const std::string duration = quick ? "--time=2" : "--time=3";
  const int rounds = quick ? 3 : 7;
  for (int round = 1; round <= rounds; ++round) {
    std::cerr << "round " << round << " of " << rounds << '\n';
    const double direct = pgbench_speed({pgbench, duration, database.conninfo()});
    const double recorded = pgbench_speed(
        {UNKNOT_PROGRAM, "record", "-d", database.conninfo(), "--", pgbench, duration});
    report.add_figure("direct.per_second", direct);
    report.add_figure("recorded.per_second", recorded);
    report.add_ratio("recorded_vs_direct", recorded / direct);
  }
  return report;
}

}  // namespace unknot::bench
