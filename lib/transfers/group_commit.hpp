// Commits a group of transfers in one transaction, and keeps the trouble of one from the others.
#pragma once

#include <source_location>
#include <string>
#include <vector>

#include <unknot/pool.hpp>
#include <unknot/wait.hpp>

#include "transfers/book.hpp"
#include "transfers/ticket.hpp"

namespace unknot::detail {

/// What became of a group. Nobody has been told yet.
struct GroupOutcome {
  struct Answer {
    std::unique_ptr<Ticket> ticket;
    TransferResult result{};
    std::exception_ptr failure{};  ///< if set, there is no result
  };
  std::vector<Answer> answers;
  Tickets put_off;  ///< to be tried again
  std::vector<std::string> busy_accounts;
};

class GroupCommit {
 public:
  GroupCommit(Pool& pool, Accounts accounts, std::source_location where);

  /// With Wait::forever() it still waits only briefly for accounts, then skips the busy ones.
  void run(Tickets group, Wait wait, GroupOutcome& outcome) const;

 private:
  void commit(const Tickets& group, Wait wait, std::vector<Verdict>& verdicts) const;
  void recover(Tickets group, Wait wait, GroupOutcome& outcome) const;
  void split(Tickets group, Wait wait, GroupOutcome& outcome) const;

  Pool& pool_;
  Accounts accounts_;
  std::source_location where_;
};

}  // namespace unknot::detail
