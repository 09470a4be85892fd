#include "observe/wal.hpp"

#include <gtest/gtest.h>

#include "capture/assembler.hpp"
#include "readers/mutation.hpp"

namespace unknot::test {
namespace {

const std::string update_15 = "off 3 xmax 740 flags 0x00 KEYS_UPDATED ; new off 9 xmax 0";
const std::string update_18 =
    "old_xmax: 740, old_off: 3, old_infobits: [KEYS_UPDATED], flags: 0x01, new_xmax: 0, new_off: 9";
const std::string two_pages =
    "blkref #0: rel 1663/5/16400 fork main blk 7 blkref #1: rel 1663/5/16400 fork main blk 2";
const std::string map_page = " blkref #2: rel 1663/5/16400 fork vm blk 0";

TEST(Wal, ReadsAnUpdateAsEachVersionPrintsIt) {
  for (const auto& [description, blocks] :
       {std::pair{update_15, two_pages}, {update_18, two_pages + map_page}}) {
    const tool::HeapChange change =
        tool::parse_heap_record("UPDATE+INIT", description, blocks).value();
    EXPECT_EQ(change.file_node, 16400);
    EXPECT_EQ(change.address.text(), "(2,3)");
    EXPECT_EQ(change.new_address.text(), "(7,9)");
    EXPECT_EQ(change.mode, RowLock::update);
  }
}

TEST(Wal, AMutatedRecordIsReadOrRefused) {
  std::mt19937 random{2};
  int refused = 0;
  for (int round = 0; round < 5'000; ++round) {
    try {
      EXPECT_TRUE(tool::parse_heap_record(round % 2 == 0 ? "UPDATE" : "LOCK",
                                          mutated(update_18, random),
                                          mutated(two_pages + map_page, random)));
    } catch (const Error&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 10);
}

// A remembered statement comes with no transaction id, and the WAL is read long after it.
TEST(Wal, EachStatementGetsItsOwnRowsFromOneLateReading) {
  tool::TableNumbers tables;
  tables.learn(
      5,
      tool::Catalog{
          {{16400,
            {.oid = 16400, .bare_name = "t", .file_node = 16400, .table = 16400, .root = 16400}}}},
      {});
  tool::FormCache forms;
  std::vector<tool::HeapChange> changes;
  std::vector<tool::Observation> observations;
  for (const std::string sql : {"UPDATE t SET n = 1", "UPDATE t SET n = 2", "COMMIT"}) {
    const auto turn = static_cast<std::uint32_t>(observations.size());
    observations.push_back(
        {.client = {5, 0},
         .statements = {{.sql = std::make_shared<std::string>(sql), .form = forms.form_of(sql)}},
         .is_idle = sql == "COMMIT",
         .start = std::int64_t{turn} * 100,
         .end = (std::int64_t{turn} + 1) * 100,
         .was_alone = true});
    changes.push_back({.position = (std::int64_t{turn} * 100) + 50,
                       .xid = 9,
                       .database = 5,
                       .file_node = 16400,
                       .address = {0, turn + 1}});
  }
  changes.pop_back();

  tool::Recording recording;
  tool::Assembler{tables, recording}.add(changes, observations, 300);
  const std::vector<tool::Statement>& statements = recording.transactions.at(0).statements;
  EXPECT_EQ(statements.at(0).locks.at(0).row, 1);
  EXPECT_EQ(statements.at(1).locks.at(0).row, 2);
}

}  // namespace
}  // namespace unknot::test
