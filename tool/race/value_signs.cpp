// The request read a value in a row, and its rival changes that value.
#include <algorithm>

#include <fmt/core.h>

#include "race/signs.hpp"
#include "sql/literals.hpp"

namespace unknot::tool {
namespace {

bool sounds_set_outright(const std::string& name) {
  return has_word(
      name, {"price", "priority", "rating", "stars",  "rate",     "ratio",     "percent",   "year",
             "age",   "width",    "height", "weight", "latitude", "longitude", "lat",       "lng",
             "limit", "max",      "min",    "size",   "at",       "time",      "timestamp", "id"});
}

bool sounds_like_a_supply(const std::string& name) {
  return has_word(name, {"balance", "stock", "inventory", "credit", "credits", "points", "funds",
                         "remaining", "left", "available"});
}

bool sounds_accumulated(const std::string& name) {
  return sounds_like_a_supply(name) ||
         has_word(name, {"count", "counter", "total", "sum", "used", "uses", "spent", "sold",
                         "allocated", "reserved", "attempts"});
}

/// A record of what happened last, which no code asks about before it goes on.
bool sounds_like_a_trace(const std::string& name) {
  return has_word(name,
                  {"last", "updated", "modified", "seen", "visited", "accessed", "dirty", "write"});
}

/// The new text, array or document has the old one in it, or most of it.
bool is_made_from(const std::string& before, const std::string& after) {
  const bool is_collection = before.starts_with('{') || before.starts_with('[');
  if (!is_collection) {
    return !before.empty() && (after.starts_with(before) || after.ends_with(before));
  }
  const std::vector<std::string_view> old = pieces_of(before);
  const std::vector<std::string_view> now = pieces_of(after);
  const auto kept = std::ranges::count_if(
      old, [&](std::string_view piece) { return std::ranges::count(now, piece) > 0; });
  return kept * 2 >= std::ssize(old);
}

class StaleValue {
 public:
  StaleValue(const StaleRead& read, const RowChange& theirs, std::size_t place)
      : read_(read),
        theirs_(theirs),
        own_(read.reader.change_to(theirs)),
        place_(place),
        column_(theirs.table->columns[place]),
        write_(own_ != nullptr && own_->is_update() ? read.write_of(*own_, place) : std::nullopt),
        sign_{.read = read.step,
              .write = write_.value_or(read.next_write().value_or(read.step)),
              .table = theirs.table->bare_name,
              .column = column_.name,
              .saw = equality_for(column_, theirs.before[place]),
              .would_see = equality_for(column_, theirs.after[place]),
              .row = write_ ? own_ : nullptr} {}

  std::optional<Sign> sign() {
    if (!write_) {
      return for_a_value_left_alone();
    }
    if (write_form().computed.contains(column_.name)) {
      return for_a_counter();
    }
    if (!own_->changes(place_)) {
      return for_a_copy();
    }
    if (is_state()) {
      return for_a_state();
    }
    return is_amount() ? for_an_amount() : for_a_collection();
  }

 private:
  [[nodiscard]] const SqlForm& write_form() const { return read_.reader.form_at(*write_); }
  [[nodiscard]] const Value& old_value() const { return theirs_.before[place_]; }
  [[nodiscard]] bool is_amount() const { return holds_amounts(column_); }
  [[nodiscard]] bool is_state() const {
    return !sounds_like_a_trace(column_.name) &&
           (StateColumns::is_declared(column_) || (!old_value() && !is_amount()));
  }
  [[nodiscard]] std::optional<Decimal> change_in(const RowChange& row) const {
    const auto before = row.before[place_] ? number_in(row.before[place_]) : Decimal{};
    const auto after = number_in(row.after[place_]);
    return before && after ? std::optional{*after - *before} : std::nullopt;
  }

  Sign as(RaceKind kind, std::string assumption = "") {
    sign_.kind = kind;
    sign_.assumption = std::move(assumption);
    sign_.would_stop = kind != RaceKind::lost_update && kind != RaceKind::overwrite &&
                       kind != RaceKind::next_number;
    return sign_;
  }

  [[nodiscard]] std::string unless(bool is_sure, std::string_view verb) const {
    return is_sure ? "" : fmt::format("the code {} the {} that it read", verb, column_.name);
  }

  std::optional<Sign> for_a_value_left_alone() {
    const bool changes_it_elsewhere =
        std::ranges::any_of(read_.reader.changes, [&](const RowChange& row) {
          return row.table == theirs_.table && row.changes(place_) && read_.write_of(row, place_);
        });
    const bool can_steer = is_state() || is_amount();
    if (!read_.next_write() || !can_steer || sounds_like_a_trace(column_.name) ||
        (!read_.is_narrow() && !read_.is_deliberate())) {
      return std::nullopt;
    }
    const bool is_sure = changes_it_elsewhere || read_.is_narrow();
    if (!is_sure && !is_state()) {
      return std::nullopt;
    }
    return as(changes_it_elsewhere ? RaceKind::write_skew : RaceKind::check_then_act,
              unless(is_sure, "checks"));
  }

