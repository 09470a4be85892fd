#include "analysis/loose_constants.hpp"

#include <algorithm>

#include "sql/literals.hpp"

namespace unknot::tool {
namespace {

using DomainsByValue = std::map<std::string, std::set<std::string>, std::less<>>;

void add_keys_of(const RowImage& row, DomainsByValue& keys) {
  for (std::size_t place = 0; place < row.values.size(); ++place) {
    if (row.table->columns[place].is_key && row.values[place]) {
      keys[*row.values[place]].insert(row.table->columns[place].domain);
    }
  }
}

struct SlotEvidence {
  std::optional<std::set<std::string>> domains;  // that fit every run
  std::set<std::string> values;
  std::vector<std::pair<Constant*, std::vector<Cell>>> runs;
  bool rests_on_other_steps = false;
};

/// The pieces of the value that are keys. A number or a name that is a key is one piece.
std::vector<Cell> keys_in(const std::string& value, const DomainsByValue& keys) {
  std::vector<Cell> parts;
  const bool is_whole = keys.contains(value);
  for (const std::string_view piece :
       is_whole ? std::vector<std::string_view>{value} : pieces_of(value)) {
    if (const auto domains = keys.find(piece); domains != keys.end()) {
      for (const std::string& domain : domains->second) {
        parts.push_back({domain, std::string{piece}});
      }
    }
  }
  return parts;
}

void note_run(Constant& constant, std::vector<Cell> parts, SlotEvidence& evidence) {
  std::set<std::string> domains;
  for (const Cell& part : parts) {
    if (!evidence.domains || evidence.domains->contains(part.domain)) {
      domains.insert(part.domain);
    }
  }
  evidence.domains = std::move(domains);
  evidence.values.insert(*constant.value);
  evidence.runs.emplace_back(&constant, std::move(parts));
}

using SlotsByForm = std::map<std::pair<const SqlForm*, std::size_t>, SlotEvidence>;

/// A step that locks no row, as one that takes an advisory lock, may name the rows of the others.
void gather(Profile& profile, SlotsByForm& slots) {
  DomainsByValue of_unit;
  std::map<std::size_t, DomainsByValue> of_steps;
  for (const Acquisition& lock : profile.locks) {
    if (lock.row) {
      add_keys_of(*lock.row, of_unit);
      add_keys_of(*lock.row, of_steps[lock.step]);
    }
  }
  for (std::size_t number = 0; number < profile.steps.size(); ++number) {
    ProfiledStep& step = profile.steps[number];
    for (const Cell& key : step.returned) {
      of_steps[number][key.value].insert(key.domain);
    }
    const auto own = of_steps.find(number);
    for (std::size_t slot = 0; slot < step.constants.size(); ++slot) {
      Constant& constant = step.constants[slot];
      if (constant.use != Slot::Use::other || !constant.value || constant.value->size() > 100'000) {
        continue;
      }
      std::vector<Cell> parts =
          keys_in(*constant.value, own != of_steps.end() ? own->second : of_unit);
      // One that matched nothing this time tells nothing.
      if (!parts.empty() || own != of_steps.end() || profile.form_at(number).tables.empty()) {
        SlotEvidence& evidence = slots[{step.statement->form.get(), slot}];
        evidence.rests_on_other_steps = evidence.rests_on_other_steps || own == of_steps.end();
        note_run(constant, std::move(parts), evidence);
      }
    }
  }
}

}  // namespace

void tie_loose_constants(std::deque<Profile>& profiles) {
  SlotsByForm slots;
  for (Profile& profile : profiles) {
    gather(profile, slots);
  }
  for (auto& entry : slots) {
    SlotEvidence& evidence = entry.second;
    // A constant that never changes may equal a key by chance.
    if (evidence.values.size() < 2 && (evidence.rests_on_other_steps || evidence.runs.size() > 2)) {
      continue;
    }
    for (auto& [constant, parts] : evidence.runs) {
      std::erase_if(parts,
                    [&](const Cell& part) { return !evidence.domains->contains(part.domain); });
      constant->parts = std::move(parts);
    }
  }
}

}  // namespace unknot::tool
