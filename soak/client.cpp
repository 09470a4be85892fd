// soak_client MODE DIARY NAME: an application on DATABASE_URL that notes all that it is told.
//   run      every kind of work, until it is killed
//   planted  the same with a bug: it reruns a plain transaction whose outcome is unknown
//   once     a little of every kind, one after another, and then as drain
//   drain    runs the jobs that are left
#include <array>
#include <cstdlib>
#include <random>
#include <thread>

#include <fmt/format.h>

#include <unknot/unknot.hpp>

#include "chores.hpp"
#include "diary.hpp"

namespace soak {
namespace {

using namespace std::chrono_literals;
using unknot::Transaction;

unknot::Accounts limited_accounts() {
  return {.limit_column = "lowest"};
}

struct Answer {
  std::string event;  ///< done, refused, failed, unknown or surprise
  std::string detail{};
};

template <class... Kinds>
bool is_one_of(const unknot::Error& error) {
  return ((dynamic_cast<const Kinds*>(&error) != nullptr) || ...);
}

/// An outage or somebody's cancel may reach a caller. A deadlock or any other error may not.
Answer answer_to(const std::function<Answer()>& call) {
  try {
    return call();
  } catch (const unknot::OutcomeUnknown& error) {
    return {"unknown", error.message()};
  } catch (const unknot::Error& error) {
    const bool is_outage = is_one_of<unknot::ConnectionFailed, unknot::ConnectionLost,
                                     unknot::DeadlineExceeded, unknot::LockTimeout>(error);
    const bool is_cancel = error.sqlstate() == "57014";
    return {is_outage || is_cancel ? "failed" : "surprise", error.message()};
  }
}

/// One thread's work.
class Caller {
 public:
  Caller(unknot::Pool& pool, unknot::TransferBatcher& batcher, const Diary& diary,
         const std::string& name, bool has_bug)
      : pool_(pool),
        batcher_(batcher),
        diary_(diary),
        name_(name),
        random_(std::hash<std::string>{}(name)),
        has_bug_(has_bug) {}

  void transfer() {
    const unknot::Transfer request = next_transfer();
    ask("transfer", request.id, contents_of(request), Repeat::if_unknown,
        [&] { return answer_of(std::string{to_string(batcher_.transfer(request).outcome)}); });
  }

  void transfer_legs() {
    const unknot::MultiLegTransfer request = next_legs();
    ask("legs", request.id, contents_of(request), Repeat::if_unknown,
        [&] { return answer_of(std::string{to_string(batcher_.transfer_legs(request).outcome)}); });
  }

  void transfer_through_sql() {
    const unknot::MultiLegTransfer request = next_legs();
    std::vector<std::string> legs;
    legs.reserve(request.legs.size());
    for (const auto& [from, to, amount] : request.legs) {
      legs.push_back(fmt::format(R"({{"from_account": {}, "to_account": {}, "amount": {}}})",
                                 from.to_string(), to.to_string(), amount.to_string()));
    }
    const auto call = [&](Transaction& tx) {
      return tx
          .exec(
              "SELECT outcome FROM unknot.transfer_legs('accounts', $1, $2, "
              "limit_column => 'lowest')",
              request.id, fmt::format("[{}]", fmt::join(legs, ",")))
          .value<std::string>();
    };
    ask("sql", request.id, contents_of(request), Repeat::if_unknown,
        [&] { return answer_of(unknot::transact(pool_, options_, call)); });
  }

  /// Notes each page's bounds and its size, which must be all that ever lies between them.
  void follow_journal() {
    ask("follow", next_id(), "", Repeat::never, [&] {
      const auto page = unknot::follow_journal(pool_, followed_to_, {.max_wait = 200ms});
      const auto after =
          std::exchange(followed_to_, page.empty() ? followed_to_ : page.back().position);
      return Answer{"done", fmt::format("{} {} {}", after, followed_to_, page.size())};
    });
  }

  void pay_invoice() {
    const unknot::Transfer request = next_transfer();
    const auto pay = [&](Transaction& tx) -> std::optional<std::int64_t> {
      if (!unknot::transfer(tx, limited_accounts(), request).ok()) {
        return std::nullopt;
      }
      unknot::enqueue(tx, {.queue = "receipts", .payload = '"' + request.id + '"'});
      const std::int64_t number = unknot::next_number(tx, "invoices");
      tx.exec("INSERT INTO invoices VALUES ($1, $2)", request.id, number);
      return number;
    };
    ask("invoice", request.id, contents_of(request), Repeat::if_unknown, [&] {
      const auto number = unknot::transact_once(pool_, {request.id}, options_, pay);
      return number ? Answer{"done", std::to_string(*number)} : Answer{"refused"};
    });
  }

  /// Only the advisory lock keeps two callers from reading the same total.
  void take_turn() {
    const std::string id = next_id();
    const auto count = [&](Transaction& tx) {
      unknot::lock_advisory(tx, {"tally"});
      const auto total = tx.exec("SELECT total + 1 FROM tally").value<std::int64_t>();
      tx.exec("UPDATE tally SET total = $1", total);
      tx.exec("INSERT INTO turns VALUES ($1, $2)", id, total);
      return total;
    };
    ask("turn", id, "", has_bug_ ? Repeat::if_unknown : Repeat::never,
        [&] { return Answer{"done", std::to_string(unknot::transact(pool_, options_, count))}; });
  }

