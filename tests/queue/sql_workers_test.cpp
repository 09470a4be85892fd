#include "queue/fixture.hpp"

namespace unknot::test {
namespace {

class SqlWorkers : public Queue {
 protected:
  /// As the first arguments of the functions that end a job. Empty if there is none.
  std::string claim() {
    return ask("coalesce(min(id || ', ' || claim), '') FROM unknot.claim(queue => 'q')");
  }

  bool call(const std::string& function, const std::string& held, const std::string& more = "") {
    return ask<bool>("unknot." + function + '(' + held + more + ')');
  }

  void end_leases() {
    admin.exec("UPDATE unknot.jobs SET lease_ends_at = now() WHERE state = 'running'");
  }
};

TEST_F(SqlWorkers, EnqueueTakesJsonJsonbAndLiterals) {
  for (const std::string more : {"", ", limit_key => 'k'", ", priority => 1"}) {
    for (const std::string payload : {"", ", '[1,2]'", ", '[1,2]'::json", ", '[1,2]'::jsonb"}) {
      for (const std::string queue : {"'q'", "'q'::text", "'q'::varchar"}) {
        admin.exec(
            std::string{"SELECT unknot.enqueue("}.append(queue).append(payload).append(more) + ')');
      }
    }
  }
  EXPECT_EQ(jobs("payload::text = '[1,2]'"), 18);
  EXPECT_EQ(jobs("payload::text = '[1, 2]'"), 9);
  // Drivers that encode a parameter by the type that the server infers rely on this.
  admin.exec_script("PREPARE added AS SELECT unknot.enqueue($1, $2)");
  EXPECT_EQ(ask("parameter_types::text FROM pg_prepared_statements"), "{text,json}");
}

TEST_F(SqlWorkers, AStaleClaimChangesNothing) {
  add({.payload = R"("a\u0000")"});
  const std::string stale = claim();
  EXPECT_TRUE(call("renew", stale));
  EXPECT_EQ(claim(), "");
  end_leases();
  const std::string fresh = claim();
  EXPECT_FALSE(call("complete", stale));
  EXPECT_FALSE(call("fail_job", stale));
  EXPECT_FALSE(call("renew", stale));
  EXPECT_FALSE(call("snooze", stale, ", '1 s'"));
  EXPECT_TRUE(call("complete", fresh, ", 'sent'"));
  EXPECT_FALSE(call("complete", fresh));
  const auto listed = committed([](Transaction& tx) { return list_jobs(tx); });
  EXPECT_EQ(listed.at(0).payload, R"("a\u0000")");
  EXPECT_EQ(listed.at(0).result, "sent");
}

TEST_F(SqlWorkers, FailSnoozeAndKeepTheOrderOfAKey) {
  add({.ordering_key = "k", .max_attempts = 2});
  add({.ordering_key = "k", .time_limit = 1h});
  add({.ordering_key = "k"});
  EXPECT_TRUE(call("snooze", claim(), ", '0'"));
  EXPECT_TRUE(call("fail_job", claim(), ", 'first', retry_in => '0'"));
  const std::string last_try = claim();
  EXPECT_EQ(claim(), "");
  EXPECT_TRUE(call("fail_job", last_try, ", 'second'"));
  EXPECT_EQ(jobs("id = 1 AND state = 'dead' AND attempts = 2 AND last_error = 'second'"), 1);

  const std::string slow = claim();
  admin.exec("UPDATE unknot.jobs SET started_at = now() - interval '2 h' WHERE id = 2");
  EXPECT_FALSE(call("complete", slow));
  EXPECT_EQ(jobs("id = 2 AND state = 'scheduled' AND last_error LIKE '%time limit'"), 1);
  EXPECT_EQ(jobs("id = 3 AND state = 'blocked'"), 1);
}

TEST_F(SqlWorkers, GiveAJobTheSameKeyAsACppWorker) {
  add();
  const auto key = ask("key FROM unknot.claim('q')");
  end_leases();
  drain([&](Job& job) { job.set_result(job.key()); });
  EXPECT_EQ(ask("result FROM unknot.jobs"), key);
}

TEST_F(SqlWorkers, ReadNoMoreRowsWhenALongLineWaits) {
  admin.exec_script(R"(
    SELECT unknot.enqueue('q', run_at => now() + '1 day', dedup_key => n::text),
           unknot.enqueue('q', ordering_key => 'k') FROM generate_series(1, 3000) AS n;
    UPDATE unknot.jobs SET state = 'dead', finished_at = now() WHERE id % 6 = 1;
    ANALYZE)");
  for (const char* limit : {"NULL", "5"}) {
    admin.exec(std::string{"SELECT unknot.set_limit('q', "} + limit + ')');
    ASSERT_TRUE(call("complete", claim()));
    admin.exec("BEGIN");
    const std::string rows_read =
        "sum(seq_tup_read + idx_tup_fetch)::int FROM pg_stat_xact_user_tables";
    const int before = ask<int>(rows_read);
    ASSERT_TRUE(call("complete", claim()));
    admin.exec("SELECT unknot.enqueue('q', dedup_key => '2')");
    EXPECT_LT(ask<int>(rows_read) - before, 50) << limit;
    admin.exec("COMMIT");
  }
}

}  // namespace
}  // namespace unknot::test
