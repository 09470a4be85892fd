// A worker whose jobs each write one row, in the transaction that completes them.
#include <span>

#include <unknot/unknot.hpp>

int main(int argc, char** argv) {
  using namespace std::chrono_literals;
  unknot::Pool pool{std::span{argv, static_cast<std::size_t>(argc)}[1]};
  const unknot::WorkerOptions options{
      .queue = "q", .concurrency = 4, .lease = 600ms, .poll_interval = 50ms, .first_backoff = 10ms};
  unknot::work(pool, options, [&](unknot::Job& job) {
    unknot::transact(pool, [&](unknot::Transaction& tx) {
      tx.exec("INSERT INTO effects VALUES ($1)", job.id());
      if (job.payload() == R"("poison")") {
        std::_Exit(9);
      }
      job.complete(tx);
    });
  });
}
