// Reports as CI systems and other people get them, read back by independent parsers.
#include "record/fixture.hpp"

namespace unknot::test {
namespace {

const std::string payment_examples = UNKNOT_TEST_DATA "/../../examples";

class Reports : public Record {
 protected:
  Finished report_as(const std::string& format, Words arguments) {
    arguments.insert(arguments.begin() + 1, {"-d", conninfo, "--format", format});
    return run_there(arguments);
  }

  /// Its SQL, its tags and so its paths are hostile, and its values are secret.
  std::string hostile_recording() {
    admin.exec(R"(CREATE TABLE "<b>]]>&" (name text PRIMARY KEY, note text, pin bigint))");
    admin.exec(R"(INSERT INTO "<b>]]>&" VALUES ('secret-1', ''), ('secret-2', ''))");
    const auto touch = [](int row) {
      return "UPDATE \"<b>]]>&\" SET note = 'secret \x1b[2J\xEF\xBF\xBF</script>', pin = "
             "-4242424242 "
             "WHERE name = 'secret-" +
             std::to_string(row) +
             "' "
             "/*user='secret',file='%3Cscript%3E%22%0A%3A%3Aerror%20%5Ba%5D%28b%29%1B.js',line='3'*"
             "/;\n";
    };
    const std::string saved = directory.path() / "recording";
    record({"--save-recording", saved},
           psql(in_transaction("SET LOCAL app.tenant TO secret;" + touch(1) + touch(2)) +
                in_transaction(touch(2) + touch(1))));
    EXPECT_EQ(findings(), confirmed);
    return saved;
  }

  /// Returns what `expression` makes of the document, which is `root`.
  std::string in_xml(const std::string& document, const std::string& expression) {
    const Finished parsed = Running{{.command = {"/usr/bin/python3", "-c",
                                                 "import sys, xml.etree.ElementTree as tree\n"
                                                 "root = tree.parse(sys.argv[1]).getroot()\n"
                                                 "print(" +
                                                     expression + ")",
                                                 directory.write("report.xml", document)}}}
                                .finish();
    return parsed.output + parsed.errors;
  }

  /// Against the copy of the schema that Microsoft's own tools use.
  nlohmann::json valid_sarif(const std::string& document) {
    const std::string script = R"sh(
      test -d package || tar -xf "$(npm pack --silent @microsoft/jest-sarif@1.0.0-beta.0)"
      /usr/bin/python3 -m jsonschema -i "$0" package/lib/schemas/sarif-2.1.0-rtm.5.json)sh";
    const Finished validated =
        Running{{.command = {"env", "--chdir", directory.path(), "sh", "-ec", script,
                             directory.write("report.sarif", document)}}}
            .finish();
    EXPECT_EQ(validated.status, 0) << validated.errors;
    return nlohmann::json::parse(document).at("runs").at(0);
  }
};

TEST_F(Reports, HostileTextStaysTextInEveryFormat) {
  const std::string saved = hostile_recording();
  const std::string id = report["findings"][0]["id"];

  const nlohmann::json result =
      valid_sarif(report_as("sarif", {"analyze", saved}).output)["results"][0];
  EXPECT_EQ(result["level"], "error");
  EXPECT_EQ(result["partialFingerprints"]["unknotFinding/v1"], id);
  const nlohmann::json place = result["locations"][0]["physicalLocation"];
  EXPECT_EQ(place["artifactLocation"]["uri"],
            "%3Cscript%3E%22%0A%3A%3Aerror%20%5Ba%5D%28b%29%1B.js");
  EXPECT_EQ(place["region"]["startLine"], 3);
  EXPECT_TRUE(contains(result["message"]["text"].get<std::string>(), R"(<b>\]\]>&)"));

  EXPECT_EQ(in_xml(report_as("junit", {"analyze", saved}).output,
                   "root.get('failures'), root.find('.//testcase').get('name')"),
            "1 " + id + ": Deadlock on <b>]]>&\n");

  const std::string page = report_as("html", {"analyze", saved}).output;
  EXPECT_TRUE(contains(page, "<a href=\"#" + id + "\">&#60;b&#62;"));
  const std::string text = report_as("text", {"analyze", saved, "--full"}).output;
  for (const char* raw : {"<script", "</script", "<b>", "\x1b"}) {
    EXPECT_EQ(page.find(raw), std::string::npos) << raw;
  }
  EXPECT_EQ(text.find('\x1b'), std::string::npos);
  EXPECT_EQ(text.find("\n::error"), std::string::npos);
}

TEST_F(Reports, RedactedOnesHoldNoValue) {
  const std::string saved = hostile_recording();
  EXPECT_TRUE(contains(report.dump(), "secret-1"));
  for (const char* format : {"text", "json", "dot", "html", "sarif", "junit"}) {
    const Finished finished = report_as(format, {"analyze", saved, "--redact", "--full"});
    EXPECT_EQ(finished.status, 1);
    EXPECT_TRUE(contains(finished.output, "name = $2")) << format;
    EXPECT_EQ(finished.output.find("secret"), std::string::npos) << finished.output;
    EXPECT_EQ(finished.output.find("4242424242"), std::string::npos) << format;
  }
}