  /// Adds a chore unless many are waiting, and does one.
  void chore() {
    const auto add = [&](Transaction& tx) {
      const int slot = std::uniform_int_distribution{0, 7}(random_);
      return unknot::enqueue(tx, {.queue = "chores",
                                  .dedup_key = std::to_string(slot),
                                  .limit_key = slot < 5 ? "a" : "b"});
    };
    ask("chore", next_id(), "", Repeat::never, [&] {
      unknot::transact(pool_, options_, add);
      return Answer{do_chore_through_sql(pool_, options_) ? "done" : "refused"};
    });
  }

  void lead() {
    const unknot::SessionLockOptions options{
        .wait = unknot::Wait::at_most(2s), .fencing = true, .silence_limit = 1s};
    ask("lead", next_id(), "", Repeat::never, [&] {
      const unknot::SessionLock lock{pool_, {"leader"}, options};
      return Answer{"done", std::to_string(lock.fencing_token())};
    });
  }

 private:
  enum class Repeat { never, if_unknown };

  void ask(std::string_view kind, const std::string& id, const std::string& contents, Repeat repeat,
           const std::function<Answer()>& call) const {
    Answer answer;
    do {
      diary_.note(kind, id, "asked", contents);
      answer = answer_to(call);
      diary_.note(kind, id, answer.event, answer.detail);
    } while (repeat == Repeat::if_unknown && answer.event == "unknown");
  }

  static std::string contents_of(const unknot::Transfer& request) {
    return fmt::format("{} {} {}", request.from.to_string(), request.to.to_string(),
                       request.amount.to_string());
  }

  static std::string contents_of(const unknot::MultiLegTransfer& request) {
    std::string text;
    for (const auto& [from, to, amount] : request.legs) {
      text += (text.empty() ? "" : " ") + contents_of(unknot::Transfer{from, to, amount});
    }
    return text;
  }

  static Answer answer_of(const std::string& outcome) {
    return {outcome.ends_with("applied") ? "done" : "refused", outcome};
  }

  unknot::MultiLegTransfer next_legs() {
    unknot::MultiLegTransfer request{.legs = {}, .id = next_id()};
    for (int left = std::uniform_int_distribution{1, 3}(random_); left > 0; --left) {
      const unknot::Transfer leg = next_transfer();
      request.legs.push_back({leg.from, leg.to, leg.amount});
    }
    return request;
  }

  std::string next_id() { return fmt::format("{}.{}", name_, ++calls_); }

  unknot::Transfer next_transfer() {
    std::uniform_int_distribution account{1, 10};
    const auto cents = std::uniform_int_distribution{1, 30'000}(random_);
    return {.from = account(random_),
            .to = account(random_),
            .amount = unknot::Decimal{fmt::format("{}.{:02}", cents / 100, cents % 100)},
            .id = next_id()};
  }

  unknot::Pool& pool_;
  unknot::TransferBatcher& batcher_;
  const Diary& diary_;
  std::string name_;
  std::mt19937_64 random_;
  bool has_bug_;
  int calls_ = 0;
  std::int64_t followed_to_ = 0;
  unknot::TransactOptions options_{.deadline = 3s, .max_backoff = 100ms};
};

constexpr std::array kinds_of_work{
    &Caller::transfer,       &Caller::transfer_legs, &Caller::transfer_through_sql,
    &Caller::follow_journal, &Caller::pay_invoice,   &Caller::take_turn,
    &Caller::chore,          &Caller::lead};

void send_receipts(unknot::Pool& pool, bool until_empty) {
  unknot::work(pool, quick_worker("receipts", until_empty), [&](unknot::Job& job) {
    unknot::transact(pool, [&](Transaction& tx) {
      tx.exec("INSERT INTO receipts VALUES ($1::text::json #>> '{}')", job.payload());
      job.complete(tx);
    });
  });
}

[[noreturn]] void work_for_ever(unknot::Pool& pool, void (*worker)(unknot::Pool&, bool)) {
  while (true) {
    try {
      worker(pool, false);
    } catch (const unknot::ConnectionFailed&) {
      std::this_thread::sleep_for(50ms);  // it started during an outage
    }
  }
}

[[noreturn]] void run(unknot::Pool& pool, const std::function<Caller(std::size_t)>& make_caller) {
  std::vector<std::jthread> threads;
  threads.reserve(kinds_of_work.size());
  for (const auto kind : kinds_of_work) {
    threads.emplace_back([kind, caller = make_caller(threads.size())]() mutable {
      while (true) {
        std::invoke(kind, caller);
        std::this_thread::sleep_for(kind == &Caller::lead ? 200ms : 10ms);
      }
    });
  }
  const std::jthread chores{[&] { work_for_ever(pool, do_chores); }};
  work_for_ever(pool, send_receipts);
}

}  // namespace
}  // namespace soak

int main(int argc, char** argv) {
  const char* url = std::getenv("DATABASE_URL");
  if (argc != 4 || url == nullptr) {
    return 2;
  }
  const std::string_view mode = argv[1];
  const soak::Diary diary{argv[2]};
  unknot::Pool pool{url};
  unknot::TransferBatcher batcher{
      pool, soak::limited_accounts(), {.deadline = std::chrono::seconds{3}}};
  const auto make_caller = [&](std::size_t number) {
    return soak::Caller{pool, batcher, diary, fmt::format("{}.{}", argv[3], number),
                        mode == "planted"};
  };
  if (mode == "run" || mode == "planted") {
    soak::run(pool, make_caller);
  }
  soak::Caller caller = make_caller(0);
  for (int round = 0; mode == "once" && round < 20; ++round) {
    for (const auto kind : soak::kinds_of_work) {
      std::invoke(kind, caller);
    }
  }
  soak::send_receipts(pool, true);
  soak::do_chores(pool, true);
}
