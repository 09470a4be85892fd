// Watches the server on behalf of the proxy's clients. After each exchange, and before the client
// can go on, a side connection notes the WAL position and that backend's locks. A thread of its own
// reads the WAL and assembles the transactions.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include <unknot/pool.hpp>

#include "record/assembler.hpp"
#include "record/databases.hpp"
#include "wire/proxy.hpp"

namespace unknot::tool {

class Recorder {
 public:
  /// Throws UsageError if the server lacks something that recording needs.
  Recorder(const std::string& conninfo, SamplerOptions options);

  /// For WireProxyOptions. Null for a database that does not exist.
  std::unique_ptr<WireListener> listen_to(const StartupParameters& parameters);
  void note_gap(const std::string& sentence, bool leaves_unfinished = false);

  /// Once the proxy is gone. The recording's snapshots last as long as this object does.
  const Recording& finish();
  /// A database of unknot's own on the same server.
  [[nodiscard]] std::string side_conninfo() const { return side_.conninfo(); }
  /// After finish(): the processor time that assembling took while the application ran.
  [[nodiscard]] std::chrono::nanoseconds assembly_time() const { return assembly_time_; }

 private:
  class Listener;

  void assemble_until_stopped(const std::stop_token& stop);
  void assemble();

  ScratchDatabase side_;
  Pool probes_;
  Connection wal_reader_;
  Databases databases_;
  Recording recording_;
  Assembler assembler_;
  std::int64_t read_position_ = 0;
  std::chrono::nanoseconds assembly_time_{};

  std::mutex mutex_;  // for all below
  std::vector<Observation> queue_;
  std::int64_t latest_position_ = 0;
  std::multiset<std::int64_t> busy_since_;
  std::uint64_t exchanges_begun_ = 0;
  std::set<std::string> gaps_;
  bool is_unfinished_ = false;
  std::condition_variable_any wake_;
  std::jthread thread_;
};

}  // namespace unknot::tool
