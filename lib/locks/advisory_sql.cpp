#include "locks/advisory_sql.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "values/bounds.hpp"

namespace unknot::detail {
namespace {

// unnest() yields the keys in the order given. Shifting up and back restores the lower half's sign.
constexpr std::string_view advisory_template = R"(
  SELECT CASE WHEN is_pair THEN pg_catalog.{0}((key >> 32)::int, ((key << 32) >> 32)::int)
              ELSE pg_catalog.{0}(key) END,
         current_setting('transaction_isolation')
  FROM unnest($1::bigint[], $2::boolean[]) AS wanted(key, is_pair))";

}  // namespace

std::vector<PlacedAdvisory> place_advisory(std::span<const WantedLocks::Advisory> wanted,
                                           const DeclaredOrder& order, std::source_location where) {
  require_count("the number of advisory keys", wanted.size(), 0, max_advisory_keys, where);
  std::vector<PlacedAdvisory> placed;
  for (const auto& [key, mode] : wanted) {
    placed.push_back({.resource = order.advisory(key), .key = key, .mode = mode});
  }
  // Of repeats, the exclusive one sorts first and is kept.
  std::ranges::sort(placed, [](const PlacedAdvisory& left, const PlacedAdvisory& right) {
    return std::tie(left.resource, right.mode) < std::tie(right.resource, left.mode);
  });
  const auto repeats = std::ranges::unique(placed, {}, &PlacedAdvisory::resource);
  placed.erase(repeats.begin(), repeats.end());
  return placed;
}

std::vector<WantedLocks::Advisory> all_in_mode(const AdvisoryKeys& keys, AdvisoryLock mode) {
  std::vector<WantedLocks::Advisory> wanted;
  wanted.reserve(keys.items.size());
  for (const AdvisoryKey& key : keys.items) {
    wanted.push_back({.key = key, .mode = mode});
  }
  return wanted;
}

Statement advisory_statement(std::string_view function, std::span<const PlacedAdvisory> locks,
                             std::source_location where) {
  const std::string name =
      fmt::format("{}{}", function, locks.front().mode == AdvisoryLock::shared ? "_shared" : "");
  return bind_advisory_keys({fmt::format(advisory_template, name), where}, locks);
}

bool all_granted(const Result& result) {
  const std::vector<bool> granted = result.column<bool>();
  return std::ranges::count(granted, false) == 0;
}

void require_fresh_snapshots(const Result& result, std::source_location where) {
  if (result[0].get<std::string>(1) == "repeatable read") {
    throw UsageError{
        {.message = "an advisory lock protects no reads at REPEATABLE READ",
         .detail = "The snapshot predates the lock, so it lacks what the last holder wrote.",
         .hint =
             "Use READ COMMITTED or SERIALIZABLE, or take a SessionLock before the transaction.",
         .where = where}};
  }
}

Statement bind_advisory_keys(Sql sql, std::span<const PlacedAdvisory> locks) {
  std::vector<std::int64_t> numbers;
  std::vector<bool> pairs;
  for (const PlacedAdvisory& lock : locks) {
    numbers.push_back(lock.key.number());
    pairs.push_back(lock.key.is_pair());
  }
  return detail::bind(sql, numbers, pairs);
}

}  // namespace unknot::detail
