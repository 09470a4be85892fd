#include "transfers/group_commit.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include <fmt/core.h>

#include "access.hpp"
#include "locks/lock_report.hpp"
#include "pg/server_error.hpp"
#include "pg/session_pool.hpp"
#include "schema/missing.hpp"
#include "transaction/runner.hpp"

namespace unknot::detail {
namespace {

// The planner settings pin index plans, which a plan made while the journal was still empty would
// not be, and spare planning on every batch.
constexpr std::string_view settings_sql = R"(
  SELECT set_config('lock_timeout', $1, true),
         set_config('plan_cache_mode', 'force_generic_plan', true),
         set_config('enable_seqscan', 'off', true),
         set_config('jit', 'off', true))";

constexpr int sound_groups_to_assume = 3;
// Looking ids up first costs a tenth of a write. Not doing so costs an error in the server's log.
constexpr int sound_groups_to_trust_ids = 200;

void fail(std::unique_ptr<Ticket> ticket, std::exception_ptr failure, GroupOutcome& outcome) {
  if (ticket->in_doubt) {
    failure = std::make_exception_ptr(OutcomeUnknown{
        {.message = fmt::format("transfer {} may or may not have committed", ticket->order.id),
         .hint = "Send it again with this id.",
         .where = ticket->where,
         .cause = failure}});
  }
  outcome.answers.push_back({.ticket = std::move(ticket), .failure = std::move(failure)});
}

void fail_all(Tickets group, const std::exception_ptr& failure, GroupOutcome& outcome) {
  for (auto& ticket : group) {
    fail(std::move(ticket), failure, outcome);
  }
}

void fail_expired(Tickets& group, GroupOutcome& outcome) {
  const pg::Deadline now = pg::Clock::now();
  for (auto& ticket : group) {
    if (ticket->deadline <= now) {
      const DeadlineExceeded late{
          {.message = fmt::format("the deadline passed for transfer {}", ticket->order.id),
           .where = ticket->where,
           .cause = ticket->setback}};
      fail(std::move(ticket), std::make_exception_ptr(late), outcome);
    }
  }
  std::erase(group, nullptr);
}

void put_off(Tickets group, const std::exception_ptr& setback, GroupOutcome& outcome) {
  for (auto& ticket : group) {
    ticket->setback = setback ? setback : ticket->setback;
    outcome.put_off.push_back(std::move(ticket));
  }
}

void deliver(std::unique_ptr<Ticket> ticket, Verdict verdict, GroupOutcome& outcome) {
  if (auto* result = std::get_if<MultiLegResult>(&verdict)) {
    outcome.answers.push_back({.ticket = std::move(ticket), .result = std::move(*result)});
  } else if (const auto* unusable = std::get_if<Unusable>(&verdict)) {
    const UsageError error = Ledger::unusable_balance(*unusable, ticket->where);
    fail(std::move(ticket), std::make_exception_ptr(error), outcome);
  } else {
    const std::string& account = std::get<Busy>(verdict).account;
    ticket->setback = std::make_exception_ptr(LockNotAvailable{
        {.message = fmt::format("another transaction holds account {}", account)}});
    outcome.busy_accounts.push_back(account);
    outcome.put_off.push_back(std::move(ticket));
  }
}

bool is_applied(const Verdict& verdict) {
  const auto* result = std::get_if<MultiLegResult>(&verdict);
  return result != nullptr && result->outcome == TransferOutcome::applied;
}

void mark_in_doubt(Tickets& group, const std::vector<Verdict>& verdicts) {
  for (std::size_t index = 0; index < verdicts.size(); ++index) {
    const auto* result = std::get_if<MultiLegResult>(&verdicts[index]);
    if (result != nullptr && result->ok()) {
      group[index]->in_doubt = true;
    }
  }
}

/// Whether the server refused something that one transfer alone could have caused.
bool may_be_one_transfers_fault(const Error& error) {
  return typeid(error) == typeid(Error) && !error.sqlstate().empty();
}

}  // namespace

