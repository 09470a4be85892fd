#include "race/orders.hpp"

#include <algorithm>

namespace unknot::tool {
namespace {

bool overlap(const std::set<std::string>& some, const std::set<std::string>& others) {
  return std::ranges::any_of(some, [&](const std::string& one) { return others.contains(one); });
}

bool refers_to(const Relation& child, const Relation& parent) {
  return std::ranges::any_of(child.columns, [&](const Column& column) {
    return column.parent && column.parent->table == parent.oid;
  });
}

/// The table, and those that a change to it may cascade to.
void add_descendants(const Relation& table, const Catalog& catalog,
                     std::set<const Relation*>& family) {
  if (!family.insert(&table).second) {
    return;
  }
  for (const auto& [oid, child] : catalog.all()) {
    if (refers_to(child, table)) {
      add_descendants(child, catalog, family);
    }
  }
}

std::optional<std::size_t> preferring(const Lap& lap, std::size_t lane) {
  if (lap.can_move(lane)) {
    return lane;
  }
  return lap.can_move(1 - lane) ? std::optional{1 - lane} : std::nullopt;
}

}  // namespace

Interference::Interference(const Pairing& racers, const Catalog& catalog)
    : reaches_{reaches_of(*racers[0], catalog), reaches_of(*racers[1], catalog)} {}

Interference::Reach Interference::reach_of(const RaceStep& step, const Catalog& catalog) {
  const SqlForm& form = *step.form;
  Reach reach{.is_opaque = step.is_opaque, .has_written = step.writes};
  std::set<const Relation*> touched;
  for (const NamedTable& name : form.tables) {
    reach.sees.insert(name.name);
    for (const Relation* table : catalog.in_any_schema(name.name)) {
      reach.is_opaque = reach.is_opaque || table->kind != 'r' || table->root != table->oid;
      if (form.kind == SqlForm::Kind::locking_read ||
          (form.kind == SqlForm::Kind::insert && !form.upserts)) {
        touched.insert(table);
      } else if (step.writes) {
        add_descendants(*table, catalog, touched);
      }
    }
  }
  for (const Relation* table : touched) {
    reach.is_opaque = reach.is_opaque || (step.writes && table->runs_code);
    reach.locks.insert(table->bare_name);
    if (!step.writes) {
      continue;
    }
    reach.publishes.insert(table->bare_name);
    for (const Column& column : table->columns) {
      if (const Relation* parent = column.parent ? catalog.by_oid(column.parent->table) : nullptr) {
        reach.locks.insert(parent->bare_name);
      }
    }
  }
  return reach;
}

std::vector<Interference::Reach> Interference::reaches_of(const Racer& racer,
                                                          const Catalog& catalog) {
  using Kind = SqlForm::Kind;
  std::vector<Reach> reaches;
  std::map<std::pair<const SqlForm*, bool>, Reach> by_form;
  Reach block;
  for (std::size_t step = 0; step < racer.steps.size(); ++step) {
    const Kind kind = racer.steps[step].form->kind;
    const auto [known, is_new] =
        by_form.try_emplace({racer.steps[step].form.get(), racer.steps[step].writes});
    Reach reach = is_new ? known->second = reach_of(racer.steps[step], catalog) : known->second;
    // Its snapshot covers all that it reads later, and the server may refuse either's commit.
    reach.is_opaque = reach.is_opaque || (racer.keeps_snapshot && kind != Kind::begin);
    if (kind == Kind::commit || kind == Kind::rollback || kind == Kind::rollback_to) {
      block.is_opaque = block.is_opaque || reach.is_opaque;
      reach = kind == Kind::rollback_to ? block : std::exchange(block, {});
    } else if (racer.block_of(step)) {
      block.locks.insert(reach.locks.begin(), reach.locks.end());
      block.publishes.merge(std::exchange(reach.publishes, {}));
      block.is_opaque = block.is_opaque || reach.is_opaque;
      block.has_written = std::exchange(reach.has_written, false) || block.has_written;
    }
    reaches.push_back(std::move(reach));
  }
  // Its connection closes then, which frees what it still holds.
  if (!reaches.empty() && std::ranges::any_of(reaches, &Reach::is_opaque)) {
    reaches.back().is_opaque = true;
  }
  return reaches;
}

bool Interference::between(std::size_t lane, std::size_t step, std::size_t other_step) const {
  const Reach& own = reaches_.at(lane).at(step);
  const Reach& other = reaches_.at(1 - lane).at(other_step);
  const auto is_idle = [](const Reach& reach) {
    return !reach.is_opaque && reach.sees.empty() && reach.locks.empty();
  };
  if (own.is_opaque || other.is_opaque) {
    return !is_idle(own) && !is_idle(other);
  }
  return overlap(own.locks, other.locks) || overlap(own.publishes, other.sees) ||
         overlap(other.publishes, own.sees);
}

bool Interference::matters(const Lap& lap, std::size_t lane) const {
  for (std::size_t other = lap.next_step(1 - lane); other < reaches_.at(1 - lane).size(); ++other) {
    if (between(lane, lap.next_step(lane), other)) {
      return true;
    }
  }
  return false;
}

bool Interference::publishes(const Lap& lap, std::size_t lane) const {
  return reaches_.at(lane).at(lap.next_step(lane)).has_written && matters(lap, lane);
}

Chooser in_turn(std::size_t first) {
  return [first](const Lap& lap) { return preferring(lap, first); };
}

Chooser overtaken_after(std::size_t first, std::size_t step) {
  return [first, step](const Lap& lap) {
    return preferring(lap, lap.next_step(first) <= step ? first : 1 - first);
  };
}

Chooser committing_late(const Interference& interference, std::size_t first,
                        std::size_t first_to_commit) {
  return [&interference, first, due = first_to_commit](const Lap& lap) mutable {
    if (!lap.can_move(0) || !lap.can_move(1)) {
      return preferring(lap, first);
    }
    for (const std::size_t lane : {first, 1 - first}) {
      if (!interference.publishes(lap, lane)) {
        return std::optional{lane};
      }
    }
    return std::optional{std::exchange(due, 1 - due)};
  };
}

std::optional<OrderTree::Fork> OrderTree::new_fork(const Lap& lap) const {
  std::vector<std::size_t> open;
  for (const std::size_t lane : lanes) {
    if (lap.can_move(lane) && asleep_ != lane) {
      open.push_back(lane);
    }
  }
  if (open.size() < 2) {
    return open.empty() ? std::nullopt : std::optional{Fork{open.front()}};
  }
  for (const std::size_t lane : lanes) {
    if (interference_ != nullptr && !interference_->matters(lap, lane)) {
      return Fork{lane};
    }
  }
  return Fork{0, true};
}

std::optional<std::size_t> OrderTree::choose(const Lap& lap) {
  if (lap.turns.size() == path_.size()) {
    const auto fork = new_fork(lap);
    if (!fork) {
      return std::nullopt;
    }
    path_.push_back(*fork);
  }
  const Fork& fork = path_.at(lap.turns.size());
  const std::size_t other = 1 - fork.lane;
  if (!lap.can_move(fork.lane)) {
    return std::nullopt;  // the server chose another victim than last time
  }
  const bool sleeps =
      interference_ != nullptr && (fork.is_second_branch || asleep_ == other) &&
      lap.can_move(other) &&
      !interference_->between(other, lap.next_step(other), lap.next_step(fork.lane));
  asleep_ = sleeps ? std::optional{other} : std::nullopt;
  return fork.lane;
}

bool OrderTree::advance() {
  asleep_.reset();
  while (!path_.empty() && !path_.back().has_other_branch) {
    path_.pop_back();
  }
  if (!path_.empty()) {
    path_.back() = {.lane = 1, .is_second_branch = true};
  }
  return !path_.empty();
}

}  // namespace unknot::tool
