// The request searched for rows or had them counted, and its rival changes which there are.
#include <algorithm>

#include <fmt/core.h>

#include "model/type_oids.hpp"
#include "race/signs.hpp"
#include "system/text_file.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

class StaleSearch {
 public:
  explicit StaleSearch(const StaleRead& read)
      : read_(read),
        form_(read.form()),
        before_(read.alone().count()),
        after_(read.later.count()),
        sign_{.read = read.step,
              .write = read.next_write().value_or(read.step),
              .would_stop = true,
              .saw = before_ == 0 ? "no row" : counted(before_, "row"),
              .would_see = after_ == 0 ? "no row" : counted(after_, "row")} {
    // Of the tables of a join, the first that the reader writes is what it is about.
    const auto rank_of = [&](const RowChange* change) {
      const std::string& table = change->table->bare_name;
      return std::pair{!read.next_write(table),
                       std::ranges::find(form_.tables, table, &NamedTable::name)};
    };
    for (const RowChange& change : read.rival.changes) {
      if (form_.names(change.table->bare_name) && moves_a_row(change) &&
          (moved_ == nullptr || rank_of(&change) < rank_of(moved_))) {
        moved_ = &change;
      }
    }
    if (moved_ != nullptr || !form_.tables.empty()) {
      sign_.table = moved_ != nullptr ? moved_->table->bare_name : form_.tables.front().name;
    }
    insert_ = read.next_write(sign_.table, {SqlForm::Kind::insert});
    change_ = read.next_write(sign_.table, {SqlForm::Kind::update, SqlForm::Kind::erase});
  }

  std::optional<Sign> sign() {
    if (!read_.next_write()) {
      return std::nullopt;
    }
    if (before_ == 0) {
      return for_a_row_that_appears();
    }
    for (std::size_t column = 0; before_ == after_ && column < read_.alone().tables.size();
         ++column) {
      if (read_.alone().tables[column] == nullptr && read_.has_changed(column) &&
          asks_for_results()) {
        return for_a_result(column);
      }
    }
    if (moved_ == nullptr || (after_ == 0 && moved_->before.empty())) {
      return after_ == 0 ? std::optional{as(RaceKind::check_then_act,
                                            read_.is_narrow() || read_.is_deliberate())}
                         : std::nullopt;
    }
    if (!moved_->before.empty() && after_ <= before_) {
      return for_a_row_that_goes();
    }
    return after_ > before_ ? for_a_longer_list() : for_another_latest_row();
  }

 private:
  /// Whether it can bring a row into the answer, or take one out.
  [[nodiscard]] bool moves_a_row(const RowChange& change) const {
    return !change.is_update() || filtered_column_in(change).has_value();
  }

  [[nodiscard]] std::optional<std::size_t> filtered_column_in(const RowChange& change) const {
    for (std::size_t place = 0; place < change.table->columns.size(); ++place) {
      if (change.changes(place) && form_.filters.contains(change.table->columns[place].name)) {
        return place;
      }
    }
    return std::nullopt;
  }

  /// An ORM may add expressions of its own to a row's columns.
  [[nodiscard]] bool asks_for_results() const {
    return read_.is_narrow() || form_.calls("count") || form_.calls("sum") || form_.calls("max");
  }

  [[nodiscard]] bool is_by_key(const Relation& table) const {
    return std::ranges::all_of(table.key, [&](std::size_t place) {
      return form_.filters.contains(table.columns[place].name);
    });
  }

  Sign as(RaceKind kind, bool is_sure, std::optional<std::size_t> write = std::nullopt) {
    sign_.kind = kind;
    sign_.write = write.value_or(sign_.write);
    sign_.assumption = is_sure ? "" : "the code decides by that answer whether or what to write";
    return sign_;
  }

