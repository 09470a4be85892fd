#include "pg/borrowed_channel.hpp"

#include <new>

#include <libpq-fe.h>

#include "access.hpp"
#include "pg/session.hpp"

namespace unknot::pg {
namespace {

using detail::ForeignTransaction;

UsageError no_transaction(std::source_location where) {
  return UsageError{{.message = "no transaction is open on the borrowed connection",
                     .hint = "Begin one first: locks last only as long as their transaction.",
                     .where = where}};
}

class LibpqChannel : public Channel {
 public:
  LibpqChannel(pg_conn* connection, std::source_location where)
      : connection_(connection), session_(connection) {
    require_ready(where);
  }

  std::vector<Result> run(std::span<const detail::Statement> statements,
                          const RunOptions& options) override {
    require_ready(statements.back().where);
    return session_.run(statements, options);
  }

 private:
  void require_ready(std::source_location where) const {
    const PGTransactionStatusType status = PQtransactionStatus(connection_);
    if (status == PQTRANS_IDLE || status == PQTRANS_UNKNOWN) {
      throw no_transaction(where);
    }
    if (status == PQTRANS_ACTIVE || PQpipelineStatus(connection_) != PQ_PIPELINE_OFF) {
      throw UsageError{{.message = "the borrowed connection is busy or in pipeline mode",
                        .hint = "Read its pending results, and leave pipeline mode, first.",
                        .where = where}};
    }
  }

  pg_conn* connection_;
  Session session_;
};

Result to_result(ForeignTransaction::Reply reply, std::source_location where) {
  const auto require = [](bool allocated) {
    if (!allocated) {
      throw std::bad_alloc{};
    }
  };
  std::shared_ptr<pg_result> made{PQmakeEmptyPGresult(nullptr, PGRES_TUPLES_OK), &PQclear};
  std::vector<PGresAttDesc> columns(reply.columns.size());
  for (std::size_t column = 0; column < columns.size(); ++column) {
    columns[column].name = reply.columns[column].data();
  }
  const int width = static_cast<int>(columns.size());
  require(PQsetResultAttrs(made.get(), width, columns.data()) != 0);

  for (int row = 0; row < std::ssize(reply.rows); ++row) {
    int column = 0;
    for (detail::Text& value : reply.rows[static_cast<std::size_t>(row)]) {
      const int size = value ? static_cast<int>(value->size()) : -1;
      require(PQsetvalue(made.get(), row, column++, value ? value->data() : nullptr, size) != 0);
    }
  }
  return detail::Access::result(std::move(made), where, reply.affected_rows);
}

class ForeignChannel : public Channel {
 public:
  ForeignChannel(std::unique_ptr<ForeignTransaction> foreign, std::source_location where)
      : foreign_(std::move(foreign)) {
    require_open(where);
  }

  std::vector<Result> run(std::span<const detail::Statement> statements,
                          const RunOptions& /*options*/) override {
    require_open(statements.back().where);
    std::vector<Result> results;
    for (const detail::Statement& statement : statements) {
      results.push_back(to_result(foreign_->run(statement), statement.where));
    }
    return results;
  }

 private:
  void require_open(std::source_location where) const {
    if (!foreign_->is_open()) {
      throw no_transaction(where);
    }
  }

  std::unique_ptr<ForeignTransaction> foreign_;
};

}  // namespace

std::unique_ptr<Channel> borrow_channel(pg_conn* connection, std::source_location where) {
  return std::make_unique<LibpqChannel>(connection, where);
}

std::unique_ptr<Channel> borrow_channel(std::unique_ptr<ForeignTransaction> foreign,
                                        std::source_location where) {
  return std::make_unique<ForeignChannel>(std::move(foreign), where);
}

}  // namespace unknot::pg
