#include <iostream>
#include <system_error>

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <unknot/error.hpp>
#include <unknot/transfer_batcher.hpp>

#include "cli/account_flags.hpp"
#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "transfers/order.hpp"
#include "values/random.hpp"

namespace unknot::tool {
namespace {

/// A constraint, a trigger or the column's range turned the transfer down.
bool is_rejection(const Error& error) {
  const std::string& code = error.sqlstate();
  return code == "22003" || code.starts_with("23") || code == "P0001";
}

/// Text that is not UTF-8, or not of the key column's type.
bool is_bad_input(const Error& error) {
  return error.sqlstate().starts_with("22") && !is_rejection(error);
}

class TransferCommand : public Command {
 public:
  Usage usage() override {
    return {
        .name = "transfer",
        .summary = "Move money between two rows of your table, once, with a journal row",
        .example = "unknot transfer -d shop --table accounts --id order-1042 1 2 19.99",
        .flags = where_.between(
            {
                {"FROM", &from_, "The sender's key", "", true},
                {"TO", &to_, "The recipient's key", "", true},
                {"AMOUNT", &amount_, "An exact amount, such as 19.99", "", true},
            },
            {
                {"--limit-column", &where_.accounts.limit_column,
                 "Its lowest balance, NULL for none", "COLUMN"},
                {"--currency-column", &where_.accounts.currency_column, "Its currency", "COLUMN"},
                {"--metadata", &metadata_, "Kept in the journal", "JSON"},
                {"--id", &id_, "An idempotency key: money moves once per id", "KEY"},
                {"--require-id", &where_.accounts.require_id, "Move nothing without a proper --id"},
                {"--timeout", &timeout_, "Give up after this long (default 30s)", "TIME"},
            })};
  }

  int run(const CommonFlags& common) override {
    Output output{common};
    check_id();
    Transfer request{
        .from = from_, .to = to_, .amount = {}, .id = id_.value_or(""), .metadata = metadata_};
    try {
      request.amount = Decimal{amount_};
    } catch (const UsageError& error) {
      report(output, to_string(TransferOutcome::invalid_amount), request.id, error.message());
      throw;
    }
    request.id =
        detail::Order::accept(detail::as_one_leg(request), false, detail::random_int64(), {}).id;
    if (!id_) {
      // Shown first, because the transfer may commit even if this process is killed.
      std::cerr << "unknot: without --id, a repeat moves the money again. If this is interrupted, "
                   "repeat it with --id "
                << request.id << '\n';
    }

    try {
      const TransferResult result = send(common, request);
      report(output, to_string(result.outcome), result.id, result.reason);
      if (result.outcome == TransferOutcome::invalid_amount) {
        throw UsageError{{.message = result.reason}};
      }
      return result.ok() ? exit_done : exit_finding;
    } catch (const OutcomeUnknown& error) {
      report(output, "unknown", request.id, error.message());
      throw;
    } catch (const DeadlineExceeded& error) {
      report(output, "timed_out", request.id, error.message());
      throw;
    } catch (const Error& error) {
      if (is_bad_input(error)) {
        throw UsageError{error.fields()};
      }
      if (!is_rejection(error)) {
        throw;
      }
      report(output, "rejected", request.id, error.message());
      return exit_finding;
    }
  }

 private:
  void check_id() const {
    if (id_ && id_->empty()) {
      throw UsageError{{.message = "--id is empty, so a repeat would move the money again",
                        .hint = "Give a key. If it comes from a shell variable, that is unset."}};
    }
    if (!id_ && where_.accounts.require_id) {
      throw UsageError{{.message = "--require-id is set, and there is no --id",
                        .hint = "Give a key that names this payment, such as --id order-1042."}};
    }
    // After `--id $UNSET`, the next flag is taken for the key.
    if (id_ && (id_->starts_with("--") || id_->find_first_not_of(" \t") == std::string::npos)) {
      const UsageError doubt{
          {.message = fmt::format("--id is \"{}\", which looks like no key", *id_),
           .hint = "If it comes from a shell variable, that may be unset."}};
      if (where_.accounts.require_id || id_ == "--require-id") {
        throw UsageError{doubt};
      }
      print_error(doubt);
    }
  }

  TransferResult send(const CommonFlags& common, const Transfer& request) {
    BatcherOptions options;
    options.deadline = std::max(timeout_.value_or(options.deadline), std::chrono::milliseconds{1});
    Pool pool{common.conninfo()};
    return TransferBatcher{pool, where_.parsed(), options}.transfer(request);
  }

  void report(Output& output, std::string_view outcome, const std::string& id,
              const std::string& reason) const {
    try {
      print(output, outcome, id, reason);
    } catch (const std::system_error& error) {
      throw std::runtime_error{fmt::format("{}. The outcome was: {}", error.what(), outcome)};
    }
  }

  void print(Output& output, std::string_view outcome, const std::string& id,
             const std::string& reason) const {
    if (output.is_json()) {
      output.json({{"outcome", outcome},
                   {"id", id},
                   {"from", from_},
                   {"to", to_},
                   {"amount", amount_},
                   {"reason", reason}});
    } else if (reason.empty()) {
      output.text(fmt::format("{}: {} from {} to {} (id {})\n", outcome, amount_, from_, to_, id));
    } else {
      output.text(fmt::format("{}: {}\n", outcome, reason));
    }
  }

  std::string from_;
  std::string to_;
  std::string amount_;
  AccountFlags where_;
  std::string metadata_;
  std::optional<std::string> id_;
  Flag::Duration timeout_;
};

}  // namespace

std::shared_ptr<Command> make_transfer_command() {
  return std::make_shared<TransferCommand>();
}

}  // namespace unknot::tool
