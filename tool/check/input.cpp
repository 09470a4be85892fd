#include <algorithm>
#include <filesystem>

#include <fmt/core.h>

#include <unknot/error.hpp>

#include "check/check.hpp"
#include "sql/parse_spec.hpp"
#include "sql/sql_files.hpp"
#include "system/text_file.hpp"
#include "values/bounds.hpp"

namespace unknot::tool {
namespace {

constexpr std::size_t max_checked_sessions = 16;
constexpr std::size_t max_checked_steps = 500;

bool is_spec_file(const std::string& path) {
  return lower_case(std::filesystem::path{path}.extension()) == ".spec";
}

/// The first file's steps are a1, a2 and so on, the second's b1, b2.
void add_transaction_file(const std::string& path, Spec& spec) {
  SpecSession session = load_transaction(path);
  const char letter = static_cast<char>('a' + spec.sessions.size());
  if (std::ranges::count(spec.sessions, session.name, &SpecSession::name) > 0) {
    session.name += fmt::format("_{}", letter);
  }
  for (std::size_t step = 0; step < session.steps.size(); ++step) {
    session.steps[step].name = fmt::format("{}{}", letter, step + 1);
  }
  spec.sessions.push_back(std::move(session));
}

}  // namespace

CheckInput load_check_input(const std::vector<std::string>& files,
                            const std::vector<std::string>& schema_files) {
  CheckInput input{.with_copies = std::ranges::none_of(files, is_spec_file)};
  if (!input.with_copies && files.size() > 1) {
    throw UsageError{{.message = "a spec is checked by itself",
                      .hint = "Give one .spec file, or SQL files with --schema."}};
  }
  detail::require_count("the number of transaction files", files.size(), 1, max_checked_sessions,
                        {});
  if (input.with_copies) {
    for (const std::string& path : files) {
      add_transaction_file(path, input.spec);
    }
  } else {
    input.spec = load_spec(files.front());
  }

  std::vector<SqlBlock> schema;
  for (const std::string& path : schema_files) {
    std::ranges::move(load_schema(path), std::back_inserter(schema));
  }
  if (!schema.empty()) {
    input.spec.teardown.reset();  // it would not undo the schema files
    input.spec.setup.insert(input.spec.setup.begin(), schema.begin(), schema.end());
  }

  std::size_t steps = 0;
  for (const SpecSession& session : input.spec.sessions) {
    steps += session.steps.size();
  }
  detail::require_count("the number of sessions", input.spec.sessions.size(), 1,
                        max_checked_sessions, {});
  detail::require_count("the number of steps", steps, 1, max_checked_steps, {});
  return input;
}

}  // namespace unknot::tool
