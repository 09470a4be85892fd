// The user's tables by name, OID and file node, and what they say about their rows' keys.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <unknot/connection.hpp>

namespace unknot::tool {

struct Relation {
  std::uint32_t oid = 0;
  char kind = 'r';   ///< pg_class.relkind
  std::string name;  ///< for people, and unique: with its schema unless that is "public"
  std::string bare_name;
  std::string sql;  ///< quoted and qualified
  std::uint32_t file_node = 0;
  std::uint32_t table = 0;  ///< its own OID, or that of the table that an index belongs to
  bool is_unlogged = false;
  bool has_unique_index = false;
  /// A partial or expression index, or an exclusion constraint: the WAL flags no change of its key.
  bool has_subtle_index = false;
  std::string exclusion_constraint;  ///< a key WITHOUT OVERLAPS is one too
  bool has_deferred_trigger = false;
  /// The tables that its deferrable constraints look at during COMMIT.
  std::vector<std::uint32_t> deferred_partners;
  std::vector<std::uint32_t> indexes;

  [[nodiscard]] bool is_table() const { return table == oid && kind != 'S' && kind != 't'; }
};

struct UniqueIndex {
  std::string name;
  /// An expression that gives "id = 1 AND sku = 'x'", which is also a condition. NULL for a row
  /// that is not in the index.
  std::string label_sql;
  /// An expression that gives the key's values, as an array of SQL constants.
  std::string values_sql;
  /// For ORDER BY, with the index's own collations and operators: its equal keys are ties.
  std::string order_sql;
  std::vector<std::string> columns;      ///< or expressions
  std::vector<std::uint32_t> sequences;  ///< that its columns draw their defaults from
  bool is_deferrable = false;
  bool is_partial = false;
};

class Relations {
 public:
  explicit Relations(Connection& connection);
  /// Cheaper than starting anew, inside a transaction that has run TRUNCATE.
  void refresh_file_nodes(Connection& connection);

  /// These give null for a catalog, and for whatever was made since.
  [[nodiscard]] const Relation* by_oid(std::uint32_t oid) const;
  [[nodiscard]] const Relation* by_file_node(std::uint32_t file_node) const;
  [[nodiscard]] const Relation* by_name(const std::string& name) const;
  [[nodiscard]] const std::map<std::uint32_t, Relation>& all() const { return relations_; }

  [[nodiscard]] bool holds_statistics(std::uint32_t file_node) const {
    return statistics_nodes_.contains(file_node);
  }

  /// The primary key first.
  [[nodiscard]] const std::vector<UniqueIndex>& unique_indexes(std::uint32_t table) const;
  /// Whether a function or a rule has ON CONFLICT, which can wait and leave no trace.
  [[nodiscard]] bool hides_upserts() const { return hides_upserts_; }

 private:
  std::map<std::uint32_t, Relation> relations_;
  std::map<std::uint32_t, std::uint32_t> oids_by_file_node_;
  std::map<std::string, std::uint32_t> oids_by_name_;
  std::map<std::uint32_t, std::vector<UniqueIndex>> unique_indexes_;
  std::set<std::uint32_t> statistics_nodes_;
  bool hides_upserts_ = false;
};

/// The columns that INSERT can set, quoted and separated by commas.
std::string insertable_columns(Connection& connection, const Relation& table);

/// An INSERT of one row, given as the text of the table's row type.
std::string insert_row_sql(Connection& connection, const Relation& table, const std::string& row);

/// A condition that picks the row at this address, by its key where it has one.
std::string describe_row(Connection& connection, const Relations& relations, const Relation& table,
                         const std::string& address);

}  // namespace unknot::tool
