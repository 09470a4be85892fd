// Sends a transfer by each path in turn, so that one scenario tests them all.
#pragma once

#include "transfers/fixture.hpp"

namespace unknot::test {

enum class Way { joined, batcher, warm_batcher, sql };

class TransferRules : public Transfers, public testing::WithParamInterface<Way> {
 protected:
  TransferResult send(const Transfer& request) {
    if (GetParam() == Way::sql) {
      const MultiLegResult result =
          call("transfer($1, $2, $8, $9, $10, $3, $4, $5, $6, $7)", request.id, request.metadata,
               request.from.to_string(), request.to.to_string(), request.amount);
      return {result.outcome, result.id, result.reason};
    }
    if (GetParam() == Way::joined) {
      return transact(pool, [&](Transaction& tx) { return transfer(tx, accounts, request); });
    }
    return make_batcher()->transfer(request);
  }

  MultiLegResult send_legs(const MultiLegTransfer& request) {
    if (GetParam() == Way::sql) {
      std::string legs;
      for (const auto& [from, to, amount] : request.legs) {
        legs += std::string{legs.empty() ? "" : ","} + R"({"from_account": ")" + from.to_string() +
                R"(", "to_account": ")" + to.to_string() + R"(", "amount": )" + amount.to_string() +
                "}";
      }
      return call("transfer_legs($1, $2, $8, $3, $4, $5, $6, $7)", request.id, request.metadata,
                  '[' + legs + ']');
    }
    if (GetParam() == Way::joined) {
      return transact(pool, [&](Transaction& tx) { return transfer_legs(tx, accounts, request); });
    }
    return make_batcher()->transfer_legs(request);
  }

  MultiLegResult reverse(const Reversal& request) {
    if (GetParam() == Way::sql) {
      return call("reverse_transfer($1, $2, $8, $3, $4, $5, $6, $7)", request.id, request.metadata,
                  request.reverses);
    }
    return transact(pool, [&](Transaction& tx) { return reverse_transfer(tx, accounts, request); });
  }

  TransferOutcome outcome(const Key& from, const Key& to, const char* amount,
                          const std::string& id = "") {
    return send({.from = from, .to = to, .amount = Decimal{amount}, .id = id}).outcome;
  }

  Accounts accounts;
  std::vector<Key> spare{5, 6};

 private:
  std::unique_ptr<TransferBatcher> make_batcher() {
    auto batcher = std::make_unique<TransferBatcher>(pool, accounts);
    for (int round = 0; GetParam() == Way::warm_batcher && round < 4; ++round) {
      const bool forth = round % 2 == 0;
      std::ignore = batcher->transfer({spare[forth ? 0 : 1], spare[forth ? 1 : 0], 1});
    }
    return batcher;
  }

  template <class... More>
  MultiLegResult call(const std::string& function, const std::string& id,
                      const std::string& metadata, const More&... more) {
    try {
      const auto [name, its_id, leg, reason] =
          pool.acquire()
              .exec("SELECT * FROM unknot." + function, accounts.table,
                    id.empty() ? "made-up-" + std::to_string(++ids_made_) : id,
                    metadata.empty() ? std::nullopt : std::optional{metadata}, accounts.key_column,
                    accounts.balance_column, accounts.limit_column, accounts.currency_column,
                    more...)
              .row()
              .template as<std::string, std::string, std::optional<int>, std::string>();
      int number = 0;
      while (to_string(static_cast<TransferOutcome>(number)) != name) {
        ++number;
      }
      return {{static_cast<TransferOutcome>(number), its_id, reason}, leg};
    } catch (const Error& error) {
      if (error.sqlstate() == "22023") {
        throw UsageError{error.fields()};
      }
      throw;
    }
  }

  int ids_made_ = 0;
};

}  // namespace unknot::test
