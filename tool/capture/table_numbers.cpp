#include "capture/table_numbers.hpp"

#include <algorithm>

#include "model/type_oids.hpp"

namespace unknot::tool {

void TableNumbers::learn(std::uint32_t database, const Catalog& catalog,
                         const std::set<std::string>& functions) {
  const std::scoped_lock lock{mutex_};
  functions_.insert(functions.begin(), functions.end());
  for (const auto& [oid, relation] : catalog.all()) {
    const Relation* table = catalog.by_oid(relation.table);
    std::uint32_t number = no_table;
    if (table != nullptr && table->is_table()) {
      const RecordedTable known{
          {table->schema, table->bare_name}, table->is_unlogged, table->has_deferred_trigger};
      const auto [entry, is_new] = numbers_.try_emplace(known, tables_.size());
      if (is_new) {
        tables_.push_back(known);
      }
      number = entry->second;
    }
    by_oid_[{database, oid}] = number;
    by_file_node_[{database, relation.file_node}] = number;
    if (relation.has_deferred_trigger || !relation.deferred_partners.empty()) {
      has_deferred_triggers_ = true;
    }
    if (relation.runs_code || relation.kind == 'p') {
      varying_tables_.insert(relation.bare_name);
    }
  }
}

std::uint32_t TableNumbers::by_oid(std::uint32_t database, std::uint32_t oid) const {
  const std::scoped_lock lock{mutex_};
  const auto found = by_oid_.find({database, oid});
  return found != by_oid_.end() ? found->second : Recording::unknown_table;
}

std::uint32_t TableNumbers::by_file_node(std::uint32_t database, std::uint32_t file_node) const {
  if (file_node < oids::first_of_users) {
    return no_table;
  }
  const std::scoped_lock lock{mutex_};
  const auto found = by_file_node_.find({database, file_node});
  return found != by_file_node_.end() ? found->second : Recording::unknown_table;
}

std::string TableNumbers::name_of(std::uint32_t table) const {
  const std::scoped_lock lock{mutex_};
  return tables_.at(table).name.name;
}

std::vector<RecordedTable> TableNumbers::all() const {
  const std::scoped_lock lock{mutex_};
  return tables_;
}

bool TableNumbers::may_vary(const SqlForm& form) const {
  const std::scoped_lock lock{mutex_};
  return form.calls("advisory") || form.calls("nextval") || form.calls("set_config") ||
         std::ranges::any_of(form.functions,
                             [&](const std::string& name) { return functions_.contains(name); }) ||
         std::ranges::any_of(form.tables, [&](const NamedTable& table) {
           return varying_tables_.contains(table.name);
         });
}

}  // namespace unknot::tool
