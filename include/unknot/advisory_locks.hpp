// Locks on a name or a number that stands for anything you like. These last until the transaction
// ends; for longer, see SessionLock.
#pragma once

#include <cstddef>
#include <cstdint>
#include <source_location>
#include <string>
#include <string_view>

#include <unknot/key.hpp>
#include <unknot/transaction.hpp>
#include <unknot/wait.hpp>

namespace unknot {

class AdvisoryKey {
 public:
  template <detail::Integer Number>
  AdvisoryKey(Number number) : number_(static_cast<std::int64_t>(number)) {}

  /// The first 8 bytes of the SHA-256 of the name, little-endian and signed, as in django-pglock.
  template <detail::Stringlike Name>
  AdvisoryKey(const Name& name) : number_(hash(name)), name_(name) {}

  /// PostgreSQL's two-integer form, which never conflicts with a number or a name.
  static AdvisoryKey pair(std::int32_t first, std::int32_t second);

  /// For a pair, the first integer is the upper half.
  [[nodiscard]] std::int64_t number() const noexcept { return number_; }
  [[nodiscard]] bool is_pair() const noexcept { return is_pair_; }
  /// Empty unless it was made from a name.
  [[nodiscard]] const std::string& name() const noexcept { return name_; }
  [[nodiscard]] std::string to_string() const;

 private:
  static std::int64_t hash(std::string_view name);

  std::int64_t number_;
  bool is_pair_ = false;
  std::string name_;
};

using AdvisoryKeys = detail::List<AdvisoryKey>;

enum class AdvisoryLock { shared, exclusive };

struct AdvisoryLockOptions {
  AdvisoryLock mode = AdvisoryLock::exclusive;
  Wait wait = Wait::forever();
};

/// Per call. The server keeps all sessions' locks in one table, and refuses logins when it is full.
inline constexpr std::size_t max_advisory_keys = 256;

/// Takes the locks in the declared order, and otherwise in key order. Refused at REPEATABLE READ,
/// where the transaction would not see what the previous holder wrote.
void lock_advisory(Transaction& tx, const AdvisoryKeys& keys,
                   const AdvisoryLockOptions& options = {},
                   std::source_location where = std::source_location::current());

/// Takes all the locks or none, without waiting. The transaction stays usable either way.
[[nodiscard]] bool try_lock_advisory(Transaction& tx, const AdvisoryKeys& keys,
                                     AdvisoryLock mode = AdvisoryLock::exclusive,
                                     std::source_location where = std::source_location::current());

}  // namespace unknot
