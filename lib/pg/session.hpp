// One open connection. Every request is one pipeline: its statements and a single Sync, sent whole
// and drained whole, which is also the only form that PgBouncer relays faithfully.
#pragma once

#include <memory>
#include <optional>
#include <source_location>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <unknot/batch.hpp>
#include <unknot/result.hpp>

#include "pg/channel.hpp"
#include "pg/connect.hpp"
#include "pg/deadline.hpp"
#include "pg/statement_cache.hpp"

namespace unknot::pg {

class ReplyWaiter;

/// Names a server process for good, as a pid alone does not.
struct Backend {
  int pid;
  Timestamp started;
};

/// Throws UsageError for what libpq would mangle or refuse.
void validate(const detail::Statement& statement);

/// Appends COMMIT, in such a way that Session::require_replicated() can tell how it went.
void add_commit(std::vector<detail::Statement>& statements, std::source_location where);

std::string_view command_tag(const Result& result);

class Session final : public Channel {
 public:
  Session(const std::string& conninfo, std::source_location where);
  /// Uses somebody else's connection, and leaves its settings alone.
  explicit Session(pg_conn* borrowed);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session() override;

  /// One round trip, one result per statement. Throws the first error.
  std::vector<Result> run(std::span<const detail::Statement> statements,
                          const RunOptions& options) override;
  Result run_one(const detail::Statement& statement, const RunOptions& options = {});
  void run_script(Sql script);

  /// Ends any open transaction, by closing the connection if need be.
  void roll_back(Deadline deadline) noexcept;

  /// Notices, without a round trip, that the server has hung up.
  bool check_alive();
  [[nodiscard]] bool is_open() const { return connection_ != nullptr; }
  [[nodiscard]] bool in_transaction() const;
  [[nodiscard]] bool is_reusable() const { return is_open() && !cancelled_ && !in_transaction(); }

  /// Empty behind a pooler, where the server process changes from one transaction to the next.
  [[nodiscard]] const std::optional<Backend>& backend() const { return backend_; }
  /// Throws UnreplicatedCommit if the last request committed without its standby's confirmation.
  void require_replicated(std::source_location where) const;
  [[nodiscard]] int socket() const;

 private:
  using Reply = std::shared_ptr<pg_result>;
  struct Request {
    const detail::Statement* statement = nullptr;
    StatementCache::Use use;
    bool prepared = false;
    bool has_stale_types = false;

    [[nodiscard]] bool is_parsed() const { return use.is_new || use.checks_types; }
  };
  struct Failure {
    Reply report;
    const Request* request;
  };

  void require_open(std::source_location where) const;
  void reset_statement_cache(const RunOptions& options, std::source_location where);
  void send(const Request& request);
  std::vector<Result> receive(std::span<Request> requests, ReplyWaiter& waiter,
                              std::optional<Failure>& failure);
  Reply read_to_sync(ReplyWaiter& waiter, std::source_location where);
  Reply next_reply(ReplyWaiter& waiter, std::source_location where);
  void require_fresh_types(std::span<const Request> requests);
  [[noreturn]] void throw_failure(const Failure& failure, std::span<const Request> requests,
                                  bool is_stopped);
  [[noreturn]] void close_as_lost(std::source_location where);
  static void receive_notice(void* session, const pg_result* notice);

  OwnedConnection connection_;
  std::optional<Backend> backend_;
  StatementCache statements_;
  std::optional<Error::Fields> farewell_;  // why the server said it was hanging up
  bool borrowed_ = false;
  bool cancelled_ = false;
  bool commit_unreplicated_ = false;
};

}  // namespace unknot::pg
