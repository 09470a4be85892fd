#include "order/validator.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace unknot::detail {
namespace {

using Kind = OrderViolation::Kind;

std::string line_of(std::source_location where) {
  return fmt::format("{}:{}", where.file_name(), where.line());
}

std::string row_label(const Validator::RowId& row, const Resource& table) {
  return fmt::format("row ({}) of {}", fmt::join(row, ", "), table.label);
}

std::string_view remedy(Kind kind) {
  switch (kind) {
    case Kind::key_order:
      return "Lock all the rows of a table in one call.";
    case Kind::upgrade:
      return "Take the stronger lock in the first place.";
    default:
      return "Take them in one order, or hand them all to lock_all().";
  }
}

}  // namespace

void require_listener(Validation validation, const Observer* observer, std::source_location where) {
  if (validation == Validation::warn && observer == nullptr) {
    throw UsageError{{.message = "Validation::warn reports to the observer, and none is set",
                      .hint = "Set one, or use Validation::throw_error.",
                      .where = where}};
  }
}

template <class Undo>
void Validator::on_roll_back(Undo undo) {
  if (has_savepoints_) {
    undo_.emplace_back(std::move(undo));
  }
}

void Validator::note(const Resource& resource, const Grant& grant) {
  const auto held = held_.find(resource);
  const Hold before = held != held_.end() ? held->second.whole : Hold{};
  if (grant.may_wait && !before.modes.covers(grant.modes)) {
    check_upgrade([&] { return resource.label; }, before, grant);
    check_order(resource, grant);
  }
  add(enter(resource, grant).whole, grant);
}

void Validator::note_rows(const Resource& table, const Grant& grant,
                          std::span<const GrantedRow> rows) {
  if (const auto known = held_.find(table); grant.may_wait && known != held_.end()) {
    check_rows(table, known->second, grant, rows);
  } else if (grant.may_wait) {
    check_order(table, grant);
  }

  Held& held = enter(table, grant);
  add(held.whole, {modes_of(TableLock::row_share), "ROW SHARE (for its rows)", true, grant.where});
  on_roll_back([&held, highest = held.highest] { held.highest = highest; });
  for (const GrantedRow& row : rows) {
    const auto [entry, is_new] = held.rows.try_emplace(row.id);
    if (is_new) {
      on_roll_back([&held, added = entry] { held.rows.erase(added); });
    }
    add(entry->second, grant);
    held.highest = row.below_highest ? held.highest : &*entry;
  }
}

const Validator::RowId* Validator::highest_row(const Resource& table) const {
  const auto held = held_.find(table);
  return held != held_.end() && held->second.highest != nullptr ? &held->second.highest->first
                                                                : nullptr;
}

std::size_t Validator::mark() {
  has_savepoints_ = true;
  undo_.emplace_back([this, before = predecessors_] { predecessors_ = before; });
  return undo_.size() - 1;
}

void Validator::roll_back(std::size_t mark) {
  for (; undo_.size() > mark; undo_.pop_back()) {
    undo_.back()();
  }
}

void Validator::check_order(const Resource& resource, const Grant& grant) {
  const auto taken_after = [&](const Entry& held) {
    return fmt::format("{} is locked at {}, after {} at {}", resource.label, line_of(grant.where),
                       held.first.label, line_of(held.second.whole.where));
  };

  // held_ is sorted in lock order, so whatever should have come later follows directly.
  const auto next = held_.upper_bound(resource);
  if (resource.is_declared() && next != held_.end() && next->first.is_declared()) {
    report(Kind::declared_order, taken_after(*next) + ", against the declared order", grant.where,
           next->second.whole.where);
    return;
  }

  for (const Entry* held : predecessors_) {
    if (held->first == resource) {
      continue;
    }
    const auto opposite = order_.learned.record(held->first, resource, grant.where);
    if (!opposite.empty()) {
      std::string message = taken_after(*held);
      for (const auto& step : opposite) {
        message += fmt::format("; but {} was locked after {} at {}", step.taken, step.held,
                               line_of(step.where));
      }
      report(Kind::opposite_orders, message, grant.where, opposite.back().where);
    }
  }
}

void Validator::check_upgrade(const std::function<std::string()>& label, const Hold& hold,
                              const Grant& grant) {
  if (hold.modes.deadlocks_on_upgrade_to(grant.modes)) {
    report(Kind::upgrade,
           fmt::format("{} is upgraded to {} at {}, from {} at {}", label(), grant.mode_name,
                       line_of(grant.where), hold.mode_name, line_of(hold.where)),
           grant.where, hold.where);
  }
}

void Validator::check_rows(const Resource& table, const Held& held, const Grant& grant,
                           std::span<const GrantedRow> rows) {
  if (held.whole.modes.covers(modes_of(TableLock::exclusive))) {
    return;  // nobody else can hold a row
  }
  bool could_have_waited = false;
  for (const GrantedRow& row : rows) {
    const auto known = held.rows.find(row.id);
    const Hold before = known != held.rows.end() ? known->second : Hold{};
    if (before.modes.covers(grant.modes)) {
      continue;
    }
    check_upgrade([&] { return row_label(row.id, table); }, before, grant);
    if (row.below_highest && !could_have_waited) {
      const auto& [highest, hold] = *held.highest;
      report(Kind::key_order,
             fmt::format("{} is locked at {}, after the higher row ({}) at {}",
                         row_label(row.id, table), line_of(grant.where), fmt::join(highest, ", "),
                         line_of(hold.where)),
             grant.where, hold.where);
    }
    could_have_waited = true;
  }
  if (could_have_waited) {
    check_order(table, grant);
  }
}

Validator::Held& Validator::enter(const Resource& resource, const Grant& grant) {
  const auto [entry, is_new] = held_.try_emplace(resource);
  if (is_new) {
    on_roll_back([this, added = entry] { held_.erase(added); });
    // Earlier advisory locks now lead to this one, so a run of them costs a chain and not a square.
    if (grant.may_wait) {
      std::erase_if(predecessors_,
                    [](const Entry* held) { return held->first.kind < Resource::Kind::table; });
    }
    predecessors_.push_back(&*entry);
  }
  return entry->second;
}

void Validator::add(Hold& hold, const Grant& grant) {
  if (!hold.modes.covers(grant.modes)) {
    on_roll_back([&hold, before = hold] { hold = before; });
    hold = {.modes = hold.modes | grant.modes, .mode_name = grant.mode_name, .where = grant.where};
  }
}

void Validator::report(Kind kind, const std::string& message, std::source_location where,
                       std::source_location earlier) {
  if (validation_ == Validation::throw_error) {
    throw LockOrderViolation{
        {.message = message, .hint = std::string{remedy(kind)}, .where = where}};
  }
  std::unique_lock lock{order_.warned_mutex};
  const bool is_news =
      order_.warned
          .insert(fmt::format("{} {} {}", static_cast<int>(kind), line_of(where), line_of(earlier)))
          .second;
  lock.unlock();
  if (is_news) {
    observer_->on_order_violation({.operation = operation_,
                                   .kind = kind,
                                   .message = message,
                                   .where = where,
                                   .earlier = earlier});
  }
}

}  // namespace unknot::detail
