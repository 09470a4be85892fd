#include "benchmark.hpp"
#include "cli/program.hpp"

int main(int argc, char** argv) {
  using namespace unknot::bench;
  const unknot::tool::Program program{
      .name = "scripts/bench",
      .summary = "Measures unknot against its peers, in interleaved rounds on a private server.",
      .commands = {
          make_benchmark("check", "unknot check, and replay against isolationtester",
                         measure_check),
          make_benchmark("locks", "What the lock order validator costs", measure_locks),
          make_benchmark("log", "unknot log against pgBadger", measure_log),
          make_benchmark("queue", "The job queue against graphile-worker and pg-boss",
                         measure_queue),
          make_benchmark("record", "What recording costs, and how its analysis scales",
                         measure_record),
          make_benchmark("transfers", "Transfers against libpqxx and PL/pgSQL", measure_transfers),
          make_benchmark("watch", "A snapshot of 300 waiting sessions", measure_watch),
      }};
  return program.run(argc, argv);
}
