// PostgreSQL detects no wait for a client that is itself waiting, outside the server. This asks
// whom a slow statement waits for, while the application runs. Safe to share between threads.
#pragma once

#include <condition_variable>
#include <functional>
#include <thread>

#include <unknot/pool.hpp>

#include "capture/statements.hpp"

namespace unknot::tool {

class HangWatch {
 public:
  using Alarm = std::function<void(const RecordedHang&)>;
  /// Gives the microseconds since the recording began.
  using Clock = std::function<std::int64_t()>;

  /// `on_hang` is called on a thread of its own, while the wait goes on.
  HangWatch(Pool& probes, SharedForms& forms, Notes& notes, Clock clock, Alarm on_hang);

  void asking(int backend);
  void answered(int backend, const std::vector<Statement>& statements, bool is_idle);
  void left(int backend);

  /// Once every client has left.
  std::vector<RecordedHang> finish();

 private:
  struct Sent {
    std::shared_ptr<const std::string> sql;
    std::shared_ptr<const SqlForm> form;
    SharedSite site;
  };
  struct Client {
    std::optional<std::int64_t> busy_since{};
    std::vector<Sent> lockers{};  // the statements that may have taken what it holds
    /// The wait that it is in, for a client that has been idle since that was first seen.
    std::optional<RecordedHang> wait{};
    int holder = 0;
    bool is_reported = false;
  };

  void watch(const std::stop_token& stop);
  void look_at(int backend, std::int64_t since);
  [[nodiscard]] static Statement taker_among(const std::vector<Sent>& lockers,
                                             const SqlForm& waiter);
  void end_wait(Client& client, bool is_in_vain);

  Pool& probes_;
  SharedForms& forms_;
  Notes& notes_;
  Clock clock_;
  Alarm on_hang_;

  std::mutex mutex_;  // for all below
  std::map<int, Client> clients_;
  std::vector<RecordedHang> hangs_;
  std::condition_variable_any wake_;
  std::jthread thread_;
};

}  // namespace unknot::tool
