// Transactions that take effect once per key, however often and from wherever they are asked for.
// Needs unknot's tables: see migrate().
#pragma once

#include <chrono>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <source_location>
#include <string>
#include <type_traits>
#include <utility>

#include <unknot/transact.hpp>

namespace unknot {

/// The longest idempotency key or transfer id, in bytes.
inline constexpr std::size_t max_idempotency_key_size = 1024;

struct Idempotency {
  std::string key;
  /// Whatever tells this request from another, such as its body. Only a SHA-256 of it is stored.
  std::string request{};
};

namespace detail {

template <class T>
concept Storable = std::is_void_v<T> || (Bindable<T> && Readable<T>);

Text run_once(Pool& pool, const Idempotency& idempotency, const TransactOptions& options,
              const std::function<Text(Transaction&)>& work, std::source_location where);

}  // namespace detail

/// Like transact(), but stores the key and the callable's result in the same transaction. A repeat
/// returns that result and runs nothing; the same key with another request throws KeyReused. A
/// COMMIT whose answer was lost is settled by looking for the key.
template <detail::RunsToItsEnd<Transaction&> Callable>
  requires detail::Storable<detail::ResultOf<Callable>>
detail::ResultOf<Callable> transact_once(
    Pool& pool, const Idempotency& idempotency, const TransactOptions& options, Callable&& callable,
    std::source_location where = std::source_location::current()) {
  using Value = detail::ResultOf<Callable>;
  const auto work = [&](Transaction& tx) -> detail::Text {
    if constexpr (std::is_void_v<Value>) {
      std::invoke(callable, tx);
      return std::nullopt;
    } else {
      return detail::encode<Value>(std::invoke(callable, tx));
    }
  };
  [[maybe_unused]] const detail::Text stored =
      detail::run_once(pool, idempotency, options, work, where);
  if constexpr (!std::is_void_v<Value>) {
    return detail::decode<Value>(stored);
  }
}

template <detail::RunsToItsEnd<Transaction&> Callable>
  requires detail::Storable<detail::ResultOf<Callable>>
detail::ResultOf<Callable> transact_once(
    Pool& pool, const Idempotency& idempotency, Callable&& callable,
    std::source_location where = std::source_location::current()) {
  return unknot::transact_once(pool, idempotency, TransactOptions{}, callable, where);
}

/// Deletes the keys stored more than `age` ago, a few thousand per transaction, and returns how
/// many. A request whose key is gone runs again. The transfer journal is not touched.
std::uint64_t prune_idempotency_keys(Pool& pool, std::chrono::seconds age,
                                     std::source_location where = std::source_location::current());

}  // namespace unknot
