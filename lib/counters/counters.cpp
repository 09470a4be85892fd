#include <array>

#include <unknot/counters.hpp>

#include "access.hpp"
#include "locks/lock_report.hpp"
#include "order/validator.hpp"
#include "schema/missing.hpp"
#include "values/bounds.hpp"

namespace unknot {
namespace {

constexpr std::size_t max_counter_name_size = 1024;
constexpr std::uint64_t max_block_size = 1'000'000'000;

// The row lock that this takes is all the exclusion needed, and a rollback gives the numbers back.
constexpr std::string_view advance_sql = R"(
  INSERT INTO unknot.counters AS counter (name, last_number) VALUES ($1, $2)
  ON CONFLICT (name) DO UPDATE SET last_number = counter.last_number + excluded.last_number
  RETURNING last_number)";

}  // namespace

NumberBlock next_numbers(Transaction& tx, std::string_view counter, std::int64_t count,
                         std::source_location where) {
  using namespace detail;
  require_count("the length of a counter's name", counter.size(), 1, max_counter_name_size, where);
  require_count("the size of a block of numbers", static_cast<std::uint64_t>(count), 1,
                max_block_size, where);
  TransactionState& state = Access::state(tx);
  constexpr RowLock mode = RowLock::no_key_update;

  const std::array keys{Key{counter}};
  const LockReport report{state, LockKind::counter, "", keys, mode_name(mode), where};
  const auto last =
      state.run_one(detail::bind({advance_sql, where}, counter, count), explain_missing_schema)
          .value<std::int64_t>();
  report.acquired(keys);
  if (Validator* validator = state.validator()) {
    validator->note(state.declared_order().counter(counter),
                    {modes_of(mode), mode_name(mode), true, where});
  }
  return {.first = last - count + 1, .last = last};
}

std::int64_t next_number(Transaction& tx, std::string_view counter, std::source_location where) {
  return next_numbers(tx, counter, 1, where).first;
}

}  // namespace unknot
