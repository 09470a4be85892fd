#include "capture/statements.hpp"

#include <algorithm>
#include <utility>

#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

struct ScriptPart {
  std::shared_ptr<const std::string> sql;
  std::string_view with_comments;
};

std::vector<ScriptPart> parts_of(const Request& request) {
  const std::string_view sql = *request.sql;
  const std::size_t semicolon = sql.find(';');
  if (!request.is_script ||
      sql.find_first_not_of("; \t\r\n", semicolon) == std::string_view::npos) {
    return {{request.sql, sql}};
  }
  const std::vector<SqlToken> tokens = scan_sql(sql).tokens;
  const std::vector<std::string_view> texts = split_statements(tokens);
  if (texts.size() <= 1) {
    return {{request.sql, sql}};  // with its comments, which may hold tags
  }
  std::vector<ScriptPart> parts;
  const char* start = sql.begin();
  auto ending = tokens.begin();
  for (const std::string_view& text : texts) {
    ending = std::find_if(ending, tokens.end(), [&](const SqlToken& token) {
      return token.text == ";" && token.text.begin() >= text.end();
    });
    const char* end = &text == &texts.back() ? sql.end() : ending->text.end();
    parts.push_back({std::make_shared<std::string>(text), {std::exchange(start, end), end}});
  }
  return parts;
}

bool may_have_tags(std::string_view sql) {
  return sql.find("file='") != std::string_view::npos ||
         sql.find("source_location='") != std::string_view::npos;
}

}  // namespace

StatementReader::~StatementReader() {
  notes_.forget(backend_);
}

std::vector<Statement> StatementReader::statements_of(int backend, Exchange& exchange) {
  if (std::exchange(backend_, backend) != backend) {
    notes_.watch(backend);
  }
  std::vector<Statement> statements;
  for (Request& request : exchange.requests) {
    const std::vector<ScriptPart> parts = parts_of(request);
    const SharedSite noted = notes_.site_of_request(backend, *request.sql);
    for (std::size_t index = 0; index < std::min(parts.size(), request.outcomes.size()); ++index) {
      const auto& [sql, with_comments] = parts[index];
      const bool needs_tags = (!noted || noted->stack.empty()) && may_have_tags(with_comments);
      const SharedSite tagged = needs_tags ? notes_.site_in_tags(with_comments) : nullptr;
      Outcome& outcome = request.outcomes[index];
      add({.sql = sql,
           .parameters = std::exchange(request.parameters, {}),
           .copy_data = std::move(outcome.copy_data),
           .answer = std::move(outcome.answer),
           .site = tagged ? tagged : noted},
          statements);
    }
  }
  return statements;
}

void StatementReader::add(Statement statement, std::vector<Statement>& statements) {
  const Answer& answer = statement.answer;
  if (answer.tag == "PREPARE") {
    prepared_.learn(*statement.sql);
  }
  const bool is_empty = answer.tag.empty() && answer.sqlstate.empty() && answer.cells.empty();
  if (is_empty || answer.tag == "PREPARE" || answer.tag.starts_with("DEALLOCATE")) {
    return;
  }
  statement.form = forms_.form_of(*statement.sql);
  if (const auto sql = statement.form->kind == SqlForm::Kind::other
                           ? prepared_.expanded(*statement.sql)
                           : std::nullopt) {
    statement.sql = std::make_shared<std::string>(*sql);
    statement.form = forms_.form_of(*sql);
  }
  statements.push_back(std::move(statement));
}

}  // namespace unknot::tool