  /// Whether the counter's value, or the next, goes into a row that it inserts.
  bool numbers_a_new_row() {
    const auto counter = number_in(old_value());
    // 0 and 1 stand in many a row by chance.
    if (!counter ||
        (*counter < 2 &&
         !(read_.is_narrow() && has_word(column_.name, {"next", "last", "number", "seq"})))) {
      return false;
    }
    for (const RowChange& row : read_.reader.changes) {
      for (std::size_t place = 0; row.before.empty() && place < row.after.size(); ++place) {
        const Column& column = row.table->columns[place];
        const auto write = read_.write_of(row, place);
        const auto value = number_in(row.after[place]);
        const bool is_related = read_.is_narrow() || row.table == own_->table;
        if (write && is_related && holds_amounts(column) &&
            (value == counter || value == *counter + 1)) {
          sign_.write = *write;
          sign_.row = nullptr;
          return true;
        }
      }
    }
    return false;
  }

  /// The server does the arithmetic, so only another use of the value can be at fault.
  std::optional<Sign> for_a_counter() {
    const auto own = change_in(*own_);
    const auto after_rival = number_in(theirs_.after[place_]);
    if (own && *own > 0 && numbers_a_new_row()) {
      return as(RaceKind::next_number);
    }
    if (!own || !after_rival || write_form().filters.contains(column_.name)) {
      return std::nullopt;
    }
    const Decimal after_one = number_in(own_->after[place_]).value();
    const Decimal after_both = *after_rival + *own;
    if (*own < 0) {
      const bool runs_out = after_both < 0 && after_one >= 0 && *after_rival >= 0;
      sign_.guard = fmt::format("{} >= {}", column_.sql, (-*own).to_string());
      const bool may_run_out = read_.is_narrow() || (read_.is_deliberate() && after_one >= 0);
      return runs_out || may_run_out
                 ? std::optional{as(RaceKind::check_then_act, unless(runs_out, "checks"))}
                 : std::nullopt;
    }
    for (const Column* other : read_.alone().reply.origins) {
      const auto place = other != nullptr ? own_->table->place_of(other->name) : std::nullopt;
      const auto limit = place ? number_in(own_->before[*place]) : std::nullopt;
      const bool is_limit = limit && has_word(other->name, {"limit", "max", "maximum", "capacity",
                                                            "quota", "allowed", "total", "seats"});
      if (is_limit && place != place_ && after_one <= *limit && after_both > *limit) {
        sign_.guard = fmt::format("{} + {} <= {}", column_.sql, own->to_string(), other->sql);
        return as(RaceKind::check_then_act);
      }
    }
    return read_.is_narrow() && read_.is_deliberate() && read_.alone().tables.size() == 1
               ? std::optional{as(RaceKind::check_then_act, unless(false, "checks"))}
               : std::nullopt;
  }

  /// By itself, a value that stays as it was may be one that the code always writes.
  std::optional<Sign> for_a_copy() {
    if (write_form().assigned.size() < 2 || sounds_like_a_trace(column_.name)) {
      return std::nullopt;
    }
    sign_.fair_value = theirs_.after[place_];
    return as(RaceKind::overwrite);
  }

  std::optional<Sign> for_a_state() {
    sign_.guard = equality_for(column_, old_value());
    const bool writes_elsewhere = std::ranges::any_of(
        read_.reader.changes,
        [&](const RowChange& row) { return &row != own_ && !read_.noise.print_of(row).empty(); });
    // Any column that is NULL may merely be one that nobody has filled in yet.
    const bool is_known_state = StateColumns::is_declared(column_) || read_.is_narrow() ||
                                (column_.type == Column::Type::time && read_.is_deliberate()) ||
                                has_word(column_.name, {"by", "owner", "holder", "used", "paid",
                                                        "redeemed", "confirmed", "completed"});
    if (writes_elsewhere && (is_known_state || read_.is_deliberate())) {
      return as(RaceKind::check_then_act, unless(is_known_state, "checks"));
    }
    return is_known_state && (read_.is_narrow() || read_.is_deliberate())
               ? std::optional{as(RaceKind::double_claim, unless(read_.is_narrow(), "checks"))}
               : std::nullopt;
  }

  /// Whether the amount that it adds or takes stands in another of its rows, as in a ledger.
  [[nodiscard]] bool is_booked(const Decimal& amount) const {
    if (amount == 1 || amount == -1) {
      return false;  // it stands in many a row by chance
    }
    for (const RowChange& row : read_.reader.changes) {
      for (std::size_t place = 0; &row != own_ && place < row.after.size(); ++place) {
        const auto value = number_in(row.after[place]);
        if (!row.table->columns[place].is_key && row.before.empty() &&
            (value == amount || value == -amount)) {
          return true;
        }
      }
    }
    return false;
  }

