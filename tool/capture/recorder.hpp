// Watches the server on behalf of the proxy's clients. After each exchange, and before the client's
// next, a side connection notes the WAL position and, where they are not known, that backend's
// locks. A thread of its own reads the WAL and assembles the transactions.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include <unknot/pool.hpp>

#include "capture/assembler.hpp"
#include "capture/databases.hpp"
#include "capture/hang_watch.hpp"
#include "capture/proxy.hpp"
#include "capture/statements.hpp"

namespace unknot::tool {

class Recorder {
 public:
  /// Throws UsageError if the server lacks something that recording needs.
  Recorder(
      const std::string& conninfo, Notes& notes,
      HangWatch::Alarm on_hang = [](const RecordedHang&) {});

  /// For WireProxyOptions. Null for a database that does not exist.
  std::unique_ptr<WireListener> listen_to(const StartupParameters& parameters);
  void note_gap(Gap gap);

  /// Once the proxy is gone.
  Recording finish();
  Databases& databases() { return databases_; }
  /// A database of unknot's own on the same server.
  [[nodiscard]] std::string side_conninfo() const { return side_.conninfo(); }
  /// After finish(): the processor time that assembling took while the application ran.
  [[nodiscard]] std::chrono::nanoseconds assembly_time() const { return assembly_time_; }

 private:
  class Listener;

  [[nodiscard]] std::int64_t microseconds_now() const;
  void assemble_until_stopped(const std::stop_token& stop);
  void assemble();
  void learn_unknown_tables(const std::vector<HeapChange>& changes);

  Notes& notes_;
  ScratchDatabase side_;
  Pool probes_;
  Connection wal_reader_;
  Databases databases_;
  SharedForms forms_;
  Recording recording_;
  Assembler assembler_;
  std::int64_t read_position_ = 0;
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::chrono::nanoseconds assembly_time_{};
  HangWatch hang_watch_;

  std::mutex mutex_;  // for all below
  std::vector<RecordedSession> sessions_;
  std::vector<Observation> queue_;
  std::int64_t latest_position_ = 0;
  std::multiset<std::int64_t> busy_since_;
  std::uint64_t exchanges_begun_ = 0;
  std::set<Gap> gaps_;
  std::condition_variable_any wake_;
  std::jthread thread_;
};

}  // namespace unknot::tool