GroupCommit::GroupCommit(Pool& pool, Accounts accounts, std::source_location where)
    : pool_(pool), accounts_(std::move(accounts)), where_(where) {}

void GroupCommit::run(Tickets group, Patience patience, GroupOutcome& outcome) {
  fail_expired(group, outcome);
  if (group.empty()) {
    return;
  }
  std::vector<Verdict> verdicts;
  try {
    commit(group, patience, verdicts);
  } catch (...) {
    if (holds<OutcomeUnknown>(std::current_exception())) {
      mark_in_doubt(group, verdicts);
    }
    recover(std::move(group), patience, outcome);
    return;
  }
  for (std::size_t index = 0; index < group.size(); ++index) {
    deliver(std::move(group[index]), std::move(verdicts[index]), outcome);
  }
}

void GroupCommit::commit(const Tickets& group, Patience patience, std::vector<Verdict>& verdicts) {
  std::vector<const Order*> orders;
  pg::Deadline deadline = pg::no_deadline;
  for (const auto& ticket : group) {
    orders.push_back(&ticket->order);
    deadline = std::min(deadline, ticket->deadline);
  }

  const Wait wait = patience > Patience{0} ? Wait::forever() : Wait::skip_locked();
  const std::string lock_timeout = std::to_string(std::max(patience, usual_patience).count());
  // Assuming wrongly costs a transaction, so it is tried only while groups have been sound.
  bool assume = sound_groups_ >= sound_groups_to_assume && wait.kind() == Wait::Kind::forever;
  const int sound_before = std::exchange(sound_groups_, 0);
  trusts_ids_ = assume && sound_before >= sound_groups_to_trust_ids;
  bool written = false;
  const auto work = [&](Transaction& tx) {
    TransactionState& state = Access::state(tx);
    const auto ledger = Ledger::of(state, accounts_, where_);
    state.defer(detail::bind({settings_sql, where_}, lock_timeout));
    writing_ = false;
    const auto postings = assume ? ledger->assume_sound(orders) : std::nullopt;
    written = postings ? write_assuming(state, *ledger, *postings, verdicts)
                       : judge_and_write(state, *ledger, orders, wait, verdicts);
  };
  static const TransactOptions options{
      .name = "transfer batch", .isolation = Isolation::read_committed, .max_attempts = 4};
  const auto try_to_write = [&] {
    run_with_retries(pool_, options, deadline, work, where_);
    assume = false;
    return written;
  };
  // A judged write comes to nothing only if a rival has just taken an id, which is then seen.
  for (std::size_t round = 0; !try_to_write(); ++round) {
    if (round > orders.size()) {
      throw Ledger::write_refused(where_);
    }
  }
  if (std::ranges::all_of(verdicts, is_applied)) {
    sound_groups_ = std::min(sound_before + 1, sound_groups_to_trust_ids);
  }
}

bool GroupCommit::write_assuming(TransactionState& state, const Ledger& ledger,
                                 std::span<const Posting> postings,
                                 std::vector<Verdict>& verdicts) {
  verdicts.clear();
  std::vector<const Order*> orders;
  for (const Posting& posting : postings) {
    if (posting.leg == 0) {
      orders.push_back(posting.order);
      verdicts.emplace_back(MultiLegResult{{TransferOutcome::applied, posting.order->id}});
    }
  }
  const bool observed = state.context().observer != nullptr;
  const std::vector<Key> keys = observed ? ledger.account_keys(orders) : std::vector<Key>{};
  const LockReport report{state, LockKind::rows,      ledger.finder().table().name,
                          keys,  "FOR NO KEY UPDATE", where_};
  const bool written = write(state, ledger, postings);
  if (written) {
    report.acquired(keys);
  }
  return written;
}