  /// Whether a later write stores this number. If so, the sign is about that column.
  bool is_stored(const Decimal& number, bool in_new_row, const Column* only_in = nullptr) {
    for (const RowChange& row : read_.reader.changes) {
      for (std::size_t place = 0; row.before.empty() == in_new_row && place < row.after.size();
           ++place) {
        const Column& column = row.table->columns[place];
        const auto write = read_.write_of(row, place);
        const bool is_in_its_table = !in_new_row || row.table->bare_name == sign_.table;
        if (write && is_in_its_table && (only_in == nullptr || only_in->name == column.name) &&
            number_in(row.after[place]) == number && holds_amounts(column) &&
            !read_.reader.form_at(*write).computed.contains(column.name) &&
            !(in_new_row && form_.filters.contains(column.name))) {
          sign_.write = *write;
          sign_.row = &row;
          sign_.column = column.name;
          sign_.would_stop = false;
          return true;
        }
      }
    }
    return false;
  }

  /// Such a value is drawn anew for each request, so two would not search for the same one.
  [[nodiscard]] bool seeks_a_random_value() const {
    for (const RowChange& row : read_.reader.changes) {
      for (const std::string& name : row.before.empty() ? form_.filters : std::set<std::string>{}) {
        const auto place = row.table->place_of(name);
        if (place && is_distinctive(row.after[*place].value_or("")) &&
            has_word(name, {"token", "secret", "uuid", "guid", "salt", "nonce", "code"})) {
          return true;
        }
      }
    }
    return false;
  }

  /// An ORM loads a row's children whether or not the code looks at them.
  [[nodiscard]] bool only_lists_children() const {
    const bool seeks_one = form_.has_limit && form_.tables.size() <= 2;
    if (read_.is_narrow() || seeks_one || moved_ == nullptr || form_.filters.size() > 1) {
      return false;
    }
    const auto place =
        form_.filters.empty() ? std::nullopt : moved_->table->place_of(*form_.filters.begin());
    return !place || moved_->table->columns[*place].is_key ||
           moved_->table->columns[*place].type == Column::Type::integer;
  }

  /// With ORDER BY and LIMIT, it looks for the last number, and there is none yet.
  bool takes_the_first_number() {
    const auto is_started = [&](const std::string& name) {
      const auto place = moved_->table->place_of(name);
      const Column* column = place ? &moved_->table->columns[*place] : nullptr;
      return column != nullptr && (is_stored(0, true, column) || is_stored(1, true, column));
    };
    return form_.has_limit && moved_ != nullptr && std::ranges::any_of(form_.order_by, is_started);
  }

  [[nodiscard]] bool has_range() const {
    return std::ranges::count(form_.slots, Slot::Use::bounds, &Slot::use) > 0;
  }

  /// Its new row is like the rival's in all that the search asks for.
  [[nodiscard]] bool adds_what_it_seeks() const {
    const auto is_alike = [&](const RowChange& own) {
      return own.table == moved_->table && own.before.empty() &&
             std::ranges::all_of(form_.filters, [&](const std::string& name) {
               const auto place = own.table->place_of(name);
               return !place || moved_->after.empty() || read_.noise.covers(own, *place) ||
                      lower_case(own.after[*place].value_or("")) ==
                          lower_case(moved_->after[*place].value_or(""));
             });
    };
    return moved_ == nullptr || std::ranges::any_of(read_.reader.changes, is_alike);
  }

  std::optional<Sign> for_a_row_that_appears() {
    if (insert_ && takes_the_first_number()) {
      return as(RaceKind::next_number, true);
    }
    if (insert_) {
      if (only_lists_children() && !read_.is_deliberate()) {
        return std::nullopt;
      }
      const bool is_sure =
          !seeks_a_random_value() && !read_.reader.racer->steps[read_.step].goes_on_with_rows;
      if (has_range() || only_lists_children()) {
        return as(RaceKind::check_then_act, is_sure, insert_);
      }
      return adds_what_it_seeks()
                 ? as(RaceKind::duplicate, is_sure, insert_)
                 : as(RaceKind::check_then_act, is_sure && read_.is_narrow(), insert_);
    }
    const bool asks = form_.has_limit || read_.is_deliberate();
    return asks ? std::optional{as(change_ ? RaceKind::write_skew : RaceKind::check_then_act,
                                   read_.is_narrow() || read_.is_deliberate(), change_)}
                : std::nullopt;
  }

