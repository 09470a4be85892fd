// Runs SQL in several sessions without ever blocking on one of them, and asks the server which are
// waiting for which. Both `check` and `replay` step with it.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include <unknot/connection.hpp>

#include "pg/connect.hpp"
#include "pg/deadline.hpp"

struct pg_result;

namespace unknot::tool {

/// One session. It uses the simple protocol, so a step may hold several statements.
class SteppedSession {
 public:
  using Reply = std::shared_ptr<pg_result>;

  explicit SteppedSession(const std::string& conninfo);
  SteppedSession(const SteppedSession&) = delete;
  SteppedSession& operator=(const SteppedSession&) = delete;
  ~SteppedSession() = default;

  /// A COPY with the client needs `copy_data`, which must last until the step is over.
  void start(const std::string& sql, const std::string* copy_data = nullptr);
  /// Takes in what has arrived. True once the step is over.
  bool advance();
  /// Takes in what has arrived. True if next_reply() would not block.
  [[nodiscard]] bool has_reply() const;
  /// In place of advance(), for one reply at a time. Null once the step is over.
  Reply next_reply();
  [[nodiscard]] bool is_busy() const { return busy_; }
  /// One for each statement of the last step that ran.
  std::vector<Reply> take_replies();
  /// For SQL that cannot block. Throws the first error.
  std::vector<Reply> run(const std::string& sql);
  /// Until there is something to read, or `deadline`.
  void wait_for_input(pg::Deadline deadline) const;

  /// Has the server tell this session of a deadlock even if a function catches the error. It takes
  /// a superuser, and lasts until the settings are discarded.
  void listen_for_deadlocks();
  /// Whether it has, since this was last asked.
  bool take_deadlock_notice() { return std::exchange(has_deadlock_notice_, false); }

  /// The notices with `report_sqlstate` that have come since this was last asked.
  std::vector<Error::Fields> take_reports() { return std::exchange(reports_, {}); }
  static constexpr std::string_view report_sqlstate = "UK001";

  [[nodiscard]] int pid() const;
  [[nodiscard]] pg_conn* raw() const { return connection_.get(); }

 private:
  pg::OwnedConnection connection_;
  std::vector<Reply> replies_;
  std::vector<Error::Fields> reports_;
  void (*pass_notice_on_)(void*, const pg_result*) = nullptr;  // to the notice processor
  const std::string* copy_data_ = nullptr;
  bool busy_ = false;
  bool has_deadlock_notice_ = false;
};

/// Throws UsageError behind a pooler, where the server's answers are about other sessions.
void require_no_pooler(const std::string& conninfo);

/// The first error among the replies.
std::optional<Error::Fields> first_error(const std::vector<SteppedSession::Reply>& replies);

class Stepper {
 public:
  /// For each session, the sessions that it waits for: for a lock or for a safe snapshot.
  using WaitGraph = std::vector<std::vector<std::size_t>>;

  Stepper(const std::string& conninfo, std::size_t sessions);

  [[nodiscard]] std::size_t size() const { return sessions_.size(); }
  SteppedSession& session(std::size_t index) { return *sessions_.at(index); }
  /// A connection that takes no part.
  Connection& control() { return control_; }
  /// On that connection, for what is asked after every step: it is planned only once.
  std::vector<Result> ask(const Batch& questions);

  WaitGraph wait_graph();
  /// How many sessions the server is working for, the blocked ones included.
  std::size_t count_active();
  /// Returns once the session is idle.
  void cancel_step(std::size_t index);
  /// Until a busy session has something to read, or `deadline`.
  void wait_for_input(pg::Deadline deadline);

 private:
  [[nodiscard]] std::vector<int> pids() const;

  std::shared_ptr<pg::Session> control_session_;
  Connection control_;
  std::vector<std::unique_ptr<SteppedSession>> sessions_;
};

/// Sessions of which each waits for the next, and the last for the first. Empty if there are none.
std::vector<std::size_t> find_cycle(const Stepper::WaitGraph& graph);

}  // namespace unknot::tool
