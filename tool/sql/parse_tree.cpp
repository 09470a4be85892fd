#include "sql/parse_tree.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <pg_query.h>

#include "sql/normalised.hpp"
#include "sql/query_walker.hpp"

namespace unknot::tool {
namespace {

using FormKind = SqlForm::Kind;

FormKind control_kind(const tree::Node& body) {
  static const std::map<std::string, FormKind> kinds{
      {"TRANS_STMT_BEGIN", FormKind::begin},
      {"TRANS_STMT_START", FormKind::begin},
      {"TRANS_STMT_COMMIT", FormKind::commit},
      {"TRANS_STMT_PREPARE", FormKind::commit},
      {"TRANS_STMT_ROLLBACK", FormKind::rollback},
      {"TRANS_STMT_SAVEPOINT", FormKind::savepoint},
      {"TRANS_STMT_RELEASE", FormKind::release},
      {"TRANS_STMT_ROLLBACK_TO", FormKind::rollback_to}};
  const auto known = kinds.find(tree::text(body, "kind"));
  return known != kinds.end() ? known->second : FormKind::other;
}

bool only_keeps_house(const tree::Node& commands) {
  return std::ranges::all_of(commands, [](const tree::Node& command) {
    const std::string action = tree::text(command["AlterTableCmd"], "subtype");
    return action.find("Trig") != std::string::npos || action == "AT_SetIdentity";
  });
}

FormKind query_kind(const std::string& type, const tree::Node& body, const SqlForm& form,
                    FormKind effect) {
  if (body.contains("intoClause")) {
    return FormKind::definition;
  }
  if (type == "DeleteStmt" && !body.contains("whereClause") && form.tables.size() == 1) {
    return FormKind::emptying;
  }
  if (effect == FormKind::read && form.functions.contains("setval")) {
    return FormKind::housekeeping;
  }
  if (form.tables.empty() && form.functions == std::set<std::string>{"set_config"}) {
    const bool is_local = body.dump().find(R"("boolval":true)") != std::string::npos;
    return is_local ? FormKind::local_setting : FormKind::setting;
  }
  return effect;
}

FormKind utility_kind(const std::string& type, const tree::Node& body) {
  static const std::map<std::string, FormKind> kinds{
      {"ConstraintsSetStmt", FormKind::local_setting},
      {"DiscardStmt", FormKind::setting},
      {"VariableShowStmt", FormKind::read},
      {"FetchStmt", FormKind::read},
      {"ClosePortalStmt", FormKind::read},
      {"ListenStmt", FormKind::read},
      {"UnlistenStmt", FormKind::read},
      {"NotifyStmt", FormKind::read},
      {"VacuumStmt", FormKind::housekeeping},
      {"AlterSeqStmt", FormKind::housekeeping},
      {"CheckPointStmt", FormKind::read},
      {"TruncateStmt", FormKind::emptying},
      {"LockStmt", FormKind::other},
      {"RefreshMatViewStmt", FormKind::other},
      {"DoStmt", FormKind::other},
      {"CallStmt", FormKind::other},
      {"PrepareStmt", FormKind::read},
      {"DeallocateStmt", FormKind::read},
      {"ExecuteStmt", FormKind::other}};
  if (const auto known = kinds.find(type); known != kinds.end()) {
    return known->second;
  }
  if (type == "TransactionStmt") {
    return control_kind(body);
  }
  if (type == "VariableSetStmt") {
    const bool is_local = body.contains("is_local") || tree::text(body, "name") == "TRANSACTION";
    return is_local ? FormKind::local_setting : FormKind::setting;
  }
  if (type == "CopyStmt") {
    return body.contains("is_from") ? FormKind::insert : FormKind::read;
  }
  if (type == "AlterTableStmt" && only_keeps_house(body["cmds"])) {
    return FormKind::housekeeping;
  }
  const tree::Node& made = tree::field(type == "CreateTableAsStmt" ? body["into"] : body,
                                       type == "CreateTableAsStmt" ? "rel" : "relation");
  return tree::text(made, "relpersistence") == "t" ? FormKind::other : FormKind::definition;
}

void add_dropped_tables(const tree::Node& body, SqlForm& form) {
  for (const tree::Node& object : tree::field(body, "objects")) {
    const tree::Node& parts = tree::field(tree::field(object, "List"), "items");
    // A trigger or a policy is named after its table.
    const std::string kind = tree::text(body, "removeType");
    const std::size_t own = kind == "OBJECT_TRIGGER" || kind == "OBJECT_POLICY" ? 1 : 0;
    if (!parts.empty()) {
      form.tables.push_back({tree::name_part(parts, own + 1), tree::name_part(parts, own)});
    }
  }
}

void add_details(const std::string& type, const tree::Node& body, SqlForm& form) {
  form.name = tree::text(body, type == "TransactionStmt" ? "savepoint_name" : "name");
  if (type == "DiscardStmt" && tree::text(body, "target") != "DISCARD_ALL") {
    form.kind = FormKind::read;
  }
  if (type == "DropStmt") {
    add_dropped_tables(body, form);
  }
  if (type == "CreateStmt" || type == "CopyStmt" || type == "AlterTableStmt") {
    form.target = table_named_by(tree::field(body, "relation"));
  }
  form.updates_every_row = type == "UpdateStmt" && !body.contains("whereClause");
  form.creates_table = type == "CreateStmt" && !body.contains("if_not_exists");
  form.changes_tables = form.kind == FormKind::definition || type == "TruncateStmt" ||
                        type == "RefreshMatViewStmt" || type == "AlterTableStmt" ||
                        type == "AlterSeqStmt";
  form.is_table_lock = type == "LockStmt" || type == "RefreshMatViewStmt";
  form.is_concurrent = body.contains("concurrent") && type != "RefreshMatViewStmt";
  form.copies = type == "CopyStmt" && !body.contains("filename");
  for (const NamedTable& table : form.tables) {
    if (body.contains("nowait")) {
      form.unawaited.insert(table.name);
    }
  }
}

std::string reduced_form(const std::string& type, const SqlForm& form,
                         std::set<std::string> parts) {
  if (parts.empty() || form.kind == FormKind::read) {
    for (const NamedTable& table : form.tables) {
      parts.insert(table.name);
    }
  }
  // Elsewhere a function only works out a value.
  if (form.kind == FormKind::other || (form.kind == FormKind::read && form.tables.empty())) {
    parts.insert(form.functions.begin(), form.functions.end());
  }
  const bool is_order_of_locks = form.kind != FormKind::read && !form.order_by.empty();
  return fmt::format(
      "{}: {}{}", type, fmt::join(parts, ", "),
      is_order_of_locks ? fmt::format(" by {}", fmt::join(form.order_by, ", ")) : "");
}

}  // namespace

std::optional<SqlForm> parse_form(std::string_view sql, const std::vector<Literal>& literals) {
  const PgQueryParseResult parsed = pg_query_parse(std::string{sql}.c_str());
  const tree::Node root =
      tree::Node::parse(parsed.error == nullptr ? parsed.parse_tree : "", nullptr, false);
  pg_query_free_parse_result(parsed);
  const tree::Node& statements = tree::field(root, "stmts");
  if (statements.size() != 1) {
    return std::nullopt;
  }
  const tree::Node& statement = statements.front()["stmt"];
  const std::string type = statement.begin().key();
  const tree::Node& body = statement.begin().value();

  SqlForm form{.slots = std::vector<Slot>(literals.size())};
  QueryWalker walker{form, literals};
  walker.walk(statement);
  static const std::set<std::string> queries{"SelectStmt", "InsertStmt", "UpdateStmt",
                                             "DeleteStmt", "MergeStmt",  "DeclareCursorStmt",
                                             "ExplainStmt"};
  form.kind = queries.contains(type) ? query_kind(type, body, form, walker.effect())
                                     : utility_kind(type, body);
  add_details(type, body, form);
  form.reduced = reduced_form(type, form, walker.lock_deciders());
  if (type == "DoStmt") {
    // The scanner reads the block once its dollar quotes are gone.
    std::string block = literals.back().value_in(sql);
    std::erase(block, '$');
    form.reduced += normalised_sql(block);
  }
  form.signature = form.kind == FormKind::update
                       ? fmt::format("{} set {}", form.reduced, fmt::join(form.assigned, ", "))
                       : form.reduced;
  return form;
}

}  // namespace unknot::tool
