#include "confirm/neighbourhood.hpp"

#include <algorithm>

#include <fmt/core.h>

namespace unknot::tool {
namespace {

constexpr std::size_t most_neighbours = 500;  // in one table, at each turn
constexpr int generations_of_parents = 3;

class Neighbourhood {
 public:
  Neighbourhood(Connection& control, FoundRows locked, Profile& profile)
      : control_(control), profile_(profile), rows_(std::move(locked)) {}

  void collect(const std::vector<std::string>& search_path) {
    std::map<std::string, std::set<std::string>> keys;  // by domain
    for (const ProfiledStep& step : profile_.steps) {
      for (const NamedTable& name : step.statement->form->tables) {
        if (const Relation* table = find_table(*profile_.catalog, name, search_path)) {
          used_.insert(table);
        }
      }
      for (const Constant& constant : step.constants) {
        want_named(constant);
      }
      for (const Cell& key : step.returned) {
        keys[key.domain].insert(key.value);
      }
    }
    for (const Relation* table : used_) {
      if (table->key.size() == 1) {
        want(*table, table->key.front(), keys[table->columns[table->key.front()].domain]);
      }
    }
    fetch();
    want_children();
    for (int generation = 0; generation < generations_of_parents; ++generation) {
      want_parents();
      fetch();
    }
    for (auto& [place, row] : rows_) {
      profile_.rows.push_back(std::move(row));
    }
  }

 private:
  using ColumnOf = std::pair<const Relation*, std::size_t>;

  void want(const Relation& table, std::size_t column, const std::set<std::string>& values) {
    for (const std::string& value : values) {
      if (asked_[{&table, column}].insert(value).second) {
        wanted_[table.oid][column].insert(value);
      }
    }
  }

  void want_named(const Constant& constant) {
    if (constant.column == nullptr || !constant.column->is_key) {
      return;
    }
    for (const Cell& part : constant.parts) {
      if (constant.use == Slot::Use::picks) {
        want(*constant.table, constant.table->place_of(constant.column->number).value(),
             {part.value});
      }
      want_parent(*constant.column, part.value);
    }
  }

  void want_parent(const Column& column, const std::string& value) {
    if (column.parent) {
      const Relation& parent = *profile_.catalog->by_oid(column.parent->table);
      want(parent, parent.place_of(column.parent->number).value(), {value});
    }
  }

  void want_parents() {
    for (const auto& [place, row] : rows_) {
      for (std::size_t column = 0; column < row->values.size(); ++column) {
        if (row->values[column]) {
          want_parent(row->table->columns[column], *row->values[column]);
        }
      }
    }
  }

  void want_children() {
    std::map<std::string, std::set<std::string>> keys;
    for (const auto& [place, row] : rows_) {
      if (row->table->key.size() == 1) {
        const Cell key = row->cell(row->table->key.front());
        keys[key.domain].insert(key.value);
      }
    }
    for (const Relation* table : used_) {
      for (std::size_t column = 0; column < table->columns.size(); ++column) {
        if (table->columns[column].parent) {
          want(*table, column, keys[table->columns[column].domain]);
        }
      }
    }
  }

  void fetch() {
    Batch queries;
    std::vector<std::vector<Selector>> asked;
    for (auto& [oid, columns] : std::exchange(wanted_, {})) {
      const Relation& table = *profile_.catalog->by_oid(oid);
      std::vector<Selector>& selectors = asked.emplace_back();
      for (auto& [column, values] : columns) {
        selectors.push_back({&table, column, std::move(values)});
      }
      queries.add(
          fmt::format("{} LIMIT {}", rows_query(table, matching_any(selectors)), most_neighbours));
    }
    auto selectors = asked.begin();
    for (const Result& found : asked.empty() ? std::vector<Result>{} : control_.exec(queries)) {
      rows_.merge(rows_in(found, *selectors->front().table));
      if (found.size() < most_neighbours) {
        std::ranges::move(*selectors, std::back_inserter(profile_.selectors));
      }
      ++selectors;
    }
  }

  Connection& control_;
  Profile& profile_;
  FoundRows rows_;
  std::set<const Relation*> used_;
  std::map<ColumnOf, std::set<std::string>> asked_;
  std::map<std::uint32_t, std::map<std::size_t, std::set<std::string>>> wanted_;
};

}  // namespace

void add_neighbourhood(Connection& control, FoundRows locked,
                       const std::vector<std::string>& search_path, Profile& profile) {
  Neighbourhood{control, std::move(locked), profile}.collect(search_path);
}

}  // namespace unknot::tool
