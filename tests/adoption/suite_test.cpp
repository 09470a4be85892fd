// Suites that have their login written into their configuration.
#include "record/fixture.hpp"
#include "recording/file.hpp"

namespace unknot::test {
namespace {

class Suite : public Record {
 protected:
  /// `script` is for a shell, in which `ask` runs psql.
  static Words on_private_server(Words flags, const std::string& script) {
    flags.insert(flags.begin(), "record");
    flags.insert(flags.end(), {"--", "sh", "-c", R"(ask() { "$0" -XAtq "$@"; }; )" + script,
                               shared_server().binaries() / "psql"});
    return flags;
  }
};

TEST_F(Suite, AFailedLoginNamesTheFlagThatCuresIt) {
  const std::string logins = R"(
    ask "user=shop password=x dbname=postgres" -c 'SELECT current_user'
    ask "dbname=shop-test" -c 'SELECT current_database()'
    ask "sslmode=require" -c 'SELECT 7')";
  const Finished refused = run_unknot(on_private_server({}, logins));
  EXPECT_TRUE(contains(refused.errors, "Add --role shop."));
  EXPECT_TRUE(contains(refused.errors, "add --database 'shop-test'."));
  EXPECT_TRUE(contains(refused.errors, "Add --tls."));

  const Finished cured =
      run_unknot(on_private_server({"--role", "shop", "--database", "shop-test", "--tls"}, logins));
  EXPECT_EQ(cured.status, 0) << cured.errors;
  EXPECT_TRUE(cured.output.starts_with("shop\nshop-test\n7\n")) << cured.output;
  EXPECT_EQ(cured.errors, "");
}

TEST_F(Suite, TlsCarriesMuchBothWaysAndItsCertificateVerifies) {
  create_accounts();
  const std::string large = "SELECT length('" + std::string(3'000'000, 'x') + "');\n" +
                            "\\o /dev/null\nSELECT repeat('y', 3000000);\n";
  Words command = psql(large + both_ways);
  command.insert(command.end(), {"-At", "sslmode=verify-full"});
  EXPECT_EQ(record({"--tls"}, command).output, "3000000\n");
  EXPECT_EQ(findings(), confirmed);
}

TEST_F(Suite, TextSortsAsPeopleExpectInAChosenLocale) {
  if (!has_icu()) {
    GTEST_SKIP() << "few machines have these locales";
  }
  const std::string sort =
      R"sh(ask -c "SELECT string_agg(upper(x), '' ORDER BY x) FROM unnest('{Z,ä,b}'::text[]) x")sh";
  EXPECT_TRUE(contains(run_unknot(on_private_server({}, sort)).output, "ÄBZ\n"));
  const std::string saved = directory.path() / "recording";
  EXPECT_TRUE(contains(
      run_unknot(on_private_server({"--locale", "sv_SE.UTF-8", "--save-recording", saved}, sort))
          .output,
      "BZÄ\n"));
  EXPECT_EQ(tool::load_recording(saved).locale, "sv_SE.UTF-8");
  const Finished unknown = run_unknot(on_private_server({"--locale", "qq_QQ.UTF-8"}, sort));
  EXPECT_EQ(unknown.status, 2);
  EXPECT_TRUE(contains(unknown.errors, "cannot use the locale"));
}

TEST_F(Suite, TheUserChoosesTheVariables) {
  const Finished finished =
      record({"--unset", "DATABASE_URL", "--env", "DB_URL={url}", "--env", "SHAPE={a:{port}}",
              "--env", "PYTHONPATH=src"},
             {"sh", "-c",
              R"(test "$SHAPE" = "{a:$PGPORT}" && "$0" -XAtc 'SELECT 1' "$DB_URL" &&
                 echo "${DATABASE_URL-none} $NODE_OPTIONS ${PYTHONPATH##*/}")",
              shared_server().binaries() / "psql"},
             {{"DATABASE_URL", "postgresql:///other"}, {"NODE_OPTIONS", "--no-warnings"}});
  EXPECT_TRUE(finished.output.starts_with("1\nnone --require=")) << finished.output;
  EXPECT_TRUE(finished.output.ends_with(" --no-warnings python:src\n"));
  EXPECT_EQ(record({"--env", "DB_URL"}, {"true"}).status, 2);
  EXPECT_EQ(record({"--role", "shop"}, {"true"}).status, 2);
}

TEST_F(Suite, SilenceIsReportedWhileTheCommandRuns) {
  Running running{{.command = unknot_command({"record", "-d", conninfo, "--", "sleep", "100"})}};
  wait_until("it says so", [&] { return running.errors().find("--listen") != std::string::npos; });
  EXPECT_TRUE(contains(running.errors(), "nobody has connected"));
  running.process().signal(SIGTERM);
  running.finish();
}

TEST_F(Suite, FlagsStandInAFileAndTheCommandLineWins) {
  create_accounts();
  const auto run = [&](const std::string& config, Words flags) {
    tool::write_file(directory.path() / "unknot.toml", config);
    flags.insert(flags.begin(), {"record", "-d", conninfo});
    flags.emplace_back("--");
    std::ranges::copy(psql(both_ways), std::back_inserter(flags));
    return run_there(flags);
  };
  const std::string config =
      "\xEF\xBB\xBF# ours\r\nformat = \"dot\"\r\nFail_On = \"never\"\r\ntemplate = \"x\"\r\n\r\n"
      "[Record] # ours\r\nformat = \"json\"\r\nredact = true\r\n"
      "ignore = [ \r\n  \"app:a\", # why\r\n  \"app:b\",\r\n]\r\n[analyze]\r\nformat = "
      "\"html\"\r\n";
  const Finished from_file = run(config, {});
  EXPECT_EQ(from_file.status, 0) << from_file.errors;
  EXPECT_TRUE(contains(from_file.output, R"("key": "id = $1")"));
  EXPECT_EQ(run(config, {"--fail-on", "confirmed"}).status, 1);

  for (const char* bad : {"fail-in = 1\n", "role\n", "env = \"A=p#ss\"\n", "unset = [\"A\"\n",
                          "env = \"A=1\"\nfull = true\nenv = \"B=2\"\n", "[watch]\nonce = true\n",
                          "savepoint-depth = x\n", "format = [\"json\", \"dot\"]\n"}) {
    const Finished refused = run(bad, {});
    EXPECT_EQ(refused.status, 2) << bad;
    EXPECT_TRUE(contains(refused.errors, "unknot.toml: "));
  }
  EXPECT_TRUE(contains(run("", {"--config", "absent.toml"}).errors, "cannot read absent.toml"));
}

}  // namespace
}  // namespace unknot::test
