#include "analysis/follower.hpp"

#include "analysis/by_hand.hpp"

namespace unknot::test {
namespace {

using Type = tool::Column::Type;
using Values = std::vector<tool::Value>;

/// Replays of one unit, on carts (id, paid, total) and lines (id, cart_id).
class Following : public ByHand {
 protected:
  static tool::Answer answer(const std::string& column, const Values& values) {
    tool::Answer made{.tag = "SELECT " + std::to_string(values.size()),
                      .columns = std::make_shared<std::vector<tool::AnswerColumn>>(
                          1, tool::AnswerColumn{column})};
    for (const tool::Value& value : values) {
      tool::pack_cell(value, made.cells);
    }
    return made;
  }

  void recorded(const std::string& first, tool::Answer its_answer, const Steps& rest) {
    Steps steps{sql(first)};
    steps[0].answer = std::move(its_answer);
    steps.insert(steps.end(), rest.begin(), rest.end());
    transaction(steps);
  }

  tool::Follower follower(const tool::Binding& binding = {}) {
    const tool::Workload& all = workload();
    profile_ = {.unit = &all.units.front()};
    for (const tool::Statement* step : profile_.unit->steps) {
      const Values values = tool::values_of(*step, tool::literals_in(*step->sql));
      profile_.steps.push_back(
          {step, tool::constants_of(*step->form, values, catalog_, {"public"}), step->answer});
    }
    return {profile_, binding, all, states_};
  }

  tool::ReplayedAnswer from_carts(const std::string& column, const Values& values) {
    const tool::Relation& carts = *catalog_.by_name("carts");
    return {answer(column, values), "", {&carts.columns.at(carts.place_of(column).value())}};
  }

 private:
  static tool::Relation table(std::uint32_t oid, const std::string& name,
                              std::vector<tool::Column> columns) {
    return {.oid = oid,
            .name = name,
            .bare_name = name,
            .schema = "public",
            .table = oid,
            .root = oid,
            .unique_indexes = {{.columns = {"id"}, .column_numbers = {1}}},
            .columns = std::move(columns)};
  }

  tool::Catalog catalog_{{{1, table(1, "carts",
                                    {{1, "id", "id", Type::integer},
                                     {2, "paid", "paid", Type::boolean},
                                     {3, "total", "total", Type::number}})},
                          {2, table(2, "lines",
                                    {{1, "id", "id", Type::integer},
                                     {.number = 2,
                                      .name = "cart_id",
                                      .type = Type::integer,
                                      .parent = tool::Column::Parent{1, 1}}})}}};
  tool::StateColumns states_{{}};
  tool::Profile profile_;
};

const std::string pay = "UPDATE carts SET total = 1 WHERE id = 1";

TEST_F(Following, AStateOrACountSteersAndAnAmountDoesNot) {
  recorded("SELECT paid FROM carts", answer("paid", {"f"}), {sql(pay)});
  EXPECT_FALSE(follower().compare(0, from_carts("paid", {"f"})));
  EXPECT_EQ(follower().compare(0, from_carts("paid", {"t"})).value().column, "paid");
  EXPECT_EQ(follower().compare(0, from_carts("paid", {})).value().kind,
            tool::Difference::Kind::row_count);

  recording.transactions.clear();
  recorded("SELECT total FROM carts", answer("total", {"5"}), {sql(pay)});
  EXPECT_FALSE(follower().compare(0, from_carts("total", {"6"})));
  EXPECT_TRUE(follower().compare(0, from_carts("total", {std::nullopt})));
}

TEST_F(Following, AValueThatAnotherRunGotPastDoesNotSteer) {
  recorded("SELECT paid FROM carts", answer("paid", {"f"}), {sql(pay)});
  recorded("SELECT paid FROM carts", answer("paid", {"t"}), {sql(pay)});
  EXPECT_FALSE(follower().compare(0, from_carts("paid", {"t"})));
}

TEST_F(Following, AKeyMovesInItsDomainAndNowhereElse) {
  recorded("INSERT INTO carts DEFAULT VALUES RETURNING id", answer("id", {"1"}),
           {sql("UPDATE lines SET cart_id = 1 WHERE id = 1"), sql(pay)});
  tool::Follower replay = follower();
  EXPECT_FALSE(replay.compare(0, from_carts("id", {"8"})));
  EXPECT_EQ(replay.values_for(1), (Values{"8", "1"}));
  EXPECT_EQ(replay.values_for(2), (Values{"1", "8"}));
}

TEST_F(Following, ADrawnNumberIsOnlyTheKeyThatItIsStoredAs) {
  recorded("SELECT nextval('lines_id')", answer("nextval", {"5"}),
           {sql("INSERT INTO lines (id, cart_id) VALUES (5, 5)"),
            sql("INSERT INTO carts (id) VALUES (5)")});
  tool::Follower replay = follower();
  EXPECT_FALSE(replay.compare(0, {answer("nextval", {"9"}), "", {nullptr}}));
  EXPECT_EQ(replay.values_for(1), (Values{"9", "5"}));
  EXPECT_EQ(replay.values_for(2), (Values{"5"}));
}

}  // namespace
}  // namespace unknot::test
