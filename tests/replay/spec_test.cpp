#include "sql/parse_spec.hpp"
#include "sql/write_spec.hpp"
#include "support/database.hpp"

namespace unknot::test {
namespace {

TEST(Parsing, AMalformedSpecGetsItsLineAndColumn) {
  const std::string two = "session a step a1 {} step a2 {}\nsession b step b1 {}\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "f:1:1: expected setup, teardown or session, found the end"},
      {"session é\n  step é { SELECT 1", "f:2:10: this { has no }"},
      {"session \"a\nstep", "f:1:9: this quoted name"},
      {"session a", "f:1:10: expected step"},
      {"session step", "f:1:9: expected a name"},
      {"session a step a1 { SELECT '{}' }",
       "f:1:31: expected step, session or permutation, found '"},
      {two + "step a1 {}", "f:3:6: there is already"},
      {two + "permutation", "f:3:12: expected a name"},
      {two + "permutation a1 c1", "f:3:16: there is no step named c1"},
      {two + "permutation a1(a2) a2", "f:3:16: a step cannot wait"},
      {two + "permutation a1(b1)", "f:3:16: step b1 is not in"},
      {two + "permutation a1(b1 notices) b1", "f:3:26: expected a number"},
      {two + "permutation a1(* b1", "f:3:18: expected a comma"}};
  for (const auto& [text, message] : cases) {
    const std::string& spec = text;
    EXPECT_TRUE(contains(thrown_by<UsageError>([&] { return tool::parse_spec(spec, "f"); }).what(),
                         message));
  }
}

TEST(Writing, ASpecReadsBackTheSame) {
  for (const std::string name : {"blocks", "markers"}) {
    const std::string once =
        tool::write_spec(tool::load_spec(UNKNOT_TEST_DATA "/specs/" + name + ".spec"), "a\nb");
    EXPECT_TRUE(contains(
        once, name == "blocks" ? R"("the ""first""")" : R"((*, "talk" notices 3, "talk"))"));
    EXPECT_EQ(tool::write_spec(tool::parse_spec(once, "f"), "a\nb"), once);
  }
}

TEST(Writing, BracesInSqlKeepTheirMeaning) {
  const std::string sql =
      R"(SELECT row_to_json(r)::text FROM (SELECT '{"a\\": "''"}' AS "}\""", -- }
    E'\\}\}', $x$ '}\ $x$ AS b, text'{}', U&'}\0041' AS c /* } */) AS r)";
  const tool::Spec spec{.sessions = {{.name = "a", .steps = {{"a1", {.sql = sql}}}}}};
  const std::string rewritten = tool::parse_spec(tool::write_spec(spec, ""), "f").at({}).block.sql;
  Connection connection{shared_server().conninfo()};
  EXPECT_EQ(connection.exec(rewritten).value<std::string>(),
            connection.exec(sql).value<std::string>());
}

}  // namespace
}  // namespace unknot::test
