#include "lab/keys.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace unknot::tool {
namespace {

constexpr std::string_view computed_columns_sql = R"(
  SELECT string_agg(CASE attgenerated WHEN '' THEN quote_ident(attname)
                    ELSE format('(%s)::%s AS %I', pg_get_expr(adbin, adrelid),
                                format_type(atttypid, atttypmod), attname) END, ', ')
  FROM pg_attribute LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped)";

constexpr std::string_view key_classes_sql = R"(
  SELECT min(unknot_place) OVER (keys RANGE BETWEEN CURRENT ROW AND CURRENT ROW) - 1,
         dense_rank() OVER keys
  FROM {} WINDOW keys AS (ORDER BY {}) ORDER BY unknot_place)";

}  // namespace

std::string labels_sql(const std::vector<UniqueIndex>& indexes) {
  std::vector<std::string_view> labels;
  labels.reserve(indexes.size());
  for (const UniqueIndex& index : indexes) {
    labels.emplace_back(index.label_sql);
  }
  return fmt::format("ARRAY[{}]::text[]", fmt::join(labels, ", "));
}

std::vector<Lock> keys_of_row(const Relation& table, const std::vector<UniqueIndex>& indexes,
                              const std::string& row, const KeyLabels& labels) {
  const Lock unread{.kind = Lock::Kind::unique_key,
                    .table = table.name,
                    .index = table.exclusion_constraint,
                    .row = row,
                    .is_checked_late = true};
  std::vector<Lock> keys;
  for (std::size_t index = 0; index < indexes.size(); ++index) {
    if (const std::optional<std::string>& label = labels.at(index)) {
      keys.emplace_back(unread).id = *label;
      keys.back().index = indexes[index].name;
      keys.back().is_checked_late = indexes[index].is_deferrable;
    }
  }
  if (!table.exclusion_constraint.empty()) {
    keys.push_back(unread);
  }
  return keys;
}

std::string given_rows_sql(Connection& connection, const Relation& table) {
  return fmt::format(
      "(SELECT row_number() OVER () AS unknot_place, {} FROM unnest($1::text[]::{}[])) AS given",
      connection.exec(computed_columns_sql, table.oid).value<std::string>(), table.sql);
}

void KeyClasses::unify(Connection& connection, const Catalog& catalog,
                       std::vector<std::vector<Footprint>>& footprints) {
  std::map<std::pair<std::string, std::string>, std::vector<Lock*>> keys;
  const auto gather = [&](std::vector<Lock>& locks) {
    for (Lock& lock : locks) {
      if (lock.kind == Lock::Kind::unique_key && !lock.id.empty()) {
        keys[{lock.table, lock.index}].push_back(&lock);
      }
    }
  };
  for (std::vector<Footprint>& steps : footprints) {
    for (Footprint& step : steps) {
      gather(step.locks);
      gather(step.offered);
    }
  }
  for (const auto& [index, of_index] : keys) {
    unify_index(connection, catalog, of_index);
  }
}

void KeyClasses::unify_index(Connection& connection, const Catalog& catalog,
                             const std::vector<Lock*>& keys) {
  const Lock& sample = *keys.front();
  Seen& seen = by_index_[{sample.table, sample.index}];
  for (const Lock* key : keys) {
    if (seen.places.try_emplace(key->id, seen.labels.size()).second) {
      seen.labels.push_back(key->id);
      seen.rows.push_back(key->row);
    }
  }
  const Relation& table = *catalog.by_name(sample.table);
  const UniqueIndex& index =
      *std::ranges::find(table.unique_indexes, sample.index, &UniqueIndex::name);
  const Result classes = connection.exec(
      fmt::format(key_classes_sql, given_rows_sql(connection, table), index.order_sql), seen.rows);
  const auto firsts = classes.column<std::size_t>(0);
  const auto ranks = classes.column<std::int64_t>(1);
  for (Lock* key : keys) {
    const std::size_t place = seen.places.at(key->id);
    key->id = seen.labels.at(firsts.at(place));
    key->rank = ranks.at(place);
  }
}

}  // namespace unknot::tool
