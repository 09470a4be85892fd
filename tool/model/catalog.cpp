#include "model/catalog.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace unknot::tool {
namespace {

constexpr int longest_chain_of_references = 20;

template <class Value>
std::optional<std::size_t> place_with(const std::vector<Column>& columns, const Value& value,
                                      const auto& member) {
  const auto found = std::ranges::find(columns, value, member);
  return found != columns.end() ? std::optional{static_cast<std::size_t>(found - columns.begin())}
                                : std::nullopt;
}

void find_keys(Relation& table) {
  for (UniqueIndex& index : table.unique_indexes) {
    for (const int number : index.column_numbers) {
      if (const auto place = table.place_of(number)) {
        index.places.push_back(*place);
        table.columns[*place].is_key = true;
      }
    }
    if (table.key.empty() && !index.is_partial) {
      table.key = index.places;
    }
  }
  if (table.key.empty()) {
    table.key.resize(table.columns.size());
    std::iota(table.key.begin(), table.key.end(), 0);
  }
}

}  // namespace

std::optional<std::size_t> Relation::place_of(std::string_view column) const {
  return place_with(columns, column, &Column::name);
}

std::optional<std::size_t> Relation::place_of(int number) const {
  return place_with(columns, number, &Column::number);
}

Catalog::Catalog(std::map<std::uint32_t, Relation> relations,
                 std::set<std::uint32_t> statistics_nodes, bool hides_upserts)
    : relations_(std::move(relations)),
      statistics_nodes_(std::move(statistics_nodes)),
      hides_upserts_(hides_upserts) {
  for (auto& [oid, relation] : relations_) {
    oids_by_file_node_[relation.file_node] = oid;
    oids_by_name_[relation.name] = oid;
    if (relation.is_table()) {
      oids_by_bare_name_.emplace(relation.bare_name, oid);
    }
    find_keys(relation);
    if (const auto table = relations_.find(relation.table);
        relation.table != oid && table != relations_.end()) {
      table->second.indexes.push_back(oid);
      table->second.has_unique_index |= relation.has_unique_index;
      table->second.has_subtle_index |= relation.has_subtle_index;
    }
  }
  for (auto& [oid, table] : relations_) {
    for (Column& column : table.columns) {
      column.parent = column.parent ? column.parent : parent_by_name(table, column);
      column.is_key = column.is_key || column.parent;
    }
  }
  for (auto& [oid, table] : relations_) {
    for (Column& column : table.columns) {
      column.domain = domain_of(table, column);
    }
  }
}

const Relation* Catalog::by_oid(std::uint32_t oid) const {
  const auto found = relations_.find(oid);
  return found != relations_.end() ? &found->second : nullptr;
}

const Relation* Catalog::by_file_node(std::uint32_t file_node) const {
  const auto found = oids_by_file_node_.find(file_node);
  return found != oids_by_file_node_.end() ? by_oid(found->second) : nullptr;
}

const Relation* Catalog::by_name(const std::string& name) const {
  const auto found = oids_by_name_.find(name);
  return found != oids_by_name_.end() ? by_oid(found->second) : nullptr;
}

std::vector<const Relation*> Catalog::in_any_schema(const std::string& name) const {
  std::vector<const Relation*> tables;
  for (auto [entry, end] = oids_by_bare_name_.equal_range(name); entry != end; ++entry) {
    tables.push_back(by_oid(entry->second));
  }
  return tables;
}

const Relation* Catalog::in_schema(const std::string& schema, const std::string& name) const {
  return by_name(schema == "public" ? name : schema + '.' + name);
}

void Catalog::move_to_file(std::uint32_t oid, std::uint32_t file_node) {
  if (const auto known = relations_.find(oid); known != relations_.end()) {
    oids_by_file_node_.erase(std::exchange(known->second.file_node, file_node));
    oids_by_file_node_[file_node] = oid;
  }
}

/// As company_id refers to companies, in a schema that declares no foreign keys.
std::optional<Column::Parent> Catalog::parent_by_name(const Relation& table,
                                                      const Column& column) const {
  const std::string& name = column.name;
  if (name.size() < 4 || (!name.ends_with("_id") && !name.ends_with("Id"))) {
    return std::nullopt;
  }
  const std::string stem = name.substr(0, name.size() - (name.ends_with("_id") ? 3 : 2));
  const std::string own = stem == "parent" || stem == "root" ? table.bare_name : stem;
  for (const std::string& guess :
       {own, stem + 's', stem + "es", stem.substr(0, stem.size() - 1) + "ies"}) {
    const Relation* parent = in_schema(table.schema, guess);
    if (parent == nullptr || parent->unique_indexes.empty() || parent->key.size() != 1) {
      continue;
    }
    if (const Column& key = parent->columns[parent->key.front()];
        key.type == column.type && &key != &column) {
      return {{parent->oid, key.number}};
    }
  }
  return std::nullopt;
}

std::string Catalog::domain_of(const Relation& table, const Column& column) const {
  const Relation* owner = &table;
  const Column* key = &column;
  for (int hops = 0; key->parent && hops < longest_chain_of_references; ++hops) {
    owner = by_oid(key->parent->table);
    key = &owner->columns.at(owner->place_of(key->parent->number).value());
  }
  return by_oid(owner->root)->bare_name + '.' + key->name;
}

}  // namespace unknot::tool
