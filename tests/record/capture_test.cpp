#include <csignal>
#include <fstream>

#include <libpq-fe.h>

#include "pg/connect.hpp"
#include "record/fixture.hpp"
#include "server/conninfo.hpp"

namespace unknot::test {
namespace {

using namespace std::string_literals;

std::size_t peak_megabytes_of(pid_t pid) {
  std::ifstream status{"/proc/" + std::to_string(pid) + "/status"};
  std::string word;
  while (status >> word && word != "VmHWM:") {
  }
  status >> word;
  return std::stoul(word) / 1'000;
}

TEST_F(Listening, ReadsBinaryKeysOfADomainOrOfNoDeclaredType) {
  admin.exec_script(R"(
    CREATE DOMAIN code AS int; CREATE TABLE bins (id code PRIMARY KEY, n int);
    INSERT INTO bins SELECT generate_series(1, 4))");
  const auto domain = admin.exec("SELECT 'code'::regtype::oid").value<Oid>();
  for (const Oid type : {domain, Oid{0}}) {
    start(conninfo);
    const pg::OwnedConnection client = pg::connect(url, {});
    for (const std::string keys : {"\1\2", "\4\3"}) {
      PQclear(PQexec(client.get(), "BEGIN"));
      for (const char key : keys) {
        const std::string bytes = "\0\0\0"s + key;
        const char* value = bytes.data();
        const int length = 4;
        const int binary = 1;
        PQclear(PQexecParams(client.get(), "UPDATE bins SET n = 1 WHERE id = $1", 1, &type, &value,
                             &length, &binary, 0));
      }
      PQclear(PQexec(client.get(), "COMMIT"));
    }
    EXPECT_EQ(stop(), 1);
    EXPECT_EQ(findings(), confirmed) << type;
  }
}

TEST_F(Listening, ReplaysWithTheSearchPathInEscapedOptions) {
  admin.exec_script(R"(CREATE SCHEMA "my shop"; SET search_path = "my shop")");
  create_accounts();
  start(conninfo);
  Connection{tool::with_settings(url, {{"options", R"(-c search_path="my\ shop")"}})}.exec_script(
      both_ways);
  stop();
  EXPECT_EQ(findings(), confirmed);
}

TEST_F(Listening, ALargeParameterCostsAFewTimesItsSize) {
  admin.exec("CREATE TABLE files (content text)");
  start(conninfo);
  Connection{url}.exec("INSERT INTO files VALUES ($1)", std::string(std::size_t{20} << 20U, 'x'));
  const std::size_t peak = peak_megabytes_of(recorder->process().pid());
  EXPECT_TRUE(sanitized || peak < 150) << peak;
  EXPECT_EQ(stop(), 0);
}

TEST_F(Listening, KeepsTheWalUntilItIsRead) {
  create_accounts();
  const std::string recycle =
      "SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal(); CHECKPOINT";
  start(conninfo);
  Connection client{url};
  client.exec_script(in_transaction(credit(1) + credit(2)));
  client.exec_script(in_transaction(credit(2) + credit(1)));
  recorder->process().signal(SIGSTOP);
  for (int segment = 0; segment < 3; ++segment) {
    admin.exec_script(recycle);
  }
  recorder->process().signal(SIGCONT);
  stop();
  EXPECT_EQ(findings(), confirmed);
  EXPECT_EQ(gaps(), none);
}

TEST_F(Record, TheCommandDoesNotOutliveAKilledRecord) {
  Running recorder{{.command = unknot_command({"record", "-d", conninfo, "--", "sh", "-c",
                                               "sleep 600 & echo $!; wait"})}};
  wait_until("the command has started", [&] { return recorder.output().ends_with('\n'); });
  const pid_t grandchild = std::stoi(recorder.output());
  // By then the one that stands guard has started too.
  const std::string children = fmt::format("/proc/{0}/task/{0}/children", recorder.process().pid());
  wait_until("it is guarded",
             [&] { return std::ranges::count(tool::read_file(children), ' ') > 1; });
  recorder.process().signal(SIGKILL);
  wait_until("the command has gone", [&] { return !is_running(grandchild); });
  EXPECT_FALSE(is_running(grandchild));
}

}  // namespace
}  // namespace unknot::test
