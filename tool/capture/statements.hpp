// Turns one connection's exchanges into single statements, each with its answer and its site.
#pragma once

#include <mutex>

#include "capture/exchange.hpp"
#include "capture/notes.hpp"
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
  StatementReader(SharedForms& forms, Notes& notes) : forms_(forms), notes_(notes) {}
  StatementReader(const StatementReader&) = delete;
  StatementReader& operator=(const StatementReader&) = delete;
  ~StatementReader();

  /// `backend` is the server's process. The first exchange is the login.
  std::vector<Statement> statements_of(int backend, Exchange& exchange);

 private:
  void add(Statement statement, std::vector<Statement>& statements);

  SharedForms& forms_;
  Notes& notes_;
  int backend_ = 0;
  PreparedStatements prepared_;
};

}  // namespace unknot::tool
