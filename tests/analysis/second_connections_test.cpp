#include "stall/second_connections.hpp"

#include "analysis/by_hand.hpp"

namespace unknot::test {
namespace {

class SecondConnections : public ByHand {
 protected:
  /// A transaction on lines 3 to 6 of a function, and in its gap a query from this line of it.
  std::size_t found_with_a_query_at(std::size_t line) {
    const auto at = [&](const std::string& text, std::size_t number, std::int64_t time) {
      tool::Statement statement = sql(text);
      statement.site = std::make_shared<tool::CallSite>(tool::CallSite{
          {std::make_shared<tool::CodeLine>(tool::CodeLine{"pay.js", number, "pay"})}});
      statement.started = time;
      statement.ended = time + 1;
      return statement;
    };
    recording.sessions.resize(2);
    recording.transactions = {
        {.session = 1, .statements = {at("SELECT * FROM notes", line, 30)}, .commits = true},
        {.statements = {at("BEGIN", 3, 10), at("UPDATE accounts SET n = 1 WHERE id = 1", 4, 20),
                        at("COMMIT", 6, 40)},
         .commits = true}};
    return tool::find_second_connections(workload()).size();
  }
};

TEST_F(SecondConnections, OnlyALineInsideTheTransactionIsItsOwn) {
  EXPECT_EQ(found_with_a_query_at(5), 1);
  EXPECT_EQ(found_with_a_query_at(2), 0);
  EXPECT_EQ(found_with_a_query_at(7), 0);
}

}  // namespace
}  // namespace unknot::test
