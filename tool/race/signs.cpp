#include "race/signs.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/core.h>

#include "sql/literal.hpp"
#include "words/wording.hpp"

namespace unknot::tool {
namespace {

/// A write whose own WHERE, or a trigger or a constraint, decides otherwise.
std::optional<Sign> server_sign(const StaleRead& read, bool is_first_change) {
  const SqlForm& form = read.form();
  const std::string table = form.target ? form.target->name : "";
  const std::string& sqlstate = read.later.reply.answer.sqlstate;
  Sign sign{.kind = RaceKind::check_then_act,
            .read = read.step,
            .write = read.step,
            .table = table,
            .would_stop = true,
            .saw = counted(read.alone().count(), "row"),
            .would_see = sqlstate.empty() ? counted(read.later.count(), "row")
                                          : "the error " + read.later.reply.error};
  if (!sqlstate.empty()) {
    sign.assumption = is_first_change ? "" : "the request would get as far as that error";
    return sign;
  }
  if (read.later.count() == 0 && read.alone().count() > 0 && form.kind != SqlForm::Kind::erase) {
    sign.kind = form.kind == SqlForm::Kind::insert ? RaceKind::duplicate : sign.kind;
    return sign;
  }
  const auto insert = read.next_write(table, {SqlForm::Kind::insert});
  if (read.alone().count() == 0 && read.later.count() > 0 && insert) {
    sign.kind = RaceKind::duplicate;
    sign.write = *insert;
    return sign;
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::size_t> StaleRead::next_write(const std::string& table,
                                                 std::initializer_list<SqlForm::Kind> kinds) const {
  for (std::size_t at = step + 1; at < reader.racer->steps.size(); ++at) {
    const SqlForm& write = reader.form_at(at);
    if (reader.racer->steps[at].writes &&
        (table.empty() || (write.target && write.target->name == table)) &&
        (kinds.size() == 0 || std::ranges::count(kinds, write.kind) > 0)) {
      return at;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> StaleRead::write_of(const RowChange& row, std::size_t place) const {
  for (std::size_t at = step + 1; at < reader.racer->steps.size(); ++at) {
    const SqlForm& write = reader.form_at(at);
    const bool is_insert = write.kind == SqlForm::Kind::insert;
    const bool fits = row.before.empty() ? is_insert : !is_insert || write.upserts;
    if (fits && write.target && write.target->name == row.table->bare_name &&
        (write.assigned.contains(row.table->columns[place].name) || write.assigned.contains(""))) {
      return at;
    }
  }
  return std::nullopt;
}

std::vector<Sign> signs_in(const Solo& reader, const Solo& rival, const Noise& noise,
                           const std::vector<Heard>& later) {
  std::vector<Sign> signs;
  bool is_first_change = true;
  for (std::size_t step = 0; step < later.size(); ++step) {
    if (reader.would_accept(step, later[step])) {
      continue;
    }
    const StaleRead read{reader, rival, noise, step, later[step]};
    const bool has_failed = !later[step].reply.answer.sqlstate.empty();
    const bool is_query = read.form().kind <= SqlForm::Kind::locking_read && !has_failed;
    if (!reader.heard[step].reply.answer.sqlstate.empty()) {
      continue;
    }
    if (is_query) {
      std::ranges::move(value_signs(read), std::back_inserter(signs));
    }
    if (const auto sign = is_query ? search_sign(read) : server_sign(read, is_first_change)) {
      signs.push_back(*sign);
    }
    is_first_change = false;
  }
  for (Sign& sign : signs) {
    if (reader.is_displaced() && sign.is_strong() && !sign.would_stop) {
      sign.assumption = "the request would write the same values for these rows as for its own";
    }
  }
  // A check that would have stopped the request is the cause of all that follows it.
  std::ranges::stable_sort(
      signs, {}, [](const Sign& sign) { return std::pair{!sign.is_strong(), !sign.would_stop}; });
  return signs;
}

LockFault lock_fault_in(const Solo& solo, const Sign& sign) {
  const Racer& racer = *solo.racer;
  for (std::size_t step = 0; step < racer.steps.size(); ++step) {
    const SqlForm& form = solo.form_at(step);
    const bool locks = form.calls("advisory_xact") ||
                       (form.kind == SqlForm::Kind::locking_read && form.names(sign.table));
    if (form.calls("advisory_unlock") && step > sign.read &&
        (step < sign.write || racer.are_in_one_block(sign.write, step))) {
      return LockFault::freed_early;
    }
    if (step >= sign.write || (!locks && !form.calls("advisory_lock"))) {
      continue;
    }
    if (step > sign.read) {
      return LockFault::after_read;
    }
    if (locks && !racer.are_in_one_block(step, sign.write)) {
      return LockFault::outside_transaction;
    }
    if (locks && solo.heard[step].count() == 0) {
      return LockFault::matched_no_row;
    }
  }
  return LockFault::none;
}

bool holds_amounts(const Column& column) {
  return (column.type == Column::Type::integer || column.type == Column::Type::number) &&
         !column.parent && !(column.is_key && column.is_filled_by_server) &&
         !StateColumns::is_declared(column);
}

std::optional<Decimal> number_in(const Value& value) {
  if (!value || value->empty() || value->find_first_not_of("-.0123456789") != std::string::npos ||
      value->rfind('-') + 1 > 1 || value->find('.') != value->rfind('.') ||
      std::isdigit(static_cast<unsigned char>(value->back())) == 0) {
    return std::nullopt;
  }
  return Decimal{*value};
}

std::string constant_for(const Value& value, Column::Type type) {
  constexpr std::size_t longest = 60;
  if (!value) {
    return "NULL";
  }
  if (type == Column::Type::boolean) {
    return *value == "t" ? "true" : "false";
  }
  const bool is_number = type == Column::Type::integer || type == Column::Type::number;
  return is_number
             ? *value
             : sql_literal(value->size() > longest ? value->substr(0, longest) + "..." : *value);
}

std::string equality_for(const Column& column, const Value& value) {
  return column.sql + (value ? " = " + constant_for(value, column.type) : " IS NULL");
}

bool has_word(const std::string& name, std::initializer_list<std::string_view> words) {
  std::string word;
  for (const char byte : name + '_') {
    const auto code = static_cast<unsigned char>(byte);
    if (std::islower(code) == 0 && std::ranges::count(words, std::exchange(word, "")) > 0) {
      return true;
    }
    if (std::isalpha(code) != 0) {
      word += static_cast<char>(std::tolower(code));
    }
  }
  return false;
}

}  // namespace unknot::tool
