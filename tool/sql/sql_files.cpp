#include "sql/sql_files.hpp"

#include <algorithm>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include <unknot/error.hpp>

#include "sql/literal.hpp"
#include "sql/script.hpp"
#include "sql/statement_kind.hpp"
#include "sql/tokens.hpp"
#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

constexpr std::string_view if_there_sql =
    "BEGIN EXECUTE {}; EXCEPTION WHEN undefined_table OR undefined_column OR undefined_object OR "
    "undefined_function OR invalid_schema_name THEN NULL; END";

bool concerns_roles(const StatementWords& statement) {
  return statement.starts({"grant", "revoke", "alter default privileges", "security label",
                           "set session authorization", "set role", "reassign owned", "drop owned",
                           "create user mapping", "alter user mapping", "drop user mapping",
                           "comment on policy"}) ||
         (statement.starts({"alter"}) && statement.has("owner to")) ||
         (statement.starts({"create policy", "alter policy"}) && statement.has("to"));
}

/// CREATE SCHEMA shop AUTHORIZATION clerk
void drop_schema_owner(std::string& sql) {
  const std::vector<SqlToken> tokens = scan_sql(sql).tokens;
  if (tokens.size() > 4 && tokens[tokens.size() - 2].word() == "authorization") {
    sql.resize(static_cast<std::size_t>(tokens[tokens.size() - 2].text.data() - sql.data()));
  }
}

/// `pg_dump --clean` begins by dropping all that it will create, and first empties some views. An
/// empty database has none of it.
void tolerate_absent_objects(std::vector<SqlBlock>& blocks) {
  std::vector<SqlBlock*> pending;
  for (SqlBlock& block : blocks) {
    const StatementWords statement{block.sql};
    if (statement.starts({"create or replace view"})) {
      pending.push_back(&block);
    } else if (statement.starts({"create"})) {
      return;
    } else if (statement.starts({"drop", "alter"}) && statement.has("drop") &&
               !statement.has("concurrently")) {
      pending.push_back(&block);
      for (SqlBlock* cleaning : std::exchange(pending, {})) {
        cleaning->sql = "DO " + sql_literal(fmt::format(if_there_sql, sql_literal(cleaning->sql)));
      }
    }
  }
}

bool ends(const StatementWords& statement) {
  return statement.ends() && !statement.has("and chain");
}

bool cannot_be_in_transaction(const StatementWords& statement) {
  return statement.starts({"vacuum"}) ||
         (statement.has("concurrently") && !statement.starts({"refresh"}));
}

void require_checkable(const SqlBlock& block) {
  const StatementWords statement{block.sql};
  if (statement.reaches_beyond_database() || statement.starts({"prepare transaction"})) {
    throw UsageError{{.message = block.origin() + ": this would outlast the scratch database",
                      .hint = "Take the statement out of the file."}};
  }
}

}  // namespace

std::vector<SqlBlock> load_schema(const std::string& path) {
  return schema_in(load_text_file(path), path);
}

std::vector<SqlBlock> schema_in(const std::string& text, const std::string& name) {
  std::vector<SqlBlock> blocks;
  bool changes_settings = false;
  for (SqlBlock& block : split_script(text, name)) {
    const StatementWords statement{block.sql};
    if (statement.starts({"copy"}) && statement.has("stdin")) {
      throw UsageError{
          {.message = block.origin() + ": COPY's rows can be read only in its default format",
           .hint = "Use INSERT, or load the rows and run pg_dump."}};
    }
    // Servers before version 17 do not know transaction_timeout.
    if (!statement.reaches_beyond_database() && !concerns_roles(statement) &&
        !statement.starts({"set transaction_timeout", "set default_tablespace"})) {
      changes_settings = changes_settings || statement.starts({"set"});
      if (statement.starts({"create schema"})) {
        drop_schema_owner(block.sql);
      }
      blocks.push_back(std::move(block));
    }
  }
  tolerate_absent_objects(blocks);
  if (changes_settings) {
    blocks.push_back({.sql = "RESET ALL"});  // a dump empties the search path
  }
  return blocks;
}

SpecSession load_transaction(const std::string& path) {
  const std::vector<SqlBlock> blocks = split_script(load_text_file(path), path);
  std::vector<StatementWords> statements;
  statements.reserve(blocks.size());
  for (const SqlBlock& block : blocks) {
    statements.emplace_back(block.sql);
  }
  const auto only_controls = [](const StatementWords& one) { return one.begins() || ends(one); };
  if (std::ranges::all_of(statements, only_controls)) {
    throw UsageError{{.message = path + " holds no statement to check"}};
  }

  SpecSession session{.name = std::filesystem::path{path}.stem()};
  bool is_open = std::ranges::none_of(statements, &StatementWords::begins) &&
                 std::ranges::none_of(statements, cannot_be_in_transaction);
  if (is_open) {
    session.setup = {.sql = "BEGIN", .file = path, .line = 1};
  }
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    require_checkable(blocks[index]);
    is_open = statements[index].begins() || (is_open && !ends(statements[index]));
    if (index == 0 && statements[index].begins()) {
      session.setup = blocks[index];
    } else {
      session.steps.push_back({.block = blocks[index]});
    }
  }
  if (is_open) {
    session.steps.push_back({.block = {"COMMIT", path, blocks.back().line}});
  }
  return session;
}

}  // namespace unknot::tool
