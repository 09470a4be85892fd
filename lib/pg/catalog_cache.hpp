// What one connection has learned from the catalogs, kept for a minute so that DDL is noticed.
#pragma once

#include <any>
#include <memory>
#include <string>
#include <unordered_map>

#include "pg/deadline.hpp"

namespace unknot::pg {

class CatalogCache {
 public:
  /// Calls `look_up` unless its answer for `key` is at hand. Failures are not remembered.
  template <class Answer, class LookUp>
  std::shared_ptr<const Answer> get(const std::string& key, const LookUp& look_up) {
    if (answers_.size() >= max_answers || has_passed(expiry_)) {
      answers_.clear();
      expiry_ = Clock::now() + lifetime;
    }
    if (const auto known = answers_.find(key); known != answers_.end()) {
      return std::any_cast<std::shared_ptr<const Answer>>(known->second);
    }
    auto answer = std::make_shared<const Answer>(look_up());
    answers_.emplace(key, answer);
    return answer;
  }

  void clear() { answers_.clear(); }

 private:
  static constexpr std::size_t max_answers = 1024;
  static constexpr std::chrono::minutes lifetime{1};

  std::unordered_map<std::string, std::any> answers_;
  Deadline expiry_;
};

}  // namespace unknot::pg
