#include <algorithm>
#include <atomic>
#include <ranges>
#include <thread>
#include <unordered_set>

#include <unknot/transfer_batcher.hpp>

#include "transaction/runner.hpp"
#include "transfers/group_commit.hpp"
#include "transfers/intake.hpp"
#include "values/bounds.hpp"
#include "values/random.hpp"

namespace unknot {

using detail::Patience;
using detail::Ticket;
using detail::Tickets;

/// One thread takes whatever is queued and commits it. Transfers that cannot go yet are parked and
/// retried without waiting for locks, so that they hold up nobody else.
class TransferBatcher::Worker {
 public:
  Worker(Pool& pool, Accounts accounts, BatcherOptions options, std::source_location where)
      : pool_(pool),
        options_(options),
        requires_id_(accounts.require_id),
        commit_(pool, std::move(accounts), where),
        intake_(options.max_pending),
        thread_([this] { work(); }) {}

  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  ~Worker() {
    intake_.close();
    thread_.join();
  }

  template <class Answer>
  std::future<Answer> submit(MultiLegTransfer request, bool caller_blocks,
                             std::source_location where) {
    detail::require_outside_transaction(pool_, "TransferBatcher",
                                        "Use transfer(tx, ...), or after_commit().", where);
    std::promise<Answer> promise;
    std::future<Answer> answer = promise.get_future();
    auto ticket = std::make_unique<Ticket>(Ticket{
        .order = detail::Order::accept(std::move(request), requires_id_, next_writer_++, where),
        .deadline = pg::Clock::now() + options_.deadline,
        .where = where,
        .caller_blocks = caller_blocks,
        .answer = std::move(promise)});
    intake_.push(std::move(ticket));
    return answer;
  }

  /// Waking a group's callers one by one takes as long as writing their transfers, so they first
  /// wait together. One that is left out twice waits alone, and is disturbed no more.
  template <class Answer>
  Answer transfer(MultiLegTransfer request, std::source_location where) {
    const auto groups = groups_answered_;
    std::future<Answer> answer = submit<Answer>(std::move(request), /*caller_blocks=*/true, where);
    for (int round = 0; round < 2; ++round) {
      const int seen = *groups;
      if (answer.wait_for(std::chrono::seconds{0}) == std::future_status::ready) {
        break;
      }
      groups->wait(seen);
    }
    return answer.get();
  }

 private:
  static constexpr std::chrono::milliseconds least_parking{10};
  static constexpr std::chrono::seconds queueing_interval{2};
  static constexpr Patience idle_patience{2000};
  static constexpr std::chrono::seconds idle_after{1};
  static constexpr std::chrono::milliseconds longest_gathering{1};

  void work() {
    while (!intake_.is_finished()) {
      intake_.wait_for(1, parked_.empty() ? pg::no_deadline : retry_parked_at_);
      if (!parked_.empty() && pg::has_passed(retry_parked_at_)) {
        retry_parked();
      }
      commit_fresh();
    }
  }

  void commit_fresh() {
    Tickets group = intake_.take(options_.max_batch);
    const auto is_held_up = [&](const detail::Order::Leg& leg) {
      return busy_accounts_.contains(leg.from) || busy_accounts_.contains(leg.to);
    };
    for (auto& ticket : group) {
      if (std::ranges::any_of(ticket->order.legs, is_held_up)) {
        parked_.push_back(std::move(ticket));
      }
    }
    std::erase(group, nullptr);
    if (group.empty()) {
      return;
    }

    const pg::Deadline started = pg::Clock::now();
    if (parked_.empty()) {
      retry_parked_at_ = started + least_parking;
      queue_parked_at_ = started + queueing_interval;
    }
    const std::size_t expected = commit(std::move(group), detail::usual_patience);
    last_fresh_at_ = pg::Clock::now();

    // Blocking callers tend to come straight back. Without a moment's wait for them, they would
    // split into two groups that take turns, at twice the commits. A lone caller is all that is
    // expected, so its arrival ends the wait.
    const pg::Deadline now = pg::Clock::now();
    const auto moment = std::min<pg::Clock::duration>((now - started) / 2, longest_gathering);
    intake_.gather(std::min(expected, options_.max_batch), now + moment);
  }

