// Goes through a parse tree, and ties each literal to the column that it is compared with or stored
// in.
#pragma once

#include <map>

#include "sql/form.hpp"
#include "sql/literals.hpp"
#include "sql/tree_node.hpp"

namespace unknot::tool {

class QueryWalker {
 public:
  QueryWalker(SqlForm& form, const std::vector<Literal>& literals)
      : form_(form), literals_(literals) {}

  void walk(const tree::Node& node);

  /// Such as "id =" and "LCS_FORUPDATE", in no order that the text could change.
  [[nodiscard]] const std::set<std::string>& lock_deciders() const { return deciders_; }
  /// The strongest thing that any part of it does to rows.
  [[nodiscard]] SqlForm::Kind effect() const { return effect_; }

 private:
  using Scope = std::multimap<std::string, NamedTable>;  // by alias

  void visit(const std::string& type, const tree::Node& body);
  void query(const std::string& type, const tree::Node& body);
  void enter(const tree::Node& from, Scope& scope);
  void insertion(const tree::Node& body, const NamedTable& table);
  void assignments(const tree::Node& targets, const NamedTable& table);
  void locking(const tree::Node& clauses);
  void ordering(const tree::Node& keys);
  void comparison(const tree::Node& column, const tree::Node& values, Slot::Use use);
  void operation(const tree::Node& body);
  void tie(const tree::Node& value, const Slot& slot);

  SqlForm& form_;
  const std::vector<Literal>& literals_;
  std::vector<Scope> scopes_;
  std::set<std::string> deciders_;
  SqlForm::Kind effect_ = SqlForm::Kind::read;
  int select_lists_ = 0;  // that the walk is inside
};

NamedTable table_named_by(const tree::Node& range);

}  // namespace unknot::tool