bool GroupCommit::judge_and_write(TransactionState& state, const Ledger& ledger,
                                  std::span<const Order* const> orders, Wait wait,
                                  std::vector<Verdict>& verdicts) {
  verdicts.clear();
  Book book = ledger.open(state, orders, wait, where_);
  for (const Order* order : orders) {
    verdicts.push_back(book.judge(*order));
  }
  return book.postings().empty() || write(state, ledger, book.postings());
}

bool GroupCommit::write(TransactionState& state, const Ledger& ledger,
                        std::span<const Posting> postings) {
  writing_ = true;
  Statement statement =
      ledger.write(postings, trusts_ids_ ? OnTakenId::fail : OnTakenId::fail_if_just_taken, where_);
  return state.commit_after(std::move(statement), explain_missing_schema).value<bool>();
}

/// Called while the exception that ended the group's transaction is being handled.
void GroupCommit::recover(Tickets group, Patience patience, GroupOutcome& outcome) {
  const std::exception_ptr failure = std::current_exception();
  try {
    throw;
  } catch (const pg::UnreplicatedCommit&) {
    fail_all(std::move(group), failure, outcome);
  } catch (const OutcomeUnknown&) {
    put_off(std::move(group), failure, outcome);  // the journal will tell
  } catch (const DeadlineExceeded& error) {
    put_off(std::move(group), error.cause(), outcome);  // each has a deadline of its own
  } catch (const PoolExhausted&) {
    put_off(std::move(group), failure, outcome);
  } catch (const ConnectionLost&) {
    put_off(std::move(group), failure, outcome);
  } catch (const ConnectionFailed&) {
    const bool is_outage = Access::sessions(pool_).has_ever_connected();
    (is_outage ? put_off : fail_all)(std::move(group), failure, outcome);
  } catch (const LockTimeout&) {
    if (patience > Patience{0}) {
      run(std::move(group), Patience{0}, outcome);
    } else {
      isolate(std::move(group), patience, outcome);
    }
  } catch (const LockNotAvailable&) {
    if (writing_) {
      isolate(std::move(group), patience, outcome);
    } else {
      put_off(std::move(group), failure, outcome);  // the whole table is locked
    }
  } catch (const Deadlock&) {
    isolate(std::move(group), patience, outcome);
  } catch (const SerializationFailure&) {
    isolate(std::move(group), patience, outcome);
  } catch (const Error& error) {
    recover_from(error, std::move(group), patience, outcome);
  } catch (...) {
    fail_all(std::move(group), failure, outcome);
  }
}

/// Called while `error`, which is about neither a lock nor the connection, is being handled.
void GroupCommit::recover_from(const Error& error, Tickets group, Patience patience,
                               GroupOutcome& outcome) {
  if (Ledger::is_taken_id(error) && std::exchange(trusts_ids_, false)) {
    run(std::move(group), patience, outcome);
  } else if (!may_be_one_transfers_fault(error)) {
    fail_all(std::move(group), std::current_exception(), outcome);
  } else if (group.size() > 1 || Ledger::is_taken_id(error)) {
    isolate(std::move(group), patience, outcome);
  } else {
    Error::Fields fields = error.fields();
    fields.where = group.front()->where;
    fail_all(std::move(group), std::make_exception_ptr(Error{fields}), outcome);
  }
}

/// Halves the group until whatever holds up the write, such as a trigger, holds up one transfer.
void GroupCommit::isolate(Tickets group, Patience patience, GroupOutcome& outcome) {
  if (group.size() == 1) {
    put_off(std::move(group), std::current_exception(), outcome);
    return;
  }
  const auto middle = group.begin() + (std::ssize(group) / 2);
  Tickets second_half{std::make_move_iterator(middle), std::make_move_iterator(group.end())};
  group.erase(middle, group.end());
  run(std::move(group), patience, outcome);
  run(std::move(second_half), patience, outcome);
}

}  // namespace unknot::detail
