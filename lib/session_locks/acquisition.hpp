// Takes session locks on a fresh connection.
#pragma once

#include <source_location>
#include <span>
#include <vector>

#include <unknot/session_lock.hpp>

#include "locks/advisory_sql.hpp"
#include "pg/session.hpp"

namespace unknot::detail {

/// After an exception the caller must unlock: a wait that timed out may have been granted too.
class Acquisition {
 public:
  Acquisition(pg::Session& session, std::span<const PlacedAdvisory> locks,
              const SessionLockOptions& options, pg::Deadline deadline, std::source_location where)
      : session_(session), locks_(locks), options_(options), deadline_(deadline), where_(where) {}

  /// Refuses a connection on which the locks would exclude nobody, and arms the keepalives.
  /// Returns the server's process id.
  int prepare_session();
  void take_locks();
  std::int64_t draw_fencing_token();

 private:
  bool try_locks();
  bool wait_for_locks(std::chrono::milliseconds limit);
  std::vector<LockHolder> holders();
  [[nodiscard]] Error::Fields refusal(std::string_view problem,
                                      const std::vector<LockHolder>& holders) const;
  std::vector<Result> run(const std::vector<Statement>& statements,
                          std::chrono::milliseconds expected_wait = {});

  pg::Session& session_;
  std::span<const PlacedAdvisory> locks_;
  const SessionLockOptions& options_;
  pg::Deadline deadline_;
  std::source_location where_;
};

}  // namespace unknot::detail
