#include "observe/read_catalog.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "model/type_oids.hpp"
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
         relname, nspname,
         relhasrules OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal),
         CASE WHEN relispartition THEN pg_partition_root(c.oid)::oid ELSE c.oid END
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
               JOIN pg_operator ON pg_operator.oid = amopopr ORDER BY part),
         ARRAY(SELECT number FROM unnest(indkey[0:indnkeyatts - 1]) AS number WHERE number > 0)::int[]
           || ARRAY(SELECT refobjsubid FROM pg_depend WHERE indexprs IS NOT NULL AND objid = indexrelid
                    AND classid = 'pg_class'::regclass AND refobjsubid > 0 AND refobjsubid <> ALL (indkey))
  FROM pg_index WHERE indisunique AND NOT indisexclusion AND indrelid >= 16384
  ORDER BY indisprimary DESC, indexrelid)";

constexpr std::string_view catalog_print_sql = R"(
  SELECT format('%s %s', count(*), sum(relfilenode::bigint + relnatts)) FROM pg_catalog.pg_class
  WHERE oid >= 16384 AND relpersistence <> 't')";

constexpr std::string_view columns_sql = R"(
  SELECT attrelid, attnum, attname, quote_ident(attname),
         coalesce(nullif(typbasetype, 0), atttypid), typcategory, attgenerated <> '',
         attidentity <> '' OR coalesce(adbin::text NOT LIKE '{CONST%', false),
         coalesce(adbin::text LIKE '{CONST%' OR adbin::text LIKE '{RELABELTYPE :arg {CONST%', false)
           OR EXISTS (SELECT FROM pg_constraint WHERE conrelid = attrelid AND contype = 'c'
                      AND conkey = ARRAY[attnum] AND conbin::text LIKE '%SCALARARRAYOPEXPR%')
  FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid JOIN pg_type ON pg_type.oid = atttypid
  LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
  WHERE attrelid >= 16384 AND attnum > 0 AND NOT attisdropped AND relkind IN ('r', 'p')
    AND relpersistence <> 't'
  ORDER BY attrelid, attnum)";

constexpr std::string_view references_sql = R"(
  SELECT conrelid, unnest(conkey), confrelid, unnest(confkey) FROM pg_constraint
  WHERE contype = 'f' ORDER BY cardinality(conkey) DESC, conparentid DESC)";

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
                    .is_deferrable = row.get<bool>(5),
                    .column_numbers = row.get<std::vector<int>>(8)};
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

Relation relation_in(const Row& row) {
  return {.oid = row.get<std::uint32_t>(0),
          .kind = row.get<std::string>(1).front(),
          .name = row.get<std::string>(2),
          .bare_name = row.get<std::string>(12),
          .schema = row.get<std::string>(13),
          .sql = row.get<std::string>(3),
          .file_node = row.get<std::uint32_t>(4),
          .table = row.get<std::uint32_t>(5),
          .root = row.get<std::uint32_t>(15),
          .is_unlogged = row.get<bool>(6),
          .has_unique_index = row.get<bool>(7),
          .has_subtle_index = row.get<bool>(8),
          .exclusion_constraint = row.get<std::string>(11),
          .runs_code = row.get<bool>(14),
          .has_deferred_trigger = row.get<bool>(9),
          .deferred_partners = row.get<std::vector<std::uint32_t>>(10)};
}

Column::Type column_type(std::uint32_t type, char category) {
  using Type = Column::Type;
  if (type == oids::int2 || type == oids::int4 || type == oids::int8) {
    return Type::integer;
  }
  static const std::map<char, Type> by_category{{'N', Type::number},
                                                {'S', Type::text},
                                                {'B', Type::boolean},
                                                {'E', Type::enumeration},
                                                {'D', Type::time}};
  const auto known = by_category.find(category);
  const Type unlisted = type == oids::uuid ? Type::uuid : Type::other;
  return known != by_category.end() ? known->second : unlisted;
}

using RelationsByOid = std::map<std::uint32_t, Relation>;

void add_columns(Connection& connection, RelationsByOid& relations) {
  const auto results = connection.exec(Batch{}.add(columns_sql).add(references_sql));
  for (const Row row : results[0]) {
    relations.at(row.get<std::uint32_t>(0))
        .columns.push_back(
            {.number = row.get<int>(1),
             .name = row.get<std::string>(2),
             .sql = row.get<std::string>(3),
             .type = column_type(row.get<std::uint32_t>(4), row.get<std::string>(5).front()),
             .is_generated = row.get<bool>(6),
             .is_filled_by_server = row.get<bool>(7),
             .has_listed_values = row.get<bool>(8)});
  }
  for (const Row row : results[1]) {
    const auto [table, number, parent, parent_number] =
        row.as<std::uint32_t, int, std::uint32_t, int>();
    if (const auto child = relations.find(table); child != relations.end()) {
      Column& column = *std::ranges::find(child->second.columns, number, &Column::number);
      column.parent = {parent, parent_number};
    }
  }
}

}  // namespace

Catalog read_catalog(Connection& connection, CatalogDepth depth) {
  const auto results =
      connection.exec(Batch{}.add(relations_sql).add(hidden_upserts_sql).add(statistics_nodes_sql));
  RelationsByOid relations;
  for (const Row row : results[0]) {
    relations.emplace(row.get<std::uint32_t>(0), relation_in(row));
  }
  if (depth >= CatalogDepth::keys) {
    for (const Row row : connection.exec(unique_indexes_sql)) {
      if (const auto table = relations.find(row.get<std::uint32_t>(0)); table != relations.end()) {
        table->second.unique_indexes.push_back(unique_index_in(row));
      }
    }
  }
  if (depth == CatalogDepth::columns) {
    add_columns(connection, relations);
  }
  const auto nodes = results[2].column<std::uint32_t>();
  return Catalog{std::move(relations), {nodes.begin(), nodes.end()}, results[1].value<bool>()};
}

std::string catalog_print(Connection& connection) {
  return connection.exec(catalog_print_sql).value<std::string>();
}

void refresh_file_nodes(Connection& connection, Catalog& catalog) {
  constexpr std::string_view sql =
      "SELECT oid, relfilenode FROM pg_class WHERE oid >= 16384 AND xmin = "
      "pg_current_xact_id()::xid";
  for (const Row row : connection.exec(sql)) {
    catalog.move_to_file(row.get<std::uint32_t>(0), row.get<std::uint32_t>(1));
  }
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

std::string describe_row(Connection& connection, const Relation& table,
                         const std::string& address) {
  for (const UniqueIndex& index : table.unique_indexes) {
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
