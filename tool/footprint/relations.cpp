#include "footprint/relations.hpp"

#include <utility>

#include <fmt/format.h>

#include "sql/literal.hpp"

namespace unknot::tool {
namespace {

// 16384 is the first OID that is not the system's.
constexpr std::string_view relations_sql = R"(
  SELECT c.oid, relkind, CASE nspname WHEN 'public' THEN relname ELSE nspname || '.' || relname END,
         format('%I.%I', nspname, relname), coalesce(pg_relation_filenode(c.oid), 0),
         coalesce(indrelid, c.oid), relpersistence = 'u',
         coalesce(indisunique OR indisexclusion, false),
         coalesce(indisexclusion OR indisunique AND (indpred IS NOT NULL OR indexprs IS NOT NULL), false),
         EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgdeferrable AND NOT tgisinternal),
         ARRAY(SELECT DISTINCT coalesce(nullif(tgconstrrelid, 0), tgrelid) FROM pg_trigger
               WHERE tgrelid = c.oid AND tgdeferrable AND tgisinternal),
         coalesce((SELECT min(index.relname::text) FROM pg_index AS own, pg_class AS index
                   WHERE own.indrelid = c.oid AND own.indisexclusion AND index.oid = own.indexrelid), ''),
         relname
  FROM pg_class AS c JOIN pg_namespace ON pg_namespace.oid = relnamespace
  LEFT JOIN pg_index ON indexrelid = c.oid
  WHERE c.oid >= 16384 AND relpersistence <> 't')";

constexpr std::string_view unique_indexes_sql = R"(
  SELECT indrelid, (SELECT relname FROM pg_class WHERE oid = indexrelid),
         ARRAY(SELECT pg_get_indexdef(indexrelid, part, true) FROM generate_series(1, indnkeyatts) part),
         coalesce(pg_get_expr(indpred, indrelid), 'true'),
         ARRAY(SELECT refobjid FROM pg_attrdef JOIN pg_depend ON objid = pg_attrdef.oid
               WHERE classid = 'pg_attrdef'::regclass AND adrelid = indrelid AND adnum = ANY (indkey)
               UNION SELECT objid FROM pg_depend
               WHERE refclassid = 'pg_class'::regclass AND refobjid = indrelid
                 AND refobjsubid = ANY (indkey) AND deptype = 'i'),
         NOT indimmediate, coalesce((to_jsonb(pg_index) ->> 'indnullsnotdistinct')::boolean, false),
         ARRAY(SELECT coalesce((SELECT format('COLLATE %s.%I ', collnamespace::regnamespace, collname)
                                FROM pg_collation WHERE oid = indcollation[part]), '')
                      || format('USING OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname)
               FROM generate_series(0, indnkeyatts - 1) AS part
               JOIN pg_opclass ON pg_opclass.oid = indclass[part]
               JOIN pg_amop ON (amopfamily, amoplefttype, amoprighttype, amopstrategy)
                             = (opcfamily, opcintype, opcintype, 1)
               JOIN pg_operator ON pg_operator.oid = amopopr ORDER BY part)
  FROM pg_index WHERE indisunique AND NOT indisexclusion AND indrelid >= 16384
  ORDER BY indisprimary DESC, indexrelid)";

constexpr std::string_view hidden_upserts_sql = R"(
  SELECT EXISTS (SELECT FROM pg_proc WHERE oid >= 16384
                 AND (prosrc ILIKE '%conflict%' OR prosqlbody::text LIKE '%ONCONFLICTEXPR%'))
      OR EXISTS (SELECT FROM pg_rewrite WHERE oid >= 16384 AND ev_action::text LIKE '%ONCONFLICTEXPR%'))";

constexpr std::string_view statistics_nodes_sql = R"(
  SELECT pg_relation_filenode(unnest(ARRAY[oid, reltoastrelid])) FROM pg_class
  WHERE oid IN ('pg_statistic'::regclass, 'pg_statistic_ext_data'::regclass))";

/// Gives the column's value as a constant that compares equal to it, or NULL.
std::string constant_sql(const std::string& column) {
  return fmt::format(
      "CASE WHEN jsonb_typeof(to_jsonb({0})) = 'number' AND pg_typeof({0})::text NOT IN ('real', "
      "'jsonb') THEN ({0})::text ELSE quote_literal(CASE WHEN pg_typeof({0})::text LIKE '%citext' "
      "THEN lower(({0})::text) ELSE ({0})::text END) END",
      column);
}

UniqueIndex unique_index_in(const Row& row) {
  UniqueIndex index{.name = row.get<std::string>(1),
                    .label_sql = {},
                    .values_sql = {},
                    .order_sql = {},
                    .columns = row.get<std::vector<std::string>>(2),
                    .sequences = row.get<std::vector<std::uint32_t>>(4),
                    .is_deferrable = row.get<bool>(5)};
  const auto predicate = row.get<std::string>(3);
  const auto nulls_collide = row.get<bool>(6);
  const auto orderings = row.get<std::vector<std::string>>(7);
  std::vector<std::string> values;
  std::vector<std::string> conditions;
  std::vector<std::string> order;
  for (const std::string& column : index.columns) {
    values.push_back(constant_sql(column));
    conditions.push_back(fmt::format("{} || coalesce(' = ' || {}, {})", sql_literal(column),
                                     values.back(), nulls_collide ? "' IS NULL'" : "NULL"));
    order.push_back(fmt::format("({}) {}", column, orderings.at(order.size())));
  }
  index.is_partial = predicate != "true";
  index.label_sql =
      fmt::format("CASE WHEN {} THEN {} END", predicate, fmt::join(conditions, " || ' AND ' || "));
  index.values_sql = fmt::format("ARRAY[{}]", fmt::join(values, ", "));
  index.order_sql = fmt::format("{}", fmt::join(order, ", "));
  return index;
}

}  // namespace

