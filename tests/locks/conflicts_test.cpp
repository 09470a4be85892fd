#include "locks/ways_in.hpp"
#include "order/modes.hpp"

namespace unknot::test {
namespace {

class Conflicts : public AnyWayIn {
 protected:
  Conflicts() { create_accounts(); }

  /// One row for each held mode, with an X for each mode that the server then refuses.
  template <class Mode, class Lock>
  Lines matrix(int modes, const Lock& lock) {
    Lines rows;
    for (int held = 0; held < modes; ++held) {
      in_transaction([&](Transaction& holder) {
        lock(holder, static_cast<Mode>(held));
        std::string& row = rows.emplace_back();
        for (int wanted = 0; wanted < modes; ++wanted) {
          const bool refused =
              is_refused([&](Transaction& tx) { lock(tx, static_cast<Mode>(wanted)); });
          row += refused ? 'X' : '.';
          EXPECT_EQ(refused, detail::modes_of(static_cast<Mode>(held))
                                 .conflicts_with(detail::modes_of(static_cast<Mode>(wanted))));
        }
        row += is_refused([](Transaction& tx) { tx.exec("TABLE accounts"); }) ? " X" : " reads";
      });
    }
    return rows;
  }

  bool is_refused(const Work& work) {
    try {
      transact(pool, {.lock_timeout = 50ms}, work);
      return false;
    } catch (const LockNotAvailable&) {
      return true;
    } catch (const LockTimeout&) {
      return true;
    }
  }
};

INSTANTIATE_TEST_SUITE_P(EachWayIn, Conflicts, all_ways_in);

TEST_P(Conflicts, RowLocks) {
  const auto lock = [](Transaction& tx, RowLock mode) {
    lock_rows(tx, "accounts", "id", {1}, {mode, Wait::nowait()});
  };
  EXPECT_EQ(matrix<RowLock>(4, lock),
            (Lines{"...X reads", "..XX reads", ".XXX reads", "XXXX reads"}));
}

TEST_P(Conflicts, TableLocks) {
  const auto lock = [](Transaction& tx, TableLock mode) {
    lock_tables(tx, "accounts", mode, Wait::nowait());
  };
  EXPECT_EQ(matrix<TableLock>(8, lock),
            (Lines{".......X reads", "......XX reads", "....XXXX reads", "...XXXXX reads",
                   "..XX.XXX reads", "..XXXXXX reads", ".XXXXXXX reads", "XXXXXXXX X"}));
}

TEST_P(Conflicts, AdvisoryLocks) {
  const auto lock = [](Transaction& tx, AdvisoryLock mode) {
    lock_advisory(tx, "report", {mode, Wait::nowait()});
  };
  EXPECT_EQ(matrix<AdvisoryLock>(2, lock), (Lines{".X reads", "XX reads"}));
}

}  // namespace
}  // namespace unknot::test