  std::optional<Sign> for_a_row_that_goes() {
    const RowChange* own = read_.reader.change_to(*moved_);
    if (own == nullptr || !change_) {
      // An ORM loads a row that is referred to whether or not the code asks if it is there.
      const bool is_asked_for = !moved_->after.empty() || read_.is_narrow();
      const bool is_sure =
          after_ == 0 ? is_asked_for : change_ && (read_.is_narrow() || read_.is_deliberate());
      return is_sure || read_.is_deliberate()
                 ? std::optional{as(change_ ? RaceKind::write_skew : RaceKind::check_then_act,
                                    is_sure, change_)}
                 : std::nullopt;
    }
    if (const auto place = filtered_column_in(*own)) {
      const Column& column = own->table->columns[*place];
      sign_.column = column.name;
      sign_.guard = equality_for(column, own->before[*place]);
    }
    sign_.row = own;
    // With another row to take, it would not have stopped.
    sign_.would_stop = after_ == 0;
    sign_.would_see = after_ == before_ ? "another row" : sign_.would_see;
    const bool only_takes_it = read_.reader.changes.size() == 1;
    const bool is_one_row = is_by_key(*own->table);
    const bool is_the_point = is_one_row || read_.is_deliberate() || read_.is_narrow();
    return as(is_one_row && !only_takes_it ? RaceKind::check_then_act : RaceKind::double_claim,
              is_the_point && (after_ == 0 || form_.has_limit), change_);
  }

  std::optional<Sign> for_a_longer_list() {
    for (std::size_t column = 0; column < read_.alone().tables.size(); ++column) {
      const Column* origin = read_.alone().reply.origins[column];
      Decimal sum;
      Decimal greatest;
      for (const AnswerRow& row : read_.alone().rows) {
        sum += number_in(row[column]).value_or(0);
        greatest = std::max(greatest, number_in(row[column]).value_or(0));
      }
      if ((origin != nullptr && !holds_amounts(*origin)) || sum == 0) {
        continue;
      }
      const bool is_coincidence = before_ == 1 && !read_.is_deliberate();
      if (is_stored(sum, false)) {
        return as(RaceKind::stale_total, !is_coincidence);
      }
      if (origin != nullptr && is_stored(greatest + 1, true, origin)) {
        return as(RaceKind::next_number, true);
      }
    }
    if (is_stored(before_, false) && has_word(sign_.column, {"count", "num", "number", "total"})) {
      return as(RaceKind::stale_total, true);
    }
    sign_.column.clear();
    sign_.row = nullptr;
    sign_.would_stop = true;
    const bool locks = form_.kind == SqlForm::Kind::locking_read;
    return locks || read_.is_deliberate()
               ? std::optional{as(RaceKind::check_then_act, locks && read_.is_deliberate(),
                                  insert_)}
               : std::nullopt;
  }

  /// As ORDER BY ... DESC LIMIT 1 finds it.
  std::optional<Sign> for_another_latest_row() {
    if (!form_.has_limit || !form_.is_ordered || !insert_ || is_by_key(*moved_->table)) {
      return std::nullopt;
    }
    sign_.would_see = "another row";
    sign_.would_stop = false;
    for (std::size_t column = read_.alone().tables.size(); column-- > 0;) {
      const Value& latest = read_.alone().rows.at(0)[column];
      const Column* origin = read_.alone().reply.origins[column];
      if (origin == nullptr || !holds_amounts(*origin) || !number_in(latest) ||
          !read_.has_changed(column)) {
        continue;
      }
      sign_.saw = equality_for(*origin, latest);
      sign_.would_see = equality_for(*origin, read_.later.rows.at(0)[column]);
      if (is_stored(*number_in(latest) + 1, true, origin)) {
        return as(RaceKind::next_number, true);
      }
    }
    return as(RaceKind::check_then_act, read_.is_narrow() || read_.is_deliberate(), insert_);
  }