  std::optional<Sign> for_an_amount() {
    const auto own = change_in(*own_);
    const auto after_rival = number_in(theirs_.after[place_]);
    const bool is_accumulated = sounds_accumulated(column_.name);
    if (!own || !after_rival ||
        (sounds_set_outright(column_.name) && !is_accumulated && !read_.is_narrow())) {
      return std::nullopt;
    }
    // To set it to nothing is not arithmetic, unless it is what runs out or goes somewhere else.
    const bool may_run_out =
        sounds_like_a_supply(column_.name) || is_booked(*own) ||
        (read_.is_narrow() &&
         !has_word(column_.name, {"attempts", "failures", "retries", "tries", "errors", "unread"}));
    if (number_in(own_->after[place_]) == Decimal{} && !may_run_out) {
      return std::nullopt;
    }
    const bool has_evidence = read_.is_narrow() || read_.is_deliberate() || is_accumulated ||
                              *own == Decimal{1} || *own == Decimal{-1} || is_booked(*own);
    // In a cart it comes from a form, and on a shelf from arithmetic.
    const bool may_be_typed_in =
        has_word(column_.name, {"quantity", "qty"}) && !read_.is_narrow() && !is_booked(*own) &&
        !has_word(sign_.table,
                  {"stock", "stocks", "inventory", "inventories", "product", "products"});
    const bool is_sure =
        has_evidence && !may_be_typed_in &&
        (is_accumulated || !sounds_set_outright(column_.name) || read_.alone().tables.size() == 1);
    sign_.fair_value = (*after_rival + *own).to_string();
    return as(RaceKind::lost_update, unless(is_sure, "works out the new value from"));
  }

  std::optional<Sign> for_a_collection() {
    const Value& made = own_->after[place_];
    if (!old_value() || !made || column_.is_key || column_.type == Column::Type::time ||
        !is_made_from(*old_value(), *made)) {
      return std::nullopt;
    }
    // Anything at all can be made from an empty one.
    const bool is_telling =
        !pieces_of(*old_value()).empty() || read_.is_narrow() || read_.is_deliberate();
    if (!is_telling) {
      return std::nullopt;
    }
    // Of two equal additions, a set keeps one.
    return as(RaceKind::lost_update,
              made == theirs_.after[place_] ? "two such requests can make different changes" : "");
  }

  const StaleRead& read_;
  const RowChange& theirs_;
  const RowChange* own_;
  std::size_t place_;
  const Column& column_;
  std::optional<std::size_t> write_;
  Sign sign_;
};

/// Whether the answer may have this version of the row, going by that column and any of its key.
bool shows(const StaleRead& read, const Heard& answer, const RowChange& row,
           const std::vector<Value>& values, std::size_t column) {
  return std::ranges::any_of(answer.rows, [&](const AnswerRow& cells) {
    for (std::size_t at = 0; at < cells.size(); ++at) {
      if (answer.tables[at] != row.table) {
        continue;
      }
      const std::size_t place = row.table->place_of(answer.reply.origins[at]->name).value();
      const bool is_its_key =
          read.form().tables.size() == 1 && std::ranges::count(row.table->key, place) > 0;
      const bool differs = read.noise.covers(row, place)
                               ? cells[at].has_value() != values[place].has_value()
                               : cells[at] != values[place];
      if (differs && (at == column || is_its_key)) {
        return false;
      }
    }
    return true;
  });
}

std::optional<Sign> sign_in_column(const StaleRead& read, std::size_t column) {
  const Heard& alone = read.alone();
  const std::size_t place =
      alone.tables[column]->place_of(alone.reply.origins[column]->name).value();
  // Several rows may have had that value. The likeliest is one that the reader changes too.
  const RowChange* likeliest = nullptr;
  for (const RowChange& theirs : read.rival.changes) {
    const bool may_be_it = theirs.table == alone.tables[column] &&
                           read.noise.tells(theirs, place) &&
                           shows(read, alone, theirs, theirs.before, column) &&
                           shows(read, read.later, theirs, theirs.after, column);
    if (may_be_it && (likeliest == nullptr || read.reader.change_to(*likeliest) == nullptr)) {
      likeliest = &theirs;
    }
  }
  return likeliest != nullptr ? StaleValue{read, *likeliest, place}.sign() : std::nullopt;
}

}  // namespace

std::vector<Sign> value_signs(const StaleRead& read) {
  std::vector<Sign> signs;
  for (std::size_t column = 0; column < read.alone().tables.size(); ++column) {
    const bool is_stale = read.alone().tables[column] != nullptr && read.has_changed(column);
    if (auto sign = is_stale ? sign_in_column(read, column) : std::nullopt) {
      signs.push_back(std::move(*sign));
    }
  }
  return signs;
}

}  // namespace unknot::tool
