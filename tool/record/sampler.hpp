// Decides what to keep of each transaction, so that memory does not grow with repeats.
#pragma once

#include <limits>
#include <span>

#include "record/catalog.hpp"
#include "record/ignore.hpp"
#include "record/recording.hpp"

namespace unknot::tool {

struct SeenRow {
  const KnownTable* table;
  std::uint64_t row;
  RowLock mode;
  bool is_own;  ///< its transaction inserted it
};

struct SeenStep {
  std::shared_ptr<const Statement> statement{};
  std::vector<SeenRow> rows{};
  std::vector<Lock> locks{};  ///< table and advisory locks that it did not hold before
  std::vector<LockIdentity> freed{};
  std::set<const KnownTable*> tables{};  ///< of `locks`
  std::set<const KnownTable*> inserted{};
  std::uint64_t first_insert = std::numeric_limits<std::uint64_t>::max();
  bool may_write = false;

  [[nodiscard]] const SqlShape& shape() const { return *statement->shape; }
};

struct WholeTransaction {
  std::shared_ptr<const Statements> settings{};
  std::string begin{};
  std::vector<SeenStep> steps{};
  /// How many of the first steps are earlier ones, that took session locks which it holds.
  std::size_t inherited = 0;
  SeenStep end{};
  bool commits = false;
  StartingState state{};
  std::string application{};
  bool is_blurred = false;
};

struct SamplerOptions {
  /// If not 0, savepoints at this depth are the transactions.
  std::size_t savepoint_depth = 0;
  std::vector<IgnoreRule> ignore{};
};

class Sampler {
 public:
  Sampler(Recording& recording, SamplerOptions options)
      : recording_(recording), options_(std::move(options)) {}

  StartingState state_now(std::size_t timeline);
  void add(const WholeTransaction& whole);

 private:
  struct TableUse {
    Tables in_use;
    std::map<std::string, StartingState> last_inserts;
    std::map<std::string, StartingState> last_upserts;
  };

  void add_parts(const WholeTransaction& whole, const Script& script);
  void add_part(const WholeTransaction& whole, std::span<const SeenStep> steps, const SeenStep& end,
                const StartingState& state);
  void add_to_history(std::size_t timeline, const Script& script);
  static void note_earlier_state(const StatementWords& words, const TableUse& use, Sample& sample);
  void note_tables(std::span<const SeenStep> steps, Sample& sample);
  void keep(Sample sample);

  Recording& recording_;
  SamplerOptions options_;
  std::map<std::size_t, TableUse> tables_;  // by timeline
  std::unordered_map<std::size_t, std::size_t> variants_by_pattern_;
  std::unordered_map<std::size_t, std::size_t> patterns_per_shape_;
  std::size_t history_bytes_ = 0;
  std::size_t sample_bytes_ = 0;
};

/// Of a bulk statement's rows and keys, keeps the first and the last few.
void keep_ends_of_bulk(std::vector<Lock>& locks);

}  // namespace unknot::tool
