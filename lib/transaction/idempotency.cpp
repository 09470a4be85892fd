#include <algorithm>

#include <fmt/core.h>

#include <unknot/idempotency.hpp>

#include "access.hpp"
#include "schema/missing.hpp"
#include "transaction/runner.hpp"
#include "values/bounds.hpp"
#include "values/random.hpp"
#include "values/sha256.hpp"

namespace unknot {
namespace detail {
namespace {

constexpr std::chrono::seconds settle_limit{30};
constexpr std::uint64_t prune_batch = 5000;

// Waits for any transaction that is inserting the same key, which is what settles a doubtful
// commit. The winner's row is visible only to the next statement.
constexpr std::string_view claim_sql = R"(
  INSERT INTO unknot.idempotency_keys (key, fingerprint, writer) VALUES ($1, $2, $3)
  ON CONFLICT (key) DO NOTHING)";

// A row can be visible before it has reached the synchronous standby. Locking it writes WAL, so
// that the reader's own COMMIT waits until it has.
constexpr std::string_view read_sql =
    "SELECT fingerprint, writer, result FROM unknot.idempotency_keys WHERE key = $1 FOR KEY SHARE";

constexpr std::string_view store_sql =
    "UPDATE unknot.idempotency_keys SET result = $2 WHERE key = $1";

constexpr std::string_view prune_sql = R"(
  DELETE FROM unknot.idempotency_keys
  WHERE key = ANY (ARRAY(
    SELECT key FROM unknot.idempotency_keys
    WHERE created_at < $1::timestamptz
    ORDER BY created_at LIMIT $2
    FOR UPDATE SKIP LOCKED)))";

Bytes to_bytes(std::string_view text) {
  const auto bytes = std::as_bytes(std::span{text});
  return {bytes.begin(), bytes.end()};
}

Text to_text(const std::optional<Bytes>& bytes) {
  if (!bytes) {
    return std::nullopt;
  }
  return std::string{reinterpret_cast<const char*>(bytes->data()), bytes->size()};
}

/// Thrown out of the settling transaction, which must not commit its claim.
struct KeyIsAbsent {};

class OnceCall {
 public:
  OnceCall(const Idempotency& idempotency, std::source_location where)
      : key_(idempotency.key), fingerprint_(sha256(idempotency.request)), where_(where) {}

  Text attempt(Transaction& tx, const std::function<Text(Transaction&)>& work) {
    writer_ = random_int64();
    TransactionState& state = Access::state(tx);
    if (!claim(state)) {
      return stored_result(state);
    }
    Text result = work(tx);
    if (result) {
      state.defer(detail::bind({store_sql, where_}, key_, to_bytes(*result)));
    }
    return result;
  }

  /// Whether the last attempt committed.
  bool settle(Pool& pool, const TransactOptions& outer, pg::Deadline deadline,
              const OutcomeUnknown& doubt) const {
    const TransactOptions options{.name = outer.name + " (settling)",
                                  .isolation = Isolation::read_committed,
                                  .max_attempts = 1000,
                                  .retry_busy_locks = true,
                                  .cancel = outer.cancel};
    bool is_ours = false;
    const auto look = [&](Transaction& tx) {
      TransactionState& state = Access::state(tx);
      if (claim(state)) {
        throw KeyIsAbsent{};
      }
      is_ours = read(state).get<std::int64_t>("writer") == writer_;
    };
    const auto look_again = [](const OutcomeUnknown& /*doubt*/) { return false; };
    try {
      const pg::Deadline limit = std::min(deadline, pg::Clock::now() + settle_limit);
      if (!pg::has_passed(limit)) {
        run_with_retries(pool, options, limit, look, where_, look_again);
        return is_ours;
      }
    } catch (const KeyIsAbsent&) {
      return false;
    } catch (const Error&) {
      throw unsettled(std::current_exception());
    }
    throw unsettled(doubt.cause());
  }

 private:
  bool claim(TransactionState& state) const {
    Statement statement = detail::bind({claim_sql, where_}, key_, fingerprint_, writer_);
    return state.run_one(std::move(statement), explain_missing_schema).affected_rows() == 1;
  }

  [[nodiscard]] Row read(TransactionState& state) const {
    const Result stored = state.run_one(detail::bind({read_sql, where_}, key_));
    if (stored.empty()) {
      throw SerializationFailure{
          {.message = "the idempotency key was pruned while it was being read", .where = where_}};
    }
    return stored.row();
  }

  [[nodiscard]] Text stored_result(TransactionState& state) const {
    const Row stored = read(state);
    if (stored.get<Bytes>("fingerprint") != fingerprint_) {
      throw KeyReused{
          {.message = fmt::format("idempotency key \"{}\" belongs to a different request", key_),
           .hint = "Use a new key for a new request.",
           .where = where_}};
    }
    return to_text(stored.get<std::optional<Bytes>>("result"));
  }

  [[nodiscard]] OutcomeUnknown unsettled(std::exception_ptr cause) const {
    return OutcomeUnknown{
        {.message = fmt::format("the answer to COMMIT was lost, and key \"{}\" could not be looked "
                                "up in time",
                                key_),
         .hint = "Repeat the call with the same key.",
         .where = where_,
         .cause = std::move(cause)}};
  }

  const std::string& key_;
  Bytes fingerprint_;
  std::source_location where_;
  std::int64_t writer_ = 0;  // tells this attempt's row from that of a rival with the same key
};

}  // namespace

Text run_once(Pool& pool, const Idempotency& idempotency, const TransactOptions& options,
              const std::function<Text(Transaction&)>& work, std::source_location where) {
  require_count("the idempotency key's length", idempotency.key.size(), 1, max_idempotency_key_size,
                where);
  if (options.read_only) {
    throw UsageError{{.message = "transact_once() stores its key, so it cannot be read-only",
                      .hint = "Use transact().",
                      .where = where}};
  }
  const pg::Deadline deadline = start_clock(options, where);
  OnceCall call{idempotency, where};
  Text result;
  run_with_retries(
      pool, options, deadline, [&](Transaction& tx) { result = call.attempt(tx, work); }, where,
      [&](const OutcomeUnknown& doubt) { return call.settle(pool, options, deadline, doubt); });
  return result;
}

}  // namespace detail

std::uint64_t prune_idempotency_keys(Pool& pool, std::chrono::seconds age,
                                     std::source_location where) {
  constexpr std::chrono::seconds max_age = std::chrono::years{1000};
  detail::require_count("the age in seconds", static_cast<std::uint64_t>(age.count()), 0,
                        max_age.count(), where);
  const TransactOptions options{.name = "prune idempotency keys",
                                .isolation = Isolation::read_committed};
  std::optional<Timestamp> cutoff;
  const auto prune_some = [&](Transaction& tx) {
    if (!cutoff) {
      cutoff = tx.exec({"SELECT now() - $1", where}, age).value<Timestamp>();
    }
    detail::Statement prune = detail::bind({detail::prune_sql, where}, cutoff, detail::prune_batch);
    return detail::Access::state(tx)
        .run_one(std::move(prune), detail::explain_missing_schema)
        .affected_rows();
  };

  std::uint64_t total = 0;
  for (std::uint64_t deleted = detail::prune_batch; deleted == detail::prune_batch;) {
    deleted = transact(pool, options, prune_some, where);
    total += deleted;
  }
  return total;
}

}  // namespace unknot
