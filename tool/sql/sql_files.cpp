#include "sql/sql_files.hpp"

#include <algorithm>
#include <filesystem>

#include <fmt/format.h>

#include <unknot/error.hpp>

#include "sql/script.hpp"
#include "sql/tokens.hpp"
#include "system/text_file.hpp"

namespace unknot::tool {
namespace {

/// A statement's keywords and names, for telling what kind it is.
class Wording {
 public:
  explicit Wording(const SqlBlock& block)
      : words_(fmt::format(" {} ", fmt::join(sql_words(block.sql), " "))) {}

  [[nodiscard]] bool starts(std::initializer_list<std::string_view> phrases) const {
    return std::ranges::any_of(phrases, [&](std::string_view phrase) {
      return words_.starts_with(fmt::format(" {} ", phrase));
    });
  }

  [[nodiscard]] bool has(std::string_view phrase) const {
    return words_.find(fmt::format(" {} ", phrase)) != std::string::npos;
  }

  [[nodiscard]] bool defines(std::initializer_list<std::string_view> kinds) const {
    return std::ranges::any_of(kinds, [&](std::string_view kind) {
      const std::string what{kind};
      return starts({"create " + what, "alter " + what, "drop " + what, "comment on " + what});
    });
  }

 private:
  std::string words_;
};

bool reaches_beyond_database(const Wording& statement) {
  return statement.defines(
             {"role", "user", "group", "database", "tablespace", "subscription", "system"}) &&
         !statement.defines({"user mapping"});
}

bool concerns_roles(const Wording& statement) {
  return statement.starts({"grant", "revoke", "alter default privileges", "security label",
                           "set session authorization", "reassign owned", "drop owned"}) ||
         (statement.starts({"alter"}) && statement.has("owner to")) ||
         (statement.starts({"create policy"}) && statement.has("to"));
}

bool begins(const Wording& statement) {
  return statement.starts({"begin", "start transaction"});
}

bool ends(const Wording& statement) {
  return statement.starts({"commit", "end", "abort", "rollback"}) && !statement.has("to") &&
         !statement.has("and chain");
}

bool cannot_be_in_transaction(const Wording& statement) {
  return statement.starts({"vacuum"}) ||
         (statement.has("concurrently") && !statement.starts({"refresh"}));
}

void require_checkable(const SqlBlock& block) {
  const Wording statement{block};
  if (reaches_beyond_database(statement) || statement.starts({"prepare transaction"})) {
    throw UsageError{{.message = block.origin() + ": this would outlast the scratch database",
                      .hint = "Take the statement out of the file."}};
  }
}

}  // namespace

std::vector<SqlBlock> load_schema(const std::string& path) {
  std::vector<SqlBlock> blocks;
  bool changes_settings = false;
  for (SqlBlock& block : split_script(load_text_file(path), path)) {
    const Wording statement{block};
    // Servers before version 17 do not know transaction_timeout.
    if (!reaches_beyond_database(statement) && !concerns_roles(statement) &&
        !statement.starts({"set transaction_timeout", "set default_tablespace"})) {
      changes_settings = changes_settings || statement.starts({"set"});
      blocks.push_back(std::move(block));
    }
  }
  if (changes_settings) {
    blocks.push_back({.sql = "RESET ALL"});  // a dump empties the search path
  }
  return blocks;
}

SpecSession load_transaction(const std::string& path) {
  const std::vector<SqlBlock> blocks = split_script(load_text_file(path), path);
  const std::vector<Wording> statements{blocks.begin(), blocks.end()};
  const auto only_controls = [](const Wording& one) { return begins(one) || ends(one); };
  if (std::ranges::all_of(statements, only_controls)) {
    throw UsageError{{.message = path + " holds no statement to check"}};
  }

  SpecSession session{.name = std::filesystem::path{path}.stem()};
  bool is_open = std::ranges::none_of(statements, begins) &&
                 std::ranges::none_of(statements, cannot_be_in_transaction);
  if (is_open) {
    session.setup = {.sql = "BEGIN", .file = path, .line = 1};
  }
  for (std::size_t index = 0; index < blocks.size(); ++index) {
    require_checkable(blocks[index]);
    is_open = begins(statements[index]) || (is_open && !ends(statements[index]));
    if (index == 0 && begins(statements[index])) {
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
