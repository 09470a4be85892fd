// What `unknot record` found.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/deadlock.hpp"

namespace unknot::tool {

enum class Confidence { confirmed, predicted, possible };

/// What helps to find a transaction in the application's code.
struct TransactionSource {
  std::string session{};
  std::string application{};
  std::map<std::string, std::string> tags{};
  std::size_t runs = 0;
};

struct RecordFinding {
  /// The same in every run in which the same statements make the cycle.
  std::string id{};
  Confidence confidence = Confidence::possible;
  bool involves_ddl = false;
  bool is_accepted = false;  ///< by the baseline
  /// A sentence on how it was confirmed, or why it was not.
  std::string basis{};
  DeadlockCase deadlock{};
  std::vector<TransactionSource> sources{};
  std::string saved_as{};
};

/// A lock taken after one that the declared order puts later.
struct OrderBreach {
  std::string id{};
  bool is_accepted = false;
  std::string held{};
  std::string held_by_sql{};
  std::string taken{};
  std::string taken_by_sql{};
  TransactionSource source{};
};

struct RecordResult {
  std::vector<RecordFinding> findings{};
  /// Cycles with a test's own set-up or clean-up. They are not replayed, and fail nothing.
  std::vector<RecordFinding> scaffolding{};
  std::vector<OrderBreach> breaches{};
  std::size_t transactions = 0;
  std::size_t ignored = 0;
  std::size_t shapes = 0;
  std::vector<std::string> tables{};
  std::vector<std::string> gaps{};
  bool is_unfinished = false;
};

}  // namespace unknot::tool
