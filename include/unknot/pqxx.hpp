// Borrows a transaction of libpqxx 6.4 or 7. Not part of unknot.hpp: include it and link libpqxx.
//
// Deadlocks, serialization failures and lost connections stay libpqxx's own exceptions, so that
// pqxx::perform still retries them. Other server errors become unknot's.
#pragma once

#include <memory>
#include <source_location>
#include <utility>
#include <vector>

#include <pqxx/pqxx>

#include <unknot/borrowed.hpp>
#include <unknot/error.hpp>

namespace unknot {
namespace detail {

class PqxxTransaction final : public ForeignTransaction {
 public:
  explicit PqxxTransaction(pqxx::transaction_base& tx) : tx_(tx) {}

  bool is_open() override {
    if (dynamic_cast<pqxx::dbtransaction*>(&tx_) == nullptr) {
      return false;
    }
    try {
      tx_.exec("");  // libpqxx tells its state only by refusing
      return true;
    } catch (const pqxx::usage_error&) {
      return false;
    }
  }

  Reply run(const Statement& statement) override {
    try {
      return to_reply(execute(statement));
    } catch (const pqxx::transaction_rollback&) {
      throw;
    } catch (const pqxx::sql_error& error) {
      Error::Fields fields{.message = error.what(),
                           .sqlstate = std::string{error.sqlstate()},
                           .where = statement.where};
      if (fields.sqlstate == "55P03") {
        throw LockTimeout{std::move(fields)};
      }
      throw Error{std::move(fields)};
    }
  }

 private:
  pqxx::result execute(const Statement& statement) {
    std::vector<const char*> values;
    values.reserve(statement.parameters.size());
    for (const Parameter& parameter : statement.parameters) {
      values.push_back(parameter.text ? parameter.text->c_str() : nullptr);
    }
#if PQXX_VERSION_MAJOR > 7 || (PQXX_VERSION_MAJOR == 7 && PQXX_VERSION_MINOR >= 6)
    pqxx::params parameters;
    for (const char* value : values) {
      value != nullptr ? parameters.append(pqxx::zview{value}) : parameters.append();
    }
#else
    const auto parameters = pqxx::prepare::make_dynamic_params(values);
#endif
#if PQXX_VERSION_MAJOR > 7 || (PQXX_VERSION_MAJOR == 7 && PQXX_VERSION_MINOR >= 10)
    return tx_.exec(statement.text, parameters);
#else
    return tx_.exec_params(statement.text, parameters);
#endif
  }

  static Reply to_reply(const pqxx::result& result) {
    Reply reply{.affected_rows = static_cast<std::uint64_t>(result.affected_rows())};
    for (decltype(result.columns()) column = 0; column < result.columns(); ++column) {
      reply.columns.emplace_back(result.column_name(column));
    }
    for (const auto& row : result) {
      std::vector<Text>& values = reply.rows.emplace_back();
      for (const auto& field : row) {
        values.push_back(field.is_null() ? Text{} : Text{field.c_str()});
      }
    }
    return reply;
  }

  pqxx::transaction_base& tx_;
};

}  // namespace detail

/// Throws UsageError, now and at each later use, for a nontransaction or one that has ended.
[[nodiscard]] inline BorrowedTransaction borrow(
    pqxx::transaction_base& tx, BorrowOptions options = {},
    std::source_location where = std::source_location::current()) {
  return {std::make_unique<detail::PqxxTransaction>(tx), std::move(options), where};
}

}  // namespace unknot