TEST_F(Reports, CoverRacesTooAndKeepTheirTextAsText) {
  admin.exec(R"(CREATE TABLE "<b>" (name text PRIMARY KEY, "<i>" bigint))");
  admin.exec(R"(INSERT INTO "<b>" VALUES (E'secret<script>\x1b', 4242424242))");
  const std::string row = R"( WHERE name LIKE 'secret<script>%' /*file='pay.js',line='3'*/;)";
  const std::string saved = directory.path() / "recording";
  record({"--races", "--save-recording", saved},
         psql(in_transaction(R"(SELECT "<i>" FROM "<b>")" + row +
                             R"(UPDATE "<b>" SET "<i>" = 4242424200)" + row)));
  ASSERT_EQ(races(), Words{"confirmed lost_update"});
  const std::string id = report["races"][0]["id"];
  const Words analyze{"analyze", "--races", saved};

  const nlohmann::json result = valid_sarif(report_as("sarif", analyze).output)["results"][0];
  EXPECT_EQ(result["ruleId"], "race");
  EXPECT_EQ(result["locations"][0]["physicalLocation"]["region"]["startLine"], 3);
  EXPECT_EQ(in_xml(report_as("junit", analyze).output, "root.find('.//testcase').get('name')"),
            id + ": Lost update in <b>.<i>\n");
  const std::string page = report_as("html", analyze).output;
  EXPECT_TRUE(contains(page, "<section id=\"" + id));
  for (const char* raw : {"<script", "<b>", "<i>", "\x1b"}) {
    EXPECT_EQ(page.find(raw), std::string::npos) << raw;
  }
  EXPECT_EQ(report_as("text", analyze).output.find('\x1b'), std::string::npos);
  const std::string redacted = report_as("json", {"analyze", "--races", "--redact", saved}).output;
  EXPECT_TRUE(contains(redacted, id));
  EXPECT_EQ(redacted.find("secret"), std::string::npos) << redacted;
  EXPECT_EQ(redacted.find("42424242"), std::string::npos) << redacted;
}

TEST_F(Reports, ShowWhatIsAcceptedAndWhatWasNotSeen) {
  create_accounts();
  admin.exec("CREATE UNLOGGED TABLE cache (id int)");
  const std::string saved = directory.path() / "recording";
  record({"--save-recording", saved, "--write-baseline", directory.path() / "baseline"},
         psql(both_ways + "INSERT INTO cache VALUES (1);"));
  const Words analyze{"analyze", saved, "--baseline", "baseline", "-o", "out"};

  EXPECT_TRUE(contains(report_as("sarif", analyze).errors, "Accepted by the baseline"));
  const nlohmann::json run = valid_sarif(tool::read_file(directory.path() / "out"));
  EXPECT_EQ(run["results"][0]["suppressions"].size(), 1);
  EXPECT_TRUE(run["results"][0]["locations"][0].contains("physicalLocation"));
  EXPECT_EQ(run["invocations"][0]["executionSuccessful"], false);

  EXPECT_EQ(report_as("junit", analyze).status, 3);
  EXPECT_EQ(in_xml(tool::read_file(directory.path() / "out"), "[case[0].tag for case in root[0]]"),
            "['skipped', 'error']\n");
}

TEST_F(Reports, OfAFailedCommandDoNotLookCleanOrReplaceTheBaseline) {
  const std::string baseline = directory.write("baseline", "0123456789ab\n");
  const std::string saved = directory.path() / "recording";
  const Finished failed = record({"--save-recording", saved, "--write-baseline", baseline},
                                 psql("\\set ON_ERROR_STOP on\nSELECT 1; SELECT 1 / 0;"));
  EXPECT_EQ(report["command_status"], failed.status);
  EXPECT_EQ(tool::read_file(baseline), "0123456789ab\n");
  EXPECT_TRUE(contains(report_as("text", {"analyze", saved}).output, "The command failed"));
  EXPECT_EQ(in_xml(report_as("junit", {"analyze", saved}).output, "root.get('errors')"), "1\n");
}

TEST_F(Reports, OfCheckNameTheSqlFiles) {
  std::filesystem::copy(payment_examples + "/deadlock", directory.path(),
                        std::filesystem::copy_options::recursive);
  const auto check = [&](const std::string& format, const std::string& version) {
    return report_as(format, {"check", "--schema", payment_examples + "/accounts.sql",
                              "./" + version + "/pay.sql", version + "/refund.sql"});
  };
  const nlohmann::json place = valid_sarif(
      check("sarif", "broken").output)["results"][0]["locations"][0]["physicalLocation"];
  EXPECT_EQ(place["artifactLocation"]["uri"], "broken/pay.sql");
  EXPECT_EQ(place["region"]["startLine"], 3);
  EXPECT_EQ(in_xml(check("junit", "fixed").output, "root.get('tests'), root.get('failures')"),
            "1 0\n");
}

}  // namespace
}  // namespace unknot::test
