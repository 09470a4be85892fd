#pragma once

#include <thread>

#include "support/database.hpp"

namespace unknot::test {

using Handler = std::function<void(Job&)>;

class Queue : public Database {
 protected:
  void SetUp() override { migrate(pool); }

  std::int64_t add(NewJob job = {}) {
    job.queue = "q";
    return enqueue(pool, job).value();
  }

  void add_many(int jobs) {
    admin.exec("SELECT count(unknot.enqueue('q')) FROM generate_series(1, $1)", jobs);
  }

  void drain(const Handler& handler) {
    WorkerOptions once = options;
    once.until_empty = true;
    work(pool, once, handler);
  }

  std::jthread start(const Handler& handler) {
    return std::jthread{[this, handler, chosen = options](const std::stop_token& stop) {
      work(pool, chosen, handler, stop);
    }};
  }

  int jobs(const std::string& condition) { return count("unknot.jobs WHERE " + condition); }
  void wait_for_jobs(int wanted, const std::string& condition) {
    wait_until(condition, [&] { return jobs(condition) == wanted; });
  }

  bool asks_for_notifications() {
    return count(
               "pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock' "
               "AND classid = 1970170737") == 1;
  }

  static void wait_for_stop(Job& job) {
    wait_until("it is told to stop", [&] { return job.stop().stop_requested(); });
  }

  template <class Work>
  auto committed(const Work& work) {
    return transact(pool, work);
  }

  template <class Value = std::string>
  Value ask(const std::string& sql) {
    return admin.exec("SELECT " + sql).value<Value>();
  }

  WorkerOptions options{.queue = "q",
                        .poll_interval = 20ms,
                        .first_backoff = 1ms,
                        .on_error = [](const Error& error) { ADD_FAILURE() << error.what(); }};
};

}  // namespace unknot::test
