#include "capture/statements.hpp"

#include "sql/tokens.hpp"

namespace unknot::tool {
namespace {

std::vector<std::shared_ptr<const std::string>> parts_of(const Request& request) {
  const std::string_view sql = *request.sql;
  const std::size_t semicolon = sql.find(';');
  if (!request.is_script ||
      sql.find_first_not_of("; \t\r\n", semicolon) == std::string_view::npos) {
    return {request.sql};
  }
  std::vector<std::shared_ptr<const std::string>> parts;
  for (const std::string_view part : split_statements(scan_sql(sql).tokens)) {
    parts.push_back(std::make_shared<std::string>(part));
  }
  // A lone statement keeps its comments, which may hold tags.
  return parts.size() > 1 ? parts : std::vector{request.sql};
}

}  // namespace

std::vector<Statement> StatementReader::statements_of(Exchange& exchange) {
  std::vector<Statement> statements;
  for (Request& request : exchange.requests) {
    const auto parts = parts_of(request);
    for (std::size_t index = 0; index < std::min(parts.size(), request.outcomes.size()); ++index) {
      Outcome& outcome = request.outcomes[index];
      add({.sql = parts[index],
           .parameters = std::exchange(request.parameters, {}),
           .copy_data = std::move(outcome.copy_data),
           .answer = std::move(outcome.answer)},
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
