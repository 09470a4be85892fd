#include <csignal>
#include <list>

#include <nlohmann/json.hpp>

#include "support/database.hpp"
#include "support/program.hpp"
#include "system/files.hpp"

namespace unknot::test {
namespace {

class LockCommand : public Database {
 protected:
  /// Runs `script` in sh, with the test's directory as $0.
  tool::ProcessOptions locked(Words flags, const std::string& script) {
    flags.insert(flags.begin(), {"lock", "-d", conninfo});
    flags.insert(flags.end(), {"--", "sh", "-c", script, directory.path()});
    return {.command = unknot_command(flags)};
  }

  Finished run(const Words& flags, const std::string& script = "echo ran") {
    return Running{locked(flags, script)}.finish();
  }

  /// Starts a holder whose command has a child in a session of its own, and returns that child.
  pid_t start_holder(const Words& flags, const std::string& prelude = "") {
    const Running& started = holder.emplace(
        locked(flags, prelude + "setsid sh -c 'echo $$; exec sleep 600' & while :; do wait; done"));
    wait_until("the command runs", [&] { return started.output().ends_with('\n'); });
    return std::stoi(started.output());
  }

  TemporaryDirectory directory;
  std::optional<Running> holder;
};

TEST_F(LockCommand, PassesOnTheCommandsOutputAndStatus) {
  const Finished finished = run({"migrate", "Звіт \"A\""}, "echo --nowait; exit 42");
  EXPECT_EQ(finished.output, "--nowait\n");
  EXPECT_EQ(finished.errors, "");
  EXPECT_EQ(finished.status, 42);
  EXPECT_EQ(run({"a"}, "kill -KILL $$").status, 128 + SIGKILL);
}

TEST_F(LockCommand, ABusyLockGivesStatusOneOrTheOneChosen) {
  const SessionLock held{pool, "job", {.mode = AdvisoryLock::shared}};
  const Finished busy = run({"--nowait", "other", "job"});
  EXPECT_EQ(busy.status, 1);
  EXPECT_EQ(busy.output, "");
  EXPECT_TRUE(contains(busy.errors, "\"job\" is held by server process"));
  EXPECT_EQ(run({"--timeout", "50ms", "--conflict-exit-code", "75", "job"}).status, 75);
  EXPECT_EQ(run({"--timeout", "0", "-E", "0", "job"}).output, "");
  EXPECT_EQ(nlohmann::json::parse(run({"-n", "--format", "json", "job"}).output)["outcome"],
            "busy");
  EXPECT_EQ(run({"--shared", "--nowait", "job"}).output, "ran\n");
}

TEST_F(LockCommand, TakesFlocksFlags) {
  const SessionLock held{pool, "job", {.mode = AdvisoryLock::shared}};
  for (const Words& flags :
       {Words{"-x", "--nonblock", "job"}, Words{"-xn", "job"}, Words{"--exclusive", "--nb", "job"},
        Words{"-e", "--wait", ".05", "job"}}) {
    const Finished busy = run(flags);
    EXPECT_EQ(busy.status, 1) << busy.errors;
  }
  EXPECT_EQ(run({"-x", "--wait", "60", "other"}).output, "ran\n");
  EXPECT_EQ(run({"-x", "-s", "other"}).status, 2);
}

TEST_F(LockCommand, WaitsWithItsStandardFilesClosed) {
  for (const std::string closing : {"2>&-", "<&- >&- 2>&-"}) {
    Connection rival = holding("SELECT pg_advisory_xact_lock(" +
                               std::to_string(AdvisoryKey{"job"}.number()) + ")");
    tool::ProcessOptions options = locked({"job"}, "exit 42");
    options.command.insert(options.command.begin(), {"sh", "-c", "exec \"$@\" " + closing, "sh"});
    Running waiter{options};
    wait_until("it waits or has ended", [&] {
      return count("pg_locks WHERE NOT granted") > 0 || waiter.process().wait_for(0ms);
    });
    rival.exec("COMMIT");
    EXPECT_EQ(waiter.finish().status, 42) << closing;
  }
}

TEST_F(LockCommand, TwentyProcessesLoseNoUpdate) {
  const std::string file = directory.write("count", "0\n");
  std::list<Running> processes;
  for (int process = 0; process < 20; ++process) {
    const Words names = process % 2 == 0 ? Words{"x", "y"} : Words{"y", "x"};
    processes.emplace_back(locked(names, R"(for turn in 1 2 3 4 5; do
        n=$(cat "$0/count"); echo $((n + 1)) > "$0/count"; done)"));
  }
  for (Running& process : processes) {
    EXPECT_EQ(process.finish().status, 0);
  }
  EXPECT_EQ(tool::read_file(file), "100\n");
}

TEST_F(LockCommand, AfterKillNineTheCommandIsDeadBeforeTheNextStarts) {
  const pid_t grandchild = start_holder({"job"});
  const std::string probe = "readlink /proc/" + std::to_string(grandchild) + "/exe; echo next";
  Running next{locked({"job"}, probe)};
  wait_for_waiters();
  EXPECT_TRUE(
      contains(next.errors(), "unknot lock: pid " + std::to_string(holder->process().pid())));

  const auto killed_at = Clock::now();
  holder->process().signal(SIGKILL);
  EXPECT_EQ(next.finish().output, "next\n");
  std::cout << "the next holder was done after " << (Clock::now() - killed_at) / 1ms << " ms\n";
}

TEST_F(LockCommand, KillingItsSecondProcessKillsTheCommandToo) {
  const pid_t grandchild = start_holder({"job"}, "echo $PPID > $0/parent; ");
  kill(std::stoi(tool::read_file(directory.path() / "parent")), SIGKILL);
  EXPECT_EQ(holder->finish().status, 128 + SIGKILL);
  EXPECT_FALSE(is_running(grandchild));
}

TEST_F(LockCommand, AKilledWaiterLeavesTheQueue) {
  const SessionLock held{pool, "job"};
  for (const int number : {SIGTERM, SIGKILL}) {
    Running waiter{locked({"job"}, "echo ran")};
    wait_for_waiters();
    waiter.process().signal(number);
    EXPECT_EQ(waiter.finish().status, 128 + number);
    wait_for_waiters(0);
  }
}

TEST_F(LockCommand, ForwardsSignalsAndHoldsOnUntilTheCommandEnds) {
  const pid_t grandchild = start_holder({"job"}, "trap 'echo usr1' USR1; trap 'exit 7' TERM; ");
  holder->process().signal(SIGUSR1);
  wait_until("the trap has run", [&] { return holder->output().ends_with("usr1\n"); });
  EXPECT_FALSE(SessionLock::try_acquire(pool, "job"));
  holder->process().signal(SIGTERM);
  EXPECT_EQ(holder->finish().status, 7);
  EXPECT_FALSE(is_running(grandchild));
}

TEST_F(LockCommand, ALostLockStopsEvenACommandThatIgnoresSigterm) {
  const pid_t grandchild = start_holder({"--kill-after", "50ms", "job"}, "trap '' TERM; ");
  admin.exec("SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory'");
  const Finished finished = holder->finish();
  EXPECT_EQ(finished.status, 3);
  EXPECT_TRUE(contains(finished.errors, "lock was lost"));
  EXPECT_FALSE(is_running(grandchild));
}

TEST_F(LockCommand, ExportsAFencingTokenOnRequest) {
  const std::string script = "echo ${UNKNOT_FENCING_TOKEN-none}";
  EXPECT_EQ(run({"a"}, script).output, "none\n");
  EXPECT_TRUE(contains(run({"--fencing-token", "a"}, script).errors, "unknot migrate"));
  migrate(pool);
  EXPECT_EQ(run({"--fencing-token", "a"}, script).output, "1\n");
  EXPECT_EQ(run({"--fencing-token", "a"}, script).output, "2\n");
}

TEST_F(LockCommand, BadUsageRunsNothing) {
  const std::string cyclic = directory.write("order", "advisory a\nadvisory b\nadvisory a\n");
  for (const Words& flags : std::vector<Words>{{},
                                               {""},
                                               {"-E", "256", "a"},
                                               {"-n", "-w", "1s", "a"},
                                               {"--order", cyclic, "a"},
                                               Words(257, "a")}) {
    const Finished finished = run(flags);
    EXPECT_EQ(finished.status, 2) << finished.errors;
    EXPECT_EQ(finished.output, "");
  }
  EXPECT_EQ(run_unknot({"lock", "-d", conninfo, "a", "true"}).status, 2);
  EXPECT_TRUE(contains(run_unknot({"lock", "-d", conninfo, "a", "--", "/nonexistent"}).errors,
                       "cannot run /nonexistent"));
}

}  // namespace
}  // namespace unknot::test