  /// Of count(), sum(), max(), EXISTS or any other expression.
  std::optional<Sign> for_a_result(std::size_t column) {
    const AnswerColumn& heading = read_.alone().reply.answer.columns->at(column);
    std::vector<Value> old = read_.reader.column_of(read_.step, read_.alone(), column);
    std::vector<Value> now = read_.reader.column_of(read_.step, read_.later, column);
    const auto [saw, would_see] = std::ranges::mismatch(old, now);
    const bool is_boolean = heading.type == oids::boolean;
    const auto number = *saw ? number_in(*saw) : Decimal{};
    if (!is_boolean && (!number || (*would_see && !number_in(*would_see)))) {
      return std::nullopt;
    }
    const auto in_words = [&](const Value& value) {
      const std::string text =
          constant_for(value, is_boolean ? Column::Type::boolean : Column::Type::number);
      return heading.name == "?column?" ? text : heading.name + " = " + text;
    };
    sign_.saw = in_words(*saw);
    sign_.would_see = in_words(*would_see);
    const bool is_none = is_boolean ? *saw == "f" : *number == 0;
    const bool numbers_rows = form_.calls("max") || (form_.calls("count") && !is_none);
    if (number && numbers_rows && (is_stored(*number + 1, true) || is_stored(*number, true))) {
      return as(RaceKind::next_number, form_.calls("max") || read_.is_deliberate());
    }
    if (number && (!is_none || read_.is_deliberate()) && is_stored(*number, false)) {
      sign_.fair_value = *would_see;
      return as(RaceKind::stale_total, true);
    }
    return for_a_check(is_boolean || is_none || *would_see == "0", is_none, *would_see);
  }

  Sign for_a_check(bool is_yes_or_no, bool found_none, const Value& would_see) {
    const bool is_usual = read_.reader.racer->steps[read_.step].usual_answers.contains(would_see);
    const bool is_sure = (is_yes_or_no || read_.is_deliberate()) && !is_usual;
    if (insert_ && found_none && (form_.calls("count") || form_.has_subquery) && !has_range()) {
      return as(RaceKind::duplicate, is_sure && !seeks_a_random_value(), insert_);
    }
    const RowChange* shared = nullptr;
    for (const RowChange& theirs : read_.rival.changes) {
      shared = form_.names(theirs.table->bare_name) && shared == nullptr
                   ? read_.reader.change_to(theirs)
                   : shared;
    }
    if (change_ && shared == nullptr) {
      return as(RaceKind::write_skew, is_sure, change_);
    }
    for (std::size_t place = 0; change_ && place < shared->after.size(); ++place) {
      const auto before = number_in(shared->before[place]);
      const auto after = number_in(shared->after[place]);
      if (const Column& column = shared->table->columns[place]; after && before > after) {
        sign_.row = shared;
        sign_.column = column.name;
        sign_.guard = fmt::format("{} >= {}", column.sql, (*before - *after).to_string());
      }
    }
    return as(RaceKind::check_then_act, is_sure, change_ ? change_ : insert_);
  }

  const StaleRead& read_;
  const SqlForm& form_;
  std::size_t before_;
  std::size_t after_;
  const RowChange* moved_ = nullptr;  // by the rival, into the answer or out of it
  // The reader's later writes to that table.
  std::optional<std::size_t> insert_;
  std::optional<std::size_t> change_;
  Sign sign_;
};

}  // namespace

std::optional<Sign> search_sign(const StaleRead& read) {
  return StaleSearch{read}.sign();
}

}  // namespace unknot::tool
