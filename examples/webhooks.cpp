// The example in docs/queue.md and docs/workers.md: webhooks for many tenants.
#include <chrono>
#include <condition_variable>
#include <deque>
#include <future>
#include <iostream>
#include <mutex>
#include <thread>

#include <unknot/unknot.hpp>

namespace {

using namespace std::chrono_literals;

struct Response {
  int status = 200;
  std::chrono::seconds retry_after{0};
};

/// Stands for an HTTP client.
Response post(const std::string& body) {
  return body == R"("busy")" ? Response{.status = 429, .retry_after = 30s} : Response{};
}

void deliver(unknot::Job& job) {
  const Response response = post(job.payload());
  if (response.status == 429) {
    job.snooze(response.retry_after);
    return;
  }
  job.set_result(std::to_string(response.status));
}

/// Stands for asio::io_context and its kin.
class EventLoop {
 public:
  void post(std::function<void()> task) {
    const std::scoped_lock lock{mutex_};
    tasks_.push_back(std::move(task));
    has_task_.notify_one();
  }

  void run_one() {
    std::unique_lock lock{mutex_};
    has_task_.wait(lock, [&] { return !tasks_.empty(); });
    const std::function<void()> task = std::move(tasks_.front());
    tasks_.pop_front();
    lock.unlock();
    task();
  }

 private:
  std::mutex mutex_;
  std::condition_variable has_task_;
  std::deque<std::function<void()>> tasks_;
};

void set_up(unknot::Pool& pool) {
  unknot::transact(pool, [](unknot::Transaction& tx) {
    unknot::set_limit(tx, {.queue = "webhooks", .running = 50});
    unknot::set_limit(tx, {.queue = "webhooks", .limit_key = "*", .running = 2, .per_second = 10});
  });

  unknot::transact(pool, [](unknot::Transaction& tx) {
    unknot::set_schedule(tx, {.name = "monthly invoices",
                              .job = {.queue = "billing"},
                              .cron = "0 6 1 * *",
                              .time_zone = "Europe/Berlin",
                              .catch_up = true});
  });
}

void test_handler() {
  unknot::TestJob test{{.payload = R"("busy")"}};
  deliver(test.job());
  std::cout << (test.snoozed_for() == 30s ? "snoozed" : "not snoozed") << '\n';
}

}  // namespace

int main() {
  test_handler();
  unknot::Pool pool{""};
  unknot::migrate(pool);
  set_up(pool);

  EventLoop loop;
  const std::jthread worker{[&](const std::stop_token& stop) {
    const auto on_the_loop = [&](unknot::Job& job) {
      const auto task = std::make_shared<std::packaged_task<void()>>([&] { deliver(job); });
      std::future<void> done = task->get_future();
      loop.post([task] { (*task)(); });
      done.get();  // passes on what deliver() throws
    };
    unknot::work(pool, {.queue = "webhooks", .concurrency = 8}, on_the_loop, stop);
  }};

  const auto id = unknot::enqueue(pool, {.queue = "webhooks", .limit_key = "acme"}).value();
  loop.run_one();
  const unknot::JobInfo job = unknot::wait_for_job(pool, id, 10s);
  std::cout << to_string(job.state) << ' ' << job.result << '\n';
}