Relations::Relations(Connection& connection) {
  const auto results = connection.exec(Batch{}
                                           .add(relations_sql)
                                           .add(unique_indexes_sql)
                                           .add(hidden_upserts_sql)
                                           .add(statistics_nodes_sql));
  for (const Row row : results[0]) {
    const auto oid = row.get<std::uint32_t>(0);
    relations_[oid] = {.oid = oid,
                       .kind = row.get<std::string>(1).front(),
                       .name = row.get<std::string>(2),
                       .bare_name = row.get<std::string>(12),
                       .sql = row.get<std::string>(3),
                       .file_node = row.get<std::uint32_t>(4),
                       .table = row.get<std::uint32_t>(5),
                       .is_unlogged = row.get<bool>(6),
                       .has_unique_index = row.get<bool>(7),
                       .has_subtle_index = row.get<bool>(8),
                       .exclusion_constraint = row.get<std::string>(11),
                       .has_deferred_trigger = row.get<bool>(9),
                       .deferred_partners = row.get<std::vector<std::uint32_t>>(10),
                       .indexes = {}};
  }
  for (auto& [oid, relation] : relations_) {
    oids_by_file_node_[relation.file_node] = oid;
    oids_by_name_[relation.name] = oid;
    if (const auto table = relations_.find(relation.table);
        relation.table != oid && table != relations_.end()) {
      table->second.indexes.push_back(oid);
      table->second.has_unique_index |= relation.has_unique_index;
      table->second.has_subtle_index |= relation.has_subtle_index;
    }
  }
  for (const Row row : results[1]) {
    unique_indexes_[row.get<std::uint32_t>(0)].push_back(unique_index_in(row));
  }
  hides_upserts_ = results[2].value<bool>();
  const auto nodes = results[3].column<std::uint32_t>();
  statistics_nodes_ = {nodes.begin(), nodes.end()};
}

void Relations::refresh_file_nodes(Connection& connection) {
  constexpr std::string_view sql =
      "SELECT oid, relfilenode FROM pg_class WHERE oid >= 16384 AND xmin = "
      "pg_current_xact_id()::xid";
  for (const Row row : connection.exec(sql)) {
    const auto [oid, file_node] = row.as<std::uint32_t, std::uint32_t>();
    if (const auto known = relations_.find(oid); known != relations_.end()) {
      oids_by_file_node_.erase(std::exchange(known->second.file_node, file_node));
      oids_by_file_node_[file_node] = oid;
    }
  }
}

const Relation* Relations::by_oid(std::uint32_t oid) const {
  const auto found = relations_.find(oid);
  return found != relations_.end() ? &found->second : nullptr;
}

const Relation* Relations::by_file_node(std::uint32_t file_node) const {
  const auto found = oids_by_file_node_.find(file_node);
  return found != oids_by_file_node_.end() ? by_oid(found->second) : nullptr;
}

const Relation* Relations::by_name(const std::string& name) const {
  const auto found = oids_by_name_.find(name);
  return found != oids_by_name_.end() ? by_oid(found->second) : nullptr;
}

const std::vector<UniqueIndex>& Relations::unique_indexes(std::uint32_t table) const {
  static const std::vector<UniqueIndex> none;
  const auto found = unique_indexes_.find(table);
  return found != unique_indexes_.end() ? found->second : none;
}

std::string insertable_columns(Connection& connection, const Relation& table) {
  constexpr std::string_view sql = R"(
    SELECT coalesce(string_agg(quote_ident(attname), ', ' ORDER BY attnum), '') FROM pg_attribute
    WHERE attrelid = $1::oid AND attnum > 0 AND NOT attisdropped AND attgenerated = '')";
  return connection.exec(sql, table.oid).value<std::string>();
}

std::string insert_row_sql(Connection& connection, const Relation& table, const std::string& row) {
  return fmt::format(
      "INSERT INTO {0} ({1}) OVERRIDING SYSTEM VALUE SELECT {1} FROM (SELECT ({2}::{0}).*) AS "
      "same_key",
      table.sql, insertable_columns(connection, table), sql_literal(row));
}

std::string describe_row(Connection& connection, const Relations& relations, const Relation& table,
                         const std::string& address) {
  for (const UniqueIndex& index : relations.unique_indexes(table.oid)) {
    const Result found = connection.exec(
        fmt::format("SELECT {} FROM ONLY {} WHERE ctid = $1::tid", index.label_sql, table.sql),
        address);
    if (const auto label =
            found.empty() ? std::nullopt : found.value<std::optional<std::string>>()) {
      return *label;
    }
  }
  return fmt::format("ctid = '{}'", address);
}

}  // namespace unknot::tool
