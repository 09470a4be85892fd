// A race as plain data: two requests that overlap with no error, and leave what neither order of
// them would. All the text in it may come from users.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "model/call_site.hpp"
#include "model/finding.hpp"

namespace unknot::tool {

enum class RaceKind {
  lost_update,
  overwrite,
  check_then_act,
  duplicate,
  next_number,
  double_claim,
  write_skew,
  stale_total,
  missed_rows,
  mixed_writes,
};

/// Why a lock that the request does take is of no help.
enum class LockFault { none, matched_no_row, outside_transaction, after_read, freed_early };

struct RaceTurn {
  std::size_t session = 0;
  std::string name{};  ///< "a1"
  std::string sql{};
  CallSite site{};
  std::string answer{};  ///< "coins = 1000", for a read that the race turns on
  bool waits = false;
};

struct RaceFix {
  enum class Kind {
    arithmetic,
    fewer_columns,
    guard,
    row_lock,
    skip_locked,
    unique_index,
    advisory_lock,
    serializable,
  };
  struct Change {
    std::string where{};  ///< "In place of a2"
    CallSite site{};
    std::string sql{};
  };

  Kind kind = Kind::serializable;
  std::vector<Change> changes{};
  bool adds_transaction = false;
  /// With it the search was run again, and found no race in so many orders.
  std::size_t orders_run = 0;
  bool brings_deadlock = false;
};

struct Race {
  /// The same in every run in which the same write has the same fault.
  std::string id{};
  Confidence confidence = Confidence::possible;
  RaceKind kind = RaceKind::lost_update;
  LockFault lock_fault = LockFault::none;
  std::string table{};
  std::string column{};      ///< empty if it is about whole rows
  std::string assumption{};  ///< for a possible race: completes "It assumes that"

  std::array<std::string, 2> sessions{};
  std::vector<RaceTurn> timeline{};
  std::size_t unshown_turns = 0;
  /// The read whose answer goes stale and the write that relies on it, as places in the timeline.
  std::size_t read = 0;
  std::size_t write = 0;
  std::size_t rival_write = 0;  ///< the other request's, which makes it stale

  /// "coins is 700, but changes of -100 and -300 to 1000 leave 600."
  std::string damage{};
  std::vector<std::string> rows_as_raced{};
  std::vector<std::string> rows_in_turn{};  ///< as they end one request after the other
  bool would_stop = false;  ///< those take the second to give up, once it has read the truth

  /// The last is the smallest that works. Any before it work but can deadlock.
  std::vector<RaceFix> fixes{};
  std::vector<Caller> callers{};
  bool is_accepted = false;
  bool fails_run = false;
  std::string saved_as{};
};

}  // namespace unknot::tool
