#include <random>

#include <gtest/gtest.h>

#include "capture/assembler.hpp"
#include "capture/conversation.hpp"
#include "capture/session_start.hpp"
#include "capture/statements.hpp"
#include "readers/mutation.hpp"
#include "recording/values.hpp"

namespace unknot::test {
namespace {

using namespace std::string_literals;

std::string frame(char type, const std::string& body = "") {
  const std::size_t length = body.size() + 4;
  return std::string{type, '\0', '\0', static_cast<char>(length >> 8U), static_cast<char>(length)} +
         body;
}

std::string query(const std::string& sql) {
  return frame('Q', sql + '\0');
}

std::string done(const std::string& tag) {
  return frame('C', tag + '\0');
}

/// Parse, Bind and Execute, with no parameters.
std::string extended(const std::string& sql) {
  return frame('P', '\0' + sql + "\0\0\0"s) + frame('B', std::string(8, '\0')) +
         frame('E', std::string(5, '\0'));
}

const std::string ready = frame('Z', "I");
const std::string failure = frame('E', "C22P02\0\0"s);

/// The bytes arrive one at a time, and all the client's come first.
std::vector<tool::Statement> statements_in(const std::string& client, const std::string& server) {
  tool::Conversation conversation;
  tool::SharedForms forms;
  tool::Notes notes;
  tool::StatementReader reader{forms, notes};
  for (const char byte : client) {
    conversation.from_client({&byte, 1});
  }
  std::vector<tool::Statement> statements;
  for (const char byte : ready + server) {
    for (tool::Exchange& exchange : conversation.from_server({&byte, 1})) {
      std::ranges::move(reader.statements_of(1, exchange), std::back_inserter(statements));
    }
  }
  return statements;
}

const std::string from_client =
    frame('P', "s\0SELECT $1\0\0\0"s) + frame('D', "Ss\0"s) + frame('S') +
    frame('B', "\0s\0\0\1\0\1\0\1\0\0\0\4\0\0\0\7\0\0"s) + frame('E', "\0\0\0\0\0"s) + frame('S') +
    query("BEGIN; SAVEPOINT a; COPY t FROM stdin; COMMIT") + frame('d', "1\n");
const std::string from_server =
    frame('1') + frame('t', "\0\1\0\0\0\x17"s) + frame('T', "\0\1n\0"s + std::string(18, '\0')) +
    ready + frame('2') + frame('D', "\0\1\0\0\0\1x"s) + done("SELECT 1") + ready + done("BEGIN") +
    done("SAVEPOINT") + frame('G') + failure + frame('Z', "E");

TEST(Wire, KeepsParametersAnswersAndErrors) {
  const auto statements = statements_in(from_client, from_server);
  ASSERT_EQ(statements.size(), 4);
  EXPECT_EQ(tool::sql_with_values(statements[0]), "SELECT '7'");
  EXPECT_EQ(tool::rows_of(statements[0].answer), (std::vector<tool::AnswerRow>{{"x"}}));
  EXPECT_EQ(statements[3].copy_data, "1\n");
  EXPECT_EQ(statements[3].answer.sqlstate, "22P02");
}

TEST(Wire, KeepsItsPlaceAfterCopyDataSentEarly) {
  const auto statements = statements_in(
      extended("COPY t FROM stdin") + frame('S') + frame('d', "1\n") + frame('d', "2\n") +
          frame('c') + frame('S') + query("SELECT 3"),
      frame('1') + frame('2') + frame('G') + done("COPY 2") + ready + done("SELECT 1") + ready);
  ASSERT_EQ(statements.size(), 2);
  EXPECT_EQ(statements[0].copy_data, "1\n2\n");
  EXPECT_EQ(*statements[1].sql, "SELECT 3");
  EXPECT_EQ(statements[1].answer.tag, "SELECT 1");
}

TEST(Wire, AQueryBetweenAnErrorAndItsSyncNeverRan) {
  const auto statements = statements_in(
      extended("SELECT 1 / 0") + query("DELETE FROM t") + frame('S') + query("SELECT 2"),
      frame('1') + frame('2') + failure + ready + done("SELECT 1") + ready);
  ASSERT_EQ(statements.size(), 2);
  EXPECT_EQ(statements[0].answer.sqlstate, "22P02");
  EXPECT_EQ(*statements[1].sql, "SELECT 2");
}

TEST(Wire, APreparedNameMeansItsLatestStatement) {
  const auto statements =
      statements_in(query("PREPARE p AS DELETE FROM a WHERE id = $1; EXECUTE p(1); DEALLOCATE p; "
                          "PREPARE p AS DELETE FROM b WHERE id = $1; EXECUTE p(2)"),
                    done("PREPARE") + done("DELETE 1") + done("DEALLOCATE") + done("PREPARE") +
                        done("DELETE 1") + ready);
  ASSERT_EQ(statements.size(), 2);
  EXPECT_TRUE(statements[0].form->names("a"));
  EXPECT_TRUE(statements[1].form->names("b"));
}

TEST(Wire, StartUpOptionsHaveEscapes) {
  EXPECT_EQ(tool::settings_in_options(R"(-c search_path=a,\ b  --lock-timeout=5 -capp.path=c:\\d)"),
            (tool::StartupParameters{
                {"search_path", "a, b"}, {"lock_timeout", "5"}, {"app.path", R"(c:\d)"}}));
}

TEST(Wire, MutatedTrafficIsReadOrRefused) {
  std::mt19937 random{1};
  const tool::TableNumbers tables;
  tool::SharedForms forms;
  tool::Recording recording;
  tool::Assembler assembler{tables, recording};
  int refused = 0;
  for (std::size_t session = 0; session < 4'000; ++session) {
    try {
      tool::Conversation conversation;
      tool::Notes notes;
      tool::StatementReader reader{forms, notes};
      conversation.from_client(mutated(from_client, random));
      for (tool::Exchange& exchange :
           conversation.from_server(mutated(ready + from_server, random))) {
        std::vector<tool::Statement> statements = reader.statements_of(1, exchange);
        for (const tool::Statement& statement : statements) {
          tool::rows_of(statement.answer);
          tool::sql_with_values(statement);
        }
        assembler.add({},
                      {{.client = {0, session},
                        .statements = std::move(statements),
                        .is_idle = exchange.is_idle}},
                      0);
      }
      assembler.add({}, {{.client = {0, session}, .is_farewell = true}}, 0);
    } catch (const tool::ProtocolError&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
  EXPECT_GT(recording.transactions.size(), 100);
}

}  // namespace
}  // namespace unknot::test
