// Commits a group of transfers in one transaction, and keeps the trouble of one from the others.
#pragma once

#include <source_location>
#include <string>
#include <vector>

#include <unknot/pool.hpp>
#include <unknot/wait.hpp>

#include "transfers/ledger.hpp"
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
  void run(Tickets group, Wait wait, GroupOutcome& outcome);

 private:
  void commit(const Tickets& group, Wait wait, std::vector<Verdict>& verdicts);
  // These three return false if the write turned out to be unsound, and so did nothing.
  bool write_assuming(TransactionState& state, const Ledger& ledger,
                      std::span<const Posting> postings, std::vector<Verdict>& verdicts) const;
  bool judge_and_write(TransactionState& state, const Ledger& ledger,
                       std::span<const Order* const> orders, Wait wait,
                       std::vector<Verdict>& verdicts) const;
  bool write(TransactionState& state, const Ledger& ledger,
             std::span<const Posting> postings) const;

  void recover(Tickets group, Wait wait, GroupOutcome& outcome);
  void split(Tickets group, Wait wait, GroupOutcome& outcome);

  Pool& pool_;
  Accounts accounts_;
  std::source_location where_;
  int sound_groups_ = 0;  // how many in a row had no refusal
};

}  // namespace unknot::detail