  void retry_parked() {
    const pg::Deadline started = pg::Clock::now();
    const Patience patience = patience_for_parked(started);
    busy_accounts_.clear();
    for (auto waiting = std::exchange(parked_, {}); !waiting.empty();) {
      commit(detail::take_group(waiting, options_.max_batch), patience);
    }
    // Fresh transfers get at least half of the time.
    const pg::Deadline now = pg::Clock::now();
    const auto spent = std::min<pg::Clock::duration>(now - started, queueing_interval / 4);
    const auto rest = patience == idle_patience ? pg::Clock::duration{} : spent;
    retry_parked_at_ = now + std::max<pg::Clock::duration>(least_parking, rest);
  }

  /// An account that others hand on without a gap is never seen free, so parked transfers also
  /// queue for it: briefly and rarely while there is other work, and at length when there is none.
  Patience patience_for_parked(pg::Deadline now) {
    if (now >= last_fresh_at_ + idle_after) {
      return idle_patience;
    }
    if (now < queue_parked_at_) {
      return Patience{0};
    }
    queue_parked_at_ = now + queueing_interval;
    return 2 * detail::usual_patience;
  }

  /// Returns the length that the queue will have if every blocking caller comes back.
  std::size_t commit(Tickets group, Patience patience) {
    detail::GroupOutcome outcome;
    commit_.run(std::move(group), patience, outcome);
    std::ranges::move(outcome.put_off, std::back_inserter(parked_));
    busy_accounts_.insert(outcome.busy_accounts.begin(), outcome.busy_accounts.end());

    std::size_t expected = intake_.release(outcome.answers.size());
    // Newest first: a caller that waits for its oldest future then wakes once, not once for each.
    for (auto& answer : std::views::reverse(outcome.answers)) {
      expected += answer.ticket->caller_blocks ? 1U : 0U;
      const auto keep = [&](auto& promise) {
        if (answer.failure) {
          promise.set_exception(answer.failure);
        } else {
          promise.set_value(std::move(answer.result));
        }
      };
      std::visit(keep, answer.ticket->answer);
    }
    ++*groups_answered_;
    groups_answered_->notify_all();
    return expected;
  }

  Pool& pool_;
  const BatcherOptions options_;
  const bool requires_id_;
  std::atomic<std::int64_t> next_writer_ = detail::random_int64();
  const std::shared_ptr<std::atomic<int>> groups_answered_ = std::make_shared<std::atomic<int>>();
  detail::GroupCommit commit_;
  detail::Intake intake_;
  std::deque<std::unique_ptr<Ticket>> parked_;
  std::unordered_set<std::string> busy_accounts_;
  pg::Deadline retry_parked_at_;
  pg::Deadline queue_parked_at_;
  pg::Deadline last_fresh_at_;
  std::thread thread_;  // last, because it uses all the rest
};

TransferBatcher::TransferBatcher(Pool& pool, Accounts accounts, BatcherOptions options,
                                 std::source_location where) {
  detail::require_count("BatcherOptions::max_batch", options.max_batch, 1, 100'000, where);
  detail::require_count("BatcherOptions::max_pending", options.max_pending, 1, 10'000'000, where);
  detail::require_duration("BatcherOptions::deadline", options.deadline,
                           std::chrono::milliseconds{1}, where);
  worker_ = std::make_unique<Worker>(pool, std::move(accounts), options, where);
}

TransferBatcher::~TransferBatcher() = default;

TransferResult TransferBatcher::transfer(Transfer request, std::source_location where) {
  return worker_->transfer<TransferResult>(detail::as_one_leg(std::move(request)), where);
}

std::future<TransferResult> TransferBatcher::submit(Transfer request, std::source_location where) {
  return worker_->submit<TransferResult>(detail::as_one_leg(std::move(request)),
                                         /*caller_blocks=*/false, where);
}

MultiLegResult TransferBatcher::transfer_legs(MultiLegTransfer request,
                                              std::source_location where) {
  return worker_->transfer<MultiLegResult>(std::move(request), where);
}

std::future<MultiLegResult> TransferBatcher::submit_legs(MultiLegTransfer request,
                                                         std::source_location where) {
  return worker_->submit<MultiLegResult>(std::move(request), /*caller_blocks=*/false, where);
}

}  // namespace unknot
