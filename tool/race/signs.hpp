// When one request runs after another, some of its answers change. The application's own code is
// never seen, so whether it would then have written something else has to be inferred. A sign is
// evidence that it would.
#pragma once

#include <unknot/decimal.hpp>

#include "model/race.hpp"
#include "race/outcome.hpp"

namespace unknot::tool {

struct Sign {
  RaceKind kind = RaceKind::lost_update;
  std::size_t read = 0;
  std::size_t write = 0;
  std::string table{};  ///< that was read
  std::string column{};
  /// What has to be assumed for it to be a fault. Empty for a strong sign.
  std::string assumption{};
  /// The request would have refused to go on, rather than written other values.
  bool would_stop = false;
  std::string saw{};               ///< alone, such as "coins = 1000"
  std::string would_see{};         ///< after the other
  const RowChange* row = nullptr;  ///< that the write makes or changes, if the sign is about one
  Value fair_value{};              ///< of the column in that row, after both
  std::string guard{};             ///< a condition for the write's WHERE that repeats the check

  [[nodiscard]] bool is_strong() const { return assumption.empty(); }
};

/// One answer that is not as it was alone.
struct StaleRead {
  const Solo& reader;
  const Solo& rival;
  const Noise& noise;
  std::size_t step;
  const Heard& later;

  [[nodiscard]] const Heard& alone() const { return reader.heard.at(step); }
  [[nodiscard]] const SqlForm& form() const { return reader.form_at(step); }
  /// It asks for few columns, so the code is likely to use each.
  [[nodiscard]] bool is_narrow() const { return alone().tables.size() <= 3; }
  /// The request reads little, so it reads this for a reason.
  [[nodiscard]] bool is_deliberate() const { return reader.racer->count_reads() <= 3; }
  [[nodiscard]] bool has_changed(std::size_t column) const {
    return reader.column_of(step, alone(), column) != reader.column_of(step, later, column);
  }
  /// The reader's first write after it, to this table if one is given, and of these kinds if any.
  [[nodiscard]] std::optional<std::size_t> next_write(
      const std::string& table = "", std::initializer_list<SqlForm::Kind> kinds = {}) const;
  /// Its first write after it that gives the column a value.
  [[nodiscard]] std::optional<std::size_t> write_of(const RowChange& row, std::size_t place) const;
};

/// For the answers of a request that ran after its rival. Strong signs come first.
std::vector<Sign> signs_in(const Solo& reader, const Solo& rival, const Noise& noise,
                           const std::vector<Heard>& later);

/// From the values of rows that the rival changed.
std::vector<Sign> value_signs(const StaleRead& read);
/// From which rows were found, or from what the server worked out.
std::optional<Sign> search_sign(const StaleRead& read);

LockFault lock_fault_in(const Solo& solo, const Sign& sign);

/// Numbers that are no reference, state or generated key.
bool holds_amounts(const Column& column);
std::optional<Decimal> number_in(const Value& value);
/// As SQL would have it, and short.
std::string constant_for(const Value& value, Column::Type type);
/// "spent = false", or "owner IS NULL".
std::string equality_for(const Column& column, const Value& value);
/// Whether one of the words in a name such as "unitPrice" or "unit_price" is among these.
bool has_word(const std::string& name, std::initializer_list<std::string_view> words);

}  // namespace unknot::tool
