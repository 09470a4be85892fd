#include "support/database.hpp"
#include "support/proxy.hpp"

namespace unknot::test {
namespace {

using Connections = Database;

TEST_F(Connections, AnErrorCarriesTheServersFieldsAndTheCallersLine) {
  admin.exec_script(R"(
    CREATE FUNCTION refuse() RETURNS void LANGUAGE plpgsql AS $$ BEGIN
      RAISE 'no' USING ERRCODE = '23514', DETAIL = 'why', HINT = 'how', CONSTRAINT = 'rule';
    END $$)");
  const auto line = std::source_location::current().line() + 1;
  const auto error = thrown_by<Error>([&] { admin.exec("SELECT refuse()"); });
  EXPECT_EQ(error.message(), "no");
  EXPECT_EQ(error.sqlstate(), "23514");
  EXPECT_EQ(error.detail(), "why");
  EXPECT_EQ(error.hint(), "how");
  EXPECT_EQ(error.constraint(), "rule");
  EXPECT_TRUE(contains(error.context(), "refuse()"));
  EXPECT_TRUE(contains(error.what(), "connection_test.cpp:" + std::to_string(line)));
}

TEST_F(Connections, ABatchIsOneRoundTrip) {
  Proxy proxy{shared_server()};
  Connection connection{proxy.conninfo(conninfo)};
  proxy.take_requests();
  const auto results = connection.exec(Batch{}.add("SELECT $1", 1).add("SELECT $1", "two"));
  EXPECT_EQ(results.at(0).value<int>(), 1);
  EXPECT_EQ(results.at(1).value<std::string>(), "two");
  EXPECT_EQ(proxy.take_requests().size(), 1);
}

TEST_F(Connections, AFailedBatchLeavesNothingAndNamesTheStatement) {
  create_accounts();
  Batch batch;
  batch.add("UPDATE accounts SET balance = 1");
  const auto line = std::source_location::current().line() + 1;
  batch.add("SELECT 1 / 0");
  batch.add("UPDATE accounts SET balance = 2");
  EXPECT_EQ(thrown_by<Error>([&] { admin.exec(batch); }).where().line(), line);
  EXPECT_EQ(balance(1), 100);
}

TEST_F(Connections, ADeferredCheckFailsABatchAfterItsLastResult) {
  admin.exec("CREATE TABLE late (id int UNIQUE DEFERRABLE INITIALLY DEFERRED)");
  const auto error = thrown_by<Error>([&] { admin.exec("INSERT INTO late VALUES (1), (1)"); });
  EXPECT_EQ(error.sqlstate(), "23505");
  EXPECT_EQ(count("late"), 0);
}

TEST_F(Connections, ABatchLargerThanTheSocketsBuffersDoesNotStall) {
  const std::string payload(100'000, 'x');
  Batch batch;
  for (int sent = 0; sent < 200; ++sent) {
    batch.add("SELECT $1", payload);
  }
  EXPECT_EQ(admin.exec(batch).back().value<std::string>(), payload);
}

TEST_F(Connections, ABatchHasALimit) {
  Batch batch;
  while (batch.size() < Batch::max_size) {
    batch.add("");
  }
  EXPECT_THROW(batch.add(""), UsageError);
}

TEST_F(Connections, ExecTakesOneStatementAndNoCopy) {
  EXPECT_EQ(thrown_by<Error>([&] { admin.exec("SELECT 1; SELECT 2"); }).sqlstate(), "42601");
  EXPECT_THROW(admin.exec("COPY (SELECT 1) TO STDOUT"), UsageError);
  EXPECT_THROW(admin.exec("SELECT 1"), ConnectionLost);
}

TEST_F(Connections, NoticesAreNotPrinted) {
  testing::internal::CaptureStderr();
  admin.exec("DROP TABLE IF EXISTS absent");
  EXPECT_EQ(testing::internal::GetCapturedStderr(), "");
}

TEST(ConnectionStrings, AMistypedUriIsNotTakenForADatabaseName) {
  for (const char* conninfo : {"postgresql:/app:s3cret@db/shop", "app:s3cret@db/shop",
                               "postgresql://app:a@b/s3cret@db/shop"}) {
    EXPECT_THROW(Pool{conninfo}, UsageError);
  }
  EXPECT_NO_THROW(Pool{"postgresql://app:a%40b@db/shop%401"});
}

TEST(ConnectionStrings, NeverShowThePassword) {
  for (const char* conninfo :
       {"postgresql://user:s3cret%zz@%2Fnonexistent/db", "postgress://user:s3cret@%2Fnonexistent",
        "postgresql://user:a@s3cret@%2Fnonexistent/db", "postgresql://user:s3cret/b@%2Fnonexistent",
        "host=/nonexistent password=a s3cret", "host=/nonexistent password=s3cret"}) {
    EXPECT_FALSE(contains(thrown_by<Error>([&] { Connection{conninfo}; }).what(), "s3cret"));
  }
}

}  // namespace
}  // namespace unknot::test
