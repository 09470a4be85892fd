#include "capture/hang_watch.hpp"

#include <algorithm>

namespace unknot::tool {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::microseconds between_looks_for_hangs = 100ms;
/// A shorter wait is a hang only if it ends without the lock.
constexpr std::chrono::microseconds longest_ordinary_wait = 3s;
constexpr std::size_t most_lockers_kept = 1'000;
constexpr std::size_t most_hangs_kept = 1'000;

constexpr std::string_view blockers_sql = R"(
  SELECT query, pg_catalog.pg_blocking_pids(pid) FROM pg_catalog.pg_stat_activity
  WHERE pid = $1 AND wait_event_type = 'Lock')";

}  // namespace

HangWatch::HangWatch(Pool& probes, SharedForms& forms, Notes& notes, Clock clock, Alarm on_hang)
    : probes_(probes),
      forms_(forms),
      notes_(notes),
      clock_(std::move(clock)),
      on_hang_(std::move(on_hang)),
      thread_([this](const std::stop_token& stop) { watch(stop); }) {}

void HangWatch::asking(int backend) {
  const std::scoped_lock lock{mutex_};
  clients_[backend].busy_since = clock_();
  for (auto& [other, client] : clients_) {
    if (client.holder == backend) {
      end_wait(client, false);
    }
  }
}

void HangWatch::answered(int backend, const std::vector<Statement>& statements, bool is_idle) {
  const std::scoped_lock lock{mutex_};
  Client& client = clients_[backend];
  client.busy_since.reset();
  end_wait(client, std::ranges::any_of(statements, [](const Statement& one) {
             return !one.answer.sqlstate.empty();
           }));
  for (const Statement& one : statements) {
    if (!one.form->is_control() && client.lockers.size() < most_lockers_kept &&
        (!is_idle || one.form->calls("advisory_lock"))) {
      client.lockers.push_back({one.sql, one.form, one.site});
    }
  }
  if (is_idle) {
    const bool unlocks = std::ranges::any_of(
        statements, [](const Statement& one) { return one.form->calls("advisory_unlock"); });
    std::erase_if(client.lockers,
                  [&](const Sent& one) { return unlocks || !one.form->calls("advisory_lock"); });
  }
}

void HangWatch::left(int backend) {
  const std::scoped_lock lock{mutex_};
  for (auto& [other, client] : clients_) {
    if (other == backend || client.holder == backend) {
      end_wait(client, other == backend);
    }
  }
  clients_.erase(backend);
}

std::vector<RecordedHang> HangWatch::finish() {
  thread_ = {};
  return std::move(hangs_);
}

void HangWatch::end_wait(Client& client, bool is_in_vain) {
  if (client.wait && (is_in_vain || client.is_reported) && hangs_.size() < most_hangs_kept) {
    client.wait->waiter.ended = clock_();
    hangs_.push_back(std::move(*client.wait));
  }
  client.wait.reset();
  client.holder = 0;
  client.is_reported = false;
}

void HangWatch::watch(const std::stop_token& stop) {
  while (!stop.stop_requested()) {
    std::unique_lock lock{mutex_};
    wake_.wait_for(lock, stop, between_looks_for_hangs, [] { return false; });
    std::map<int, std::int64_t> slow;
    std::vector<RecordedHang> due;
    for (auto& [backend, client] : clients_) {
      if (client.wait && clock_() - client.wait->waiter.ended >= longest_ordinary_wait.count() &&
          !std::exchange(client.is_reported, true)) {
        due.push_back(*client.wait);
      } else if (!client.wait && client.busy_since &&
                 clock_() - *client.busy_since >= between_looks_for_hangs.count() / 2) {
        slow[backend] = *client.busy_since;
      }
    }
    const bool has_idle_holder = std::ranges::any_of(clients_, [](const auto& entry) {
      return !entry.second.busy_since && !entry.second.lockers.empty();
    });
    lock.unlock();
    std::ranges::for_each(due, on_hang_);
    for (const auto& [backend, since] : has_idle_holder ? slow : decltype(slow){}) {
      try {
        look_at(backend, since);
      } catch (const Error&) {
        break;  // the recorder's own questions then fail too, and leave a gap
      }
    }
  }
}

void HangWatch::look_at(int backend, std::int64_t since) {
  const Result found = probes_.acquire().exec(blockers_sql, backend);
  if (found.empty()) {
    return;
  }
  auto [sql, blockers] = found.row().as<std::string, std::vector<int>>();
  const SharedSite tagged = notes_.site_in_tags(sql);
  const Statement waiter{.sql = std::make_shared<std::string>(sql),
                         .form = forms_.form_of(sql),
                         .site = tagged ? tagged : notes_.site_of_pending_request(backend, sql),
                         .started = since,
                         .ended = clock_()};
  const std::scoped_lock lock{mutex_};
  const auto client = clients_.find(backend);
  for (const int blocker : blockers) {
    const auto holder = clients_.find(blocker);
    if (client != clients_.end() && client->second.busy_since == since &&
        holder != clients_.end() && !holder->second.busy_since && !holder->second.lockers.empty()) {
      client->second.wait = {taker_among(holder->second.lockers, *waiter.form), waiter};
      client->second.holder = blocker;
    }
  }
}

/// The first that locks something which the waiter names, or else the likeliest.
Statement HangWatch::taker_among(const std::vector<Sent>& lockers, const SqlForm& waiter) {
  const Sent& taker = *std::ranges::max_element(lockers, {}, [&](const Sent& one) {
    const bool shares_a_table = std::ranges::any_of(
        one.form->tables, [&](const NamedTable& table) { return waiter.names(table.name); });
    const bool is_advisory = one.form->calls("advisory") && waiter.calls("advisory");
    const bool locks_rows = one.form->kind > SqlForm::Kind::read;
    return (is_advisory ? 4 : 0) + (locks_rows ? 2 : 0) + (shares_a_table ? 1 : 0);
  });
  return {.sql = taker.sql, .form = taker.form, .site = taker.site};
}

}  // namespace unknot::tool
