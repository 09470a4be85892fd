#include "predict/specimens.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "footprint/ranks.hpp"
#include "predict/survey.hpp"
#include "predict/variations.hpp"
#include "report/wording.hpp"

namespace unknot::tool {
namespace {

// The recording knows only in which order rows were made, so several surveys check their key order.
constexpr std::size_t surveys_where_keys_matter = 6;
constexpr std::size_t most_variants_surveyed_in_full = 4;
constexpr std::size_t longest_history_without_cause = 5'000;

std::size_t surveys_wanted(const Sample& sample) {
  const auto any_statement = [&](const auto& test) {
    return std::ranges::any_of(sample.script.statements,
                               [&](const auto& one) { return test(*one->shape); });
  };
  if (sample.role == Sample::Role::scaffolding) {
    return any_statement(
               [](const SqlShape& shape) { return shape.kind == SqlShape::Kind::definition; })
               ? 0
               : 1;
  }
  if (RowRanks{sample.steps}.has_choice() ||
      any_statement([](const SqlShape& shape) { return shape.words.has("conflict"); })) {
    return surveys_where_keys_matter;
  }
  if (any_statement([](const SqlShape& shape) { return shape.is_unsafe; })) {
    return sample.script.statements.size() > 1 ? 1 : 0;  // so that it is reported as not replayed
  }
  // Drivers' look-ups in the catalog, and what cannot run in a transaction, are not worth one.
  return any_statement([](const SqlShape& shape) {
    return !shape.words.starts({"vacuum", "show", "copy"}) && !shape.words.has("concurrently") &&
           !shape.words.has("pg_catalog") && !shape.words.has("information_schema");
  })
             ? 1
             : 0;
}

/// With random keys such as UUIDs, the one run that is out of order can be any of them.
std::size_t surveys_among(std::size_t samples, const Sample& first, bool is_worth_all) {
  const std::size_t wanted = surveys_wanted(first);
  return wanted > 1 && is_worth_all ? samples : std::min(wanted, samples);
}

}  // namespace

Specimens::Specimens(const Recording& recording) {
  for (const Variant& variant : recording.variants) {
    OfVariant& kept = variants_.emplace_back();
    for (const Sample& sample : variant.samples) {
      kept.recorded.push_back({.sample = &sample, .state = sample.state, .steps = sample.steps});
    }
    key_orders_.rank(kept.recorded.front());
  }
}

std::vector<std::string> Specimens::survey_all(Rewind& rewind,
                                               const std::set<std::size_t>& suspect_shapes,
                                               pg::Deadline deadline) {
  struct Task {
    OfVariant* variant;
    const Sample* sample;
    StartingState state;
  };
  std::vector<Task> tasks;
  std::map<const OfVariant*, std::string> obstacles;
  std::map<std::size_t, std::size_t> variants_of_shape;
  for (const OfVariant& variant : variants_) {
    ++variants_of_shape[variant.recorded.front().sample->shape];
  }
  for (OfVariant& variant : variants_) {
    const Sample& first = *variant.recorded.front().sample;
    const bool is_worth_all = suspect_shapes.contains(first.shape) &&
                              variants_of_shape[first.shape] <= most_variants_surveyed_in_full;
    const std::size_t wanted = surveys_among(variant.recorded.size(), first, is_worth_all);
    for (std::size_t index = 0; index < wanted; ++index) {
      const Sample& sample = *variant.recorded[index].sample;
      if (sample.state.history > longest_history_without_cause &&
          !suspect_shapes.contains(sample.shape)) {
        obstacles.try_emplace(&variant, "more than 5,000 writing transactions came first");
        continue;
      }
      tasks.push_back({&variant, &sample, sample.state});
      if (sample.earlier_state) {
        tasks.push_back({&variant, &sample, *sample.earlier_state});
      }
    }
  }
  std::ranges::stable_sort(tasks, {}, [](const Task& task) { return task.state.place(); });

  for (const auto& [variant, sample, state] : tasks) {
    try {
      rewind.go_to(state, deadline);
      Specimen specimen = survey(rewind, *sample, state, rewind.sql_of(sample->script));
      if (!specimen.failure.empty() || specimen.misses_rows) {
        throw Unreplayable{specimen.misses_rows ? "on the scratch copy it found other rows"
                                                : specimen.failure};
      }
      variant->surveyed.push_back(std::move(specimen));
    } catch (const Error& error) {
      obstacles.try_emplace(variant, error.message());
    }
  }
  rank_surveyed();
  return gaps_from(obstacles);
}

void Specimens::rank_surveyed() {
  key_orders_ = KeyOrders{as_surveyed()};
  for (OfVariant& variant : variants_) {
    for (Specimen& specimen : variant.surveyed) {
      key_orders_.rank(specimen);
    }
  }
  variations_ = variations_of(as_surveyed(), key_orders_);
}

std::vector<std::string> Specimens::gaps_from(
    const std::map<const OfVariant*, std::string>& obstacles) {
  std::map<std::string, std::size_t> counts;
  for (const auto& [variant, obstacle] : obstacles) {
    if (variant->surveyed.empty() &&
        variant->recorded.front().sample->role != Sample::Role::scaffolding) {
      ++counts[obstacle];
    }
  }
  std::vector<std::string> gaps;
  gaps.reserve(counts.size());
  for (const auto& [obstacle, count] : counts) {
    gaps.push_back(fmt::format(
        "Not replayed: {} of transaction, because {}. So key values and locks taken at COMMIT "
        "are unknown there.",
        counted(count, "kind"), obstacle));
  }
  return gaps;
}

std::vector<const Specimen*> Specimens::as_recorded() const {
  std::vector<const Specimen*> all;
  for (const OfVariant& variant : variants_) {
    for (const Specimen& specimen : variant.recorded) {
      all.push_back(&specimen);
    }
  }
  return all;
}

std::vector<const Specimen*> Specimens::as_surveyed() const {
  std::vector<const Specimen*> all = best();
  std::erase_if(all, [](const Specimen* specimen) { return !specimen->is_surveyed; });
  return all;
}

std::vector<const Specimen*> Specimens::best() const {
  std::vector<const Specimen*> all;
  for (const OfVariant& variant : variants_) {
    for (const Specimen& specimen : variant.surveyed) {
      all.push_back(&specimen);
    }
    if (variant.surveyed.empty()) {
      all.push_back(&variant.recorded.front());
    }
  }
  return all;
}

std::vector<const Specimen*> Specimens::with_variations() const {
  std::vector<const Specimen*> all = best();
  for (const Specimen& specimen : variations_) {
    all.push_back(&specimen);
  }
  return all;
}

}  // namespace unknot::tool
