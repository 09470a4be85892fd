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
    MultiLegResult result{};
    std::exception_ptr failure{};  ///< if set, there is no result
  };
  std::vector<Answer> answers;
  Tickets put_off;  ///< to be tried again
  std::vector<std::string> busy_accounts;
};

/// How long to queue for each account. Zero skips the busy ones at once.
using Patience = std::chrono::milliseconds;

/// Enough to queue behind other batchers, yet a brief delay if somebody holds an account for long.
inline constexpr Patience usual_patience{200};

class GroupCommit {
 public:
  GroupCommit(Pool& pool, Accounts accounts, std::source_location where);

  /// Accounts that stay busy for longer than `patience` are skipped.
  void run(Tickets group, Patience patience, GroupOutcome& outcome);

 private:
  void commit(const Tickets& group, Patience patience, std::vector<Verdict>& verdicts);
  // These three return false if the write turned out to be unsound, and so did nothing.
  bool write_assuming(TransactionState& state, const Ledger& ledger,
                      std::span<const Posting> postings, std::vector<Verdict>& verdicts);
  bool judge_and_write(TransactionState& state, const Ledger& ledger,
                       std::span<const Order* const> orders, Wait wait,
                       std::vector<Verdict>& verdicts);
  bool write(TransactionState& state, const Ledger& ledger, std::span<const Posting> postings);

  void recover(Tickets group, Patience patience, GroupOutcome& outcome);
  void recover_from(const Error& error, Tickets group, Patience patience, GroupOutcome& outcome);
  void isolate(Tickets group, Patience patience, GroupOutcome& outcome);

  Pool& pool_;
  Accounts accounts_;
  std::source_location where_;
  bool writing_ = false;     // whether the last transaction got as far as its write
  bool trusts_ids_ = false;  // whether it left repeated ids to the primary key
  int sound_groups_ = 0;     // how many in a row had no refusal
};

}  // namespace unknot::detail
