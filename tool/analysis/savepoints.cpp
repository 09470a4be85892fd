#include "analysis/savepoints.hpp"

#include <algorithm>

namespace unknot::tool {

std::vector<SavepointScope> savepoint_scopes(const Statements& statements) {
  using Kind = SqlForm::Kind;
  std::vector<SavepointScope> scopes;
  std::vector<std::size_t> open;
  for (std::size_t at = 0; at < statements.size(); ++at) {
    const SqlForm& form = *statements[at]->form;
    if (form.kind < Kind::savepoint || form.kind > Kind::rollback_to ||
        !statements[at]->answer.sqlstate.empty()) {
      continue;
    }
    const auto named = std::ranges::find_if(open.rbegin(), open.rend(), [&](std::size_t scope) {
      return form.kind != Kind::savepoint &&
             statements[scopes[scope].first]->form->name == form.name;
    });
    const bool ends_some = named != open.rend();
    for (auto left = ends_some ? named - open.rbegin() + 1 : 0; left > 0; --left) {
      SavepointScope& scope = scopes[open.back()];
      scope.end = at;
      (form.kind == Kind::release ? scope.was_released : scope.was_undone) = true;
      open.pop_back();
    }
    if (form.kind == Kind::savepoint || (form.kind == Kind::rollback_to && ends_some)) {
      open.push_back(scopes.size());
      scopes.push_back({at, statements.size(), open.size()});
    }
  }
  return scopes;
}

Statements statements_of(const RecordedTransaction& transaction) {
  Statements all;
  all.reserve(transaction.statements.size());
  for (const Statement& statement : transaction.statements) {
    all.push_back(&statement);
  }
  return all;
}

Statements standing_statements(const RecordedTransaction& transaction, std::size_t count) {
  Statements standing = statements_of(transaction);
  standing.resize(count);
  for (const SavepointScope& scope : savepoint_scopes(standing)) {
    for (std::size_t at = scope.first; scope.was_undone && at < scope.end; ++at) {
      standing[at] = nullptr;
    }
  }
  std::erase_if(standing, [](const Statement* one) {
    return one == nullptr || one->form->kind <= SqlForm::Kind::rollback_to ||
           !one->answer.sqlstate.empty();
  });
  return standing;
}

}  // namespace unknot::tool
