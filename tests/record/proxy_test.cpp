#include <csignal>

#include <fmt/core.h>
#include <libpq-fe.h>

#include "pg/connect.hpp"
#include "record/fixture.hpp"
#include "server/conninfo.hpp"
#include "system/sockets.hpp"

namespace unknot::test {
namespace {

using namespace std::string_literals;

std::string message(char type, const std::string& body) {
  const std::size_t length = body.size() + 4;
  return std::string{type, '\0', '\0', static_cast<char>(length >> 8U), static_cast<char>(length)} +
         body;
}

TEST_F(Listening, ClientsBlockCancelAndNotifyAsWithoutIt) {
  create_accounts();
  const int databases = count("pg_database");
  start(conninfo);
  Connection holder{url};
  holder.exec_script("BEGIN;" + credit(1));
  Pool proxied{url};
  EXPECT_THROW(transact(proxied, {.deadline = 300ms}, [](Transaction& tx) { tx.exec(credit(1)); }),
               DeadlineExceeded);
  wait_until("the cancel has arrived", [&] { return count("pg_locks WHERE NOT granted") == 0; });
  auto waiter = in_background([&] { return Connection{url}.exec(credit(1)).affected_rows(); });
  wait_for_waiters();
  holder.exec("COMMIT");
  EXPECT_EQ(waiter.get(), 1);

  const pg::OwnedConnection listener = pg::connect(url, {});
  PQclear(PQexec(listener.get(), "LISTEN news"));
  admin.exec("NOTIFY news");
  wait_until("the notification has arrived", [&] {
    PQconsumeInput(listener.get());
    return std::unique_ptr<PGnotify, decltype(&PQfreemem)>{PQnotifies(listener.get()),
                                                           &PQfreemem} != nullptr;
  });

  Batch pipeline;
  for (int index = 0; index < 100; ++index) {
    pipeline.add("SELECT $1::text", std::string(100'000, 'x'));
  }
  EXPECT_EQ(holder.exec(pipeline).back().value<std::string>().size(), 100'000);
  EXPECT_EQ(stop(), 0);
  EXPECT_EQ(count("pg_database"), databases);
  EXPECT_EQ(count("pg_extension WHERE extname <> 'plpgsql'"), 0);
}

TEST_F(Listening, ABadMessageEndsOnlyItsConnection) {
  start(conninfo);
  const pg::OwnedConnection victim = pg::connect(url, {});
  Connection bystander{url};
  for (const std::string& bytes : {"Q\xFF\xFF\xFF\xFF"s, "Q\0\0\0\1"s, message('B', "no end")}) {
    const pg::OwnedConnection client = pg::connect(url, {});
    const tool::FileDescriptor socket{dup(PQsocket(client.get()))};
    tool::send_all(socket, bytes);
    wait_until("it is closed", [&] { return PQconsumeInput(client.get()) == 0; });
  }
  const tool::FileDescriptor browser =
      tool::connect_to(tool::SocketAddress::of_peer(PQsocket(victim.get())));
  tool::send_all(browser, "GET ");
  EXPECT_TRUE(contains(browser.read_all(), "not PostgreSQL's protocol"));
  EXPECT_EQ(bystander.exec("SELECT 1").value<int>(), 1);
  EXPECT_EQ(stop(), 3);
  EXPECT_TRUE(contains(report["gaps"].dump(), "limit is 256 MiB"));
}

TEST_F(Listening, PassesPasswordsAndScramAndPrintsNeither) {
  const tool::PrivateServer guarded;
  Connection owner{guarded.conninfo()};
  owner.exec_script(
      "CREATE ROLE scram SUPERUSER LOGIN PASSWORD 'p@ss'; CREATE ROLE plain LOGIN PASSWORD 'word'");
  tool::write_file(guarded.directory() / "data/pg_hba.conf",
                   "local all scram scram-sha-256\nlocal all plain password\n");
  owner.exec("SELECT pg_reload_conf()");
  const std::string login =
      tool::with_settings(guarded.conninfo(), {{"user", "scram"}, {"password", "p@ss"}});
  wait_until("the new rules apply", [&] {
    return PQstatus(pg::OwnedConnection{PQconnectdb(login.c_str()), &PQfinish}.get()) ==
           CONNECTION_OK;
  });
  const Finished by_url =
      run_unknot({"record", "-d", login, "--", "sh", "-c", R"("$0" -Xc 'SELECT 1' "$DATABASE_URL")",
                  guarded.binaries() / "psql"});
  EXPECT_EQ(by_url.status, 0) << by_url.errors;

  start(login);
  EXPECT_EQ(url.find("ss"), std::string::npos);
  EXPECT_EQ(Connection{tool::with_settings(url, {{"user", "plain"}, {"password", "word"}})}
                .exec("SELECT 1")
                .size(),
            1);
  EXPECT_THROW(Connection{tool::with_settings(url, {{"password", "wrong"}})}, ConnectionFailed);
  EXPECT_EQ(stop(), 0);
}

TEST_F(Record, HandsPrismasOwnParametersOnToTheCommand) {
  const std::string url =
      fmt::format("postgresql://postgres@/{}?host={}&schema=shop&connection_limit=1",
                  database.name(), shared_server().directory().string());
  const Finished finished =
      run_unknot({"record", "-d", url, "--", "sh", "-c", "echo $DATABASE_URL"});
  EXPECT_TRUE(contains(finished.output, database.name() + "?connection_limit=1&schema=shop\n"));
}

TEST_F(Record, ReplaysRowsThatCameByCopy) {
  create_accounts();
  const std::string script =
      "COPY accounts FROM stdin;\n8\t1\n9\t1\n\\.\nCOPY accounts TO stdout;\n" +
      in_transaction(credit(8) + credit(9)) + in_transaction(credit(9) + credit(8));
  EXPECT_TRUE(contains(record({}, psql(script)).output, "9\t1.00"));
  EXPECT_EQ(findings(), confirmed);
}

}  // namespace
}  // namespace unknot::test
