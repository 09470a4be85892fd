#include <iostream>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "cli/commands.hpp"
#include "cli/experiment_server.hpp"
#include "cli/output.hpp"
#include "demo/bank.hpp"
#include "demo/classic_deadlock.hpp"
#include "demo/load.hpp"
#include "demo/lost_update.hpp"
#include "report/json.hpp"
#include "server/scratch_database.hpp"

namespace unknot::tool {
namespace {

std::string describe(const std::vector<ClassicDeadlock::Step>& steps) {
  std::string text;
  for (const auto& [session, sql, effect] : steps) {
    const std::size_t width = effect.empty() ? 0 : 59;
    text += fmt::format("   {:<5}  {:<{}}{}\n", session, sql, width, effect);
  }
  return text;
}

std::string describe(const ClassicDeadlock& deadlock) {
  std::string text = "1. Alice pays Bob while Bob pays Alice. Each updates the sender first.\n\n";
  text += describe(deadlock.steps);
  text += fmt::format("\n   PostgreSQL finds the cycle and aborts {}'s transaction:\n\n",
                      deadlock.victim);
  text += fmt::format("   ERROR {}: {}\n   ", deadlock.error.sqlstate, deadlock.error.message);
  for (const char c : deadlock.error.detail) {
    text += c == '\n' ? "\n   " : std::string{c};
  }
  return text + "\n\n";
}

std::string describe(const LostUpdate& lost) {
  return "2. Alice and Bob withdraw from one account. Each reads it, and saves what is left.\n\n" +
         describe(lost.steps) +
         fmt::format(
             "\n   Nobody gets an error. The balance is {}, but after both it should be {}.\n"
             "   `unknot record --races` finds this in a test run, as it finds the deadlock.\n\n",
             lost.after.to_string(), (lost.before - lost.withdrawn).to_string());
}

std::string describe(const LoadReport& unordered, const LoadReport& ordered) {
  constexpr std::string_view layout = "   {:<22}{:>12}{:>11}{:>14}{:>14}\n";
  const auto line = [&](std::string_view name, const LoadReport& load) {
    return fmt::format(layout, name, fmt::format("{:.0f}", load.per_second()), load.deadlocks,
                       load.total_before.to_string(), load.total_after.to_string());
  };
  return fmt::format("3. {} callers make random transfers between {} accounts for {} s.\n\n",
                     demo_callers, demo_accounts, demo_duration.count()) +
         fmt::format(layout, "", "transfers/s", "deadlocks", "money before", "money after") +
         line("unordered, retried", unordered) + line("through unknot", ordered) +
         "\n   unknot locks accounts in one order, and commits waiting transfers together.\n";
}

Json to_json(const std::vector<ClassicDeadlock::Step>& steps) {
  Json all = Json::array();
  for (const auto& [session, sql, effect] : steps) {
    all.push_back({{"session", session}, {"sql", sql}, {"effect", effect}});
  }
  return all;
}

Json to_json(const LostUpdate& lost) {
  return {{"steps", to_json(lost.steps)},
          {"before", lost.before.to_string()},
          {"withdrawn", lost.withdrawn.to_string()},
          {"after", lost.after.to_string()}};
}

Json to_json(const ClassicDeadlock& deadlock) {
  return {{"steps", to_json(deadlock.steps)},
          {"victim", deadlock.victim},
          {"sqlstate", deadlock.error.sqlstate},
          {"message", deadlock.error.message},
          {"detail", deadlock.error.detail}};
}

Json to_json(const LoadReport& load) {
  return {{"transfers", load.transfers},
          {"transfers_per_second", load.per_second()},
          {"deadlocks", load.deadlocks},
          {"total_before", load.total_before.to_string()},
          {"total_after", load.total_after.to_string()}};
}

class DemoCommand : public Command {
 public:
  Usage usage() override {
    return {
        .name = "demo",
        .summary = "Provoke a deadlock and a lost update, then run a load with and without unknot",
        .example = "unknot demo"};
  }

  int run(const CommonFlags& common) override {
    Output output{common};
    const ExperimentServer server{common, {.durable = true}};
    const ScratchDatabase database{server.conninfo()};
    open_bank(database.conninfo());

    const ClassicDeadlock deadlock = provoke_deadlock(database.conninfo());
    const LostUpdate lost = provoke_lost_update(database.conninfo());
    if (!output.is_json()) {
      output.text(describe(deadlock) + describe(lost));
    }
    std::cerr << "Running the load both ways...\n";
    const LoadReport unordered = run_unordered_load(database.conninfo());
    const LoadReport ordered = run_unknot_load(database.conninfo());
    if (output.is_json()) {
      output.json({{"deadlock", to_json(deadlock)},
                   {"lost_update", to_json(lost)},
                   {"unordered", to_json(unordered)},
                   {"unknot", to_json(ordered)}});
    } else {
      output.text(describe(unordered, ordered));
    }
    const bool held = ordered.deadlocks == 0 && ordered.total_before == ordered.total_after;
    return held ? exit_done : exit_finding;
  }
};

}  // namespace

std::shared_ptr<Command> make_demo_command() {
  return std::make_shared<DemoCommand>();
}

}  // namespace unknot::tool
