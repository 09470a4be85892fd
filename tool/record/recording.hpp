// What is kept of a run: a few samples of each kind of transaction, and enough history to bring a
// scratch database to the state in which each began.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "footprint/footprint.hpp"
#include "sql/shape.hpp"
#include "wire/exchange.hpp"

namespace unknot::tool {

struct Statement {
  std::string sql{};
  std::vector<Parameter> parameters{};
  Outcome outcome{};
  std::shared_ptr<const SqlShape> shape{};

  /// It failed, and not because of another session.
  [[nodiscard]] bool is_faulty() const {
    const std::string& code = outcome.sqlstate;
    return !code.empty() && !code.starts_with("40") && code != "55P03";
  }
};
using Statements = std::vector<std::shared_ptr<const Statement>>;

/// The statements of one transaction, without its BEGIN and its end.
struct Script {
  std::shared_ptr<const Statements> settings{};  ///< that its session had made
  std::string begin{};                           ///< empty if it had none
  Statements statements{};
  bool commits = true;
};

/// One database, from the first connection to it.
struct Timeline {
  /// A scratch database that holds its first state. If empty, `obstacle` says why.
  std::string snapshot{};
  std::string obstacle{};
  /// The transactions that wrote, in the order in which they ended.
  std::vector<Script> history{};
  bool is_cut = false;
};

struct StartingState {
  std::size_t timeline = 0;
  std::size_t history = 0;  ///< how many of its transactions had ended
  /// For work inside a test's wrapping transaction: that, and how much of it had run.
  std::shared_ptr<const Script> wrapper{};
  std::size_t wrapped = 0;

  [[nodiscard]] auto place() const { return std::tuple{timeline, history, wrapper.get(), wrapped}; }
};

struct Sample {
  enum class Role { application, migration, scaffolding };

  Script script{};
  /// One for each statement, and one for its end. A row's `ordinal` gives the order of its table.
  std::vector<Footprint> steps{};
  std::string application{};
  Role role = Role::application;
  StartingState state{};
  /// From before another transaction inserted keys that this one may have found in place.
  std::optional<StartingState> earlier_state{};
  /// Several statements ran between two looks at the server, so locks may be under the wrong one.
  bool is_blurred = false;
  std::size_t shape = 0;  ///< a hash of its statements' shapes
};

/// Transactions of one shape that took their locks in one pattern.
struct Variant {
  std::deque<Sample> samples{};
  std::set<std::size_t> contents{};  ///< hashes, to keep out repeats
};

struct Recording {
  std::vector<Timeline> timelines{};
  std::deque<Variant> variants{};
  std::unordered_map<std::size_t, std::size_t> runs_by_shape{};
  std::size_t transactions = 0;
  std::size_t ignored = 0;
  Tables tables{};
  /// Sentences on what could not be seen.
  std::set<std::string> gaps{};
  /// Some gap may hide any finding at all.
  bool is_unfinished = false;
};

}  // namespace unknot::tool
