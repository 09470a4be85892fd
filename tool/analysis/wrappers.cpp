#include "analysis/wrappers.hpp"

#include <algorithm>

#include "analysis/savepoints.hpp"

namespace unknot::tool {
namespace {

bool has_statement(const RecordedTransaction& transaction, SqlForm::Kind kind) {
  return std::ranges::any_of(transaction.statements,
                             [&](const Statement& one) { return one.form->kind == kind; });
}

/// It wrote, and was rolled back though nothing had gone wrong.
bool is_undone_on_purpose(const RecordedTransaction& transaction) {
  const std::vector<Statement>& all = transaction.statements;
  return !transaction.commits && all.size() > 2 && all.front().form->kind == SqlForm::Kind::begin &&
         all.back().answer.sqlstate.empty() &&
         (all[all.size() - 2].answer.sqlstate.empty() ||
          has_statement(transaction, SqlForm::Kind::savepoint)) &&
         std::ranges::any_of(all, &Statement::may_have_written);
}

/// Where a test that makes its own rows goes on to change or lock them.
std::optional<std::size_t> end_of_fixtures(const RecordedTransaction& transaction) {
  const auto& all = transaction.statements;
  const auto use = std::ranges::find_if(all, [](const Statement& statement) {
    return statement.form->kind != SqlForm::Kind::insert &&
           std::ranges::any_of(statement.locks, [](const SeenLock& lock) {
             return lock.kind == LockTarget::Kind::row && lock.is_own_row;
           });
  });
  return use != all.end() ? std::optional{static_cast<std::size_t>(use - all.begin())}
                          : std::nullopt;
}

}  // namespace

Wrappers::Wrappers(const Recording& recording, std::size_t savepoint_depth)
    : depth_(savepoint_depth) {
  std::size_t undone = 0;
  std::size_t with_savepoints = 0;
  std::size_t with_fixtures = 0;
  for (const RecordedTransaction& transaction : recording.transactions) {
    if (is_undone_on_purpose(transaction)) {
      ++undone;
      with_fixtures += end_of_fixtures(transaction) ? 1U : 0U;
      with_savepoints += has_statement(transaction, SqlForm::Kind::savepoint) ? 1U : 0U;
    }
  }
  suite_rolls_back_ = with_fixtures > 1;
  suite_uses_savepoints_ = with_savepoints > 1 && with_savepoints * 10 >= undone;
}

std::vector<Stretch> Wrappers::stretches_of(const RecordedTransaction& transaction) const {
  const std::size_t size = transaction.statements.size();
  if (transaction.statements.front().form->kind != SqlForm::Kind::begin) {
    return {{0, size}};
  }
  const bool has_savepoint = has_statement(transaction, SqlForm::Kind::savepoint);
  const bool is_test = is_undone_on_purpose(transaction);
  if (depth_ > 0 ? !transaction.commits || has_savepoint
                 : is_test && (has_savepoint || suite_uses_savepoints_)) {
    return split(transaction);
  }
  if (const auto first = is_test ? end_of_fixtures(transaction) : std::nullopt) {
    return {{*first, size, true}};
  }
  return {{0, size, is_test && suite_rolls_back_}};
}

std::vector<Stretch> Wrappers::split(const RecordedTransaction& transaction) const {
  const Statements statements = statements_of(transaction);
  const std::vector<SavepointScope> scopes = savepoint_scopes(statements);
  // A savepoint that is rolled back for no error wraps a test too.
  const auto is_transaction = [&](const SavepointScope& scope) {
    const bool is_first_use = statements[scope.first]->form->kind == SqlForm::Kind::savepoint;
    const bool has_failed = scope.was_undone && !statements[scope.end - 1]->answer.sqlstate.empty();
    return depth_ > 0 ? scope.depth == depth_ : (scope.was_released || has_failed) && is_first_use;
  };
  std::vector<Stretch> stretches;
  for (std::size_t at = 1; at < statements.size(); ++at) {
    const auto scope = std::ranges::lower_bound(scopes, at, {}, &SavepointScope::first);
    if (scope != scopes.end() && scope->first == at && is_transaction(*scope)) {
      stretches.push_back({at + 1, scope->end});
      at = scope->end - 1;
    } else if (!statements[at]->form->is_control()) {
      stretches.push_back({at, at + 1});
    }
  }
  return stretches;
}

}  // namespace unknot::tool
