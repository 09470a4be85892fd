// Turns one connection's exchanges into single statements, each with its answer.
#pragma once

#include <mutex>

#include "capture/exchange.hpp"
#include "sql/prepared.hpp"

namespace unknot::tool {

/// Safe to share between threads.
class SharedForms {
 public:
  std::shared_ptr<const SqlForm> form_of(std::string_view sql) {
    const std::scoped_lock lock{mutex_};
    return forms_.form_of(sql);
  }

 private:
  std::mutex mutex_;
  FormCache forms_;
};

class StatementReader {
 public:
  explicit StatementReader(SharedForms& forms) : forms_(forms) {}

  std::vector<Statement> statements_of(Exchange& exchange);

 private:
  void add(Statement statement, std::vector<Statement>& statements);

  SharedForms& forms_;
  PreparedStatements prepared_;
};

}  // namespace unknot::tool
