#include "capture/lock_memory.hpp"

#include "recording/values.hpp"

namespace unknot::tool {

bool LockMemory::is_plain(const SqlForm& form, const TableNumbers& tables) {
  using Kind = SqlForm::Kind;
  const bool is_query = form.kind >= Kind::read && form.kind <= Kind::erase;
  return form.kind <= Kind::release || (is_query && !tables.may_vary(form));
}

LockMemory::Held LockMemory::recall(const Observation& seen) {
  if (seen.is_idle && now_->advisory.empty()) {
    return now_ = nothing_;
  }
  const auto known = after_.find(key_of(seen));
  return known != after_.end() ? now_ = known->second : nullptr;
}

LockMemory::Held LockMemory::learn(const Observation& seen, HeldLocks held, bool are_plain) {
  // Advisory keys seldom repeat, and only a new reading shows which outlast a transaction.
  if (!held.advisory.empty()) {
    return now_ = std::make_shared<HeldLocks>(std::move(held));
  }
  Held& state = states_[held];
  state = state ? state : std::make_shared<HeldLocks>(std::move(held));
  if (are_plain && now_->advisory.empty()) {
    after_[key_of(seen)] = state;
  }
  return now_ = state;
}

/// A foreign key is checked only if a row was written.
LockMemory::Key LockMemory::key_of(const Observation& seen) const {
  Key key{now_.get(), {}};
  for (const Statement& statement : seen.statements) {
    const bool is_control = statement.form->is_control();
    key.second.emplace_back(is_control ? nullptr : statement.form.get(),
                            row_count_of(statement.answer) != 0);
  }
  return key;
}

}  // namespace unknot::tool
