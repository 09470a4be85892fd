#include "race/requests.hpp"

#include "analysis/by_hand.hpp"

namespace unknot::test {
namespace {

class Requests : public ByHand {
 protected:
  struct Frame {
    const char* file;
    std::size_t line;
    const char* function;
  };

  /// A statement that commits by itself. Its innermost frame comes first.
  void send(const std::string& text, const std::vector<Frame>& frames, std::size_t session = 0) {
    auto site = std::make_shared<tool::CallSite>();
    for (const auto& [file, line, function] : frames) {
      site->stack.push_back(std::make_shared<tool::CodeLine>(tool::CodeLine{file, line, function}));
    }
    tool::Statement statement = sql(text);
    statement.site = site;
    recording.sessions.resize(std::max(recording.sessions.size(), session + 1));
    recording.transactions.push_back(
        {.session = session, .statements = {statement}, .commits = true});
  }

  /// The number of units in each.
  std::vector<std::size_t> sizes() {
    std::vector<std::size_t> all;
    for (const tool::Request& request : tool::requests_in(workload())) {
      all.push_back(request.units.size());
    }
    return all;
  }

  const std::string read = "SELECT n FROM accounts WHERE id = 1";
  const std::string write = "UPDATE accounts SET n = 2 WHERE id = 1";
};

TEST_F(Requests, OneCallIsOneRequestOnAnyConnection) {
  send(read, {{"pay.js", 4, "pay"}, {"pay.test.js", 10, "test"}});
  send(write, {{"pay.js", 5, "pay"}, {"pay.test.js", 10, "test"}}, 1);
  EXPECT_EQ(sizes(), std::vector<std::size_t>{2});
}

TEST_F(Requests, TwoCallsOfATestAreTwoRequests) {
  send(read, {{"pay.js", 4, "show"}, {"pay.test.js", 10, "test"}});
  send(write, {{"pay.js", 9, "set"}, {"pay.test.js", 11, "test"}});
  EXPECT_EQ(sizes(), std::vector<std::size_t>{1});
}

TEST_F(Requests, EachRoundOfALoopIsOne) {
  for (int round = 0; round < 2; ++round) {
    send(read, {{"pay.js", 4, "pay"}, {"job.js", 10, "run"}});
    send(write, {{"pay.js", 5, "pay"}, {"job.js", 10, "run"}});
  }
  EXPECT_EQ(sizes(), (std::vector<std::size_t>{2, 2}));
}

TEST_F(Requests, AnotherConnectionsWorkMayComeInBetween) {
  send(read, {{"pay.js", 4, "pay"}, {"pay.test.js", 10, "test"}});
  send("DELETE FROM notes WHERE id = 3", {{"notes.js", 2, "drop"}, {"notes.test.js", 7, "test"}},
       1);
  send(write, {{"pay.js", 5, "pay"}, {"pay.test.js", 10, "test"}});
  EXPECT_EQ(sizes(), (std::vector<std::size_t>{2, 1}));
}

TEST_F(Requests, WhatRunsBetweenTheTablesBeforeTheFirstTestIsInstallation) {
  send("CREATE TABLE modules (name text)", {});
  send("UPDATE modules SET name = 'x'", {});
  send("CREATE TABLE orders (id int)", {});
  send(write, {});
  send(write, {});
  recording.transactions.back().statements.front().site =
      std::make_shared<tool::CallSite>(tool::CallSite{.test = "pays"});
  const tool::Workload& all = workload();
  EXPECT_EQ(all.units.at(1).role, tool::Role::set_up);
  EXPECT_EQ(all.units.at(3).role, tool::Role::application);
}

}  // namespace
}  // namespace unknot::test
