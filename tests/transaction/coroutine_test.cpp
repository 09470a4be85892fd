// These are checked by compiling.
#include <coroutine>

#include <unknot/unknot.hpp>

namespace unknot::test {
namespace {

struct Task {
  using promise_type = std::noop_coroutine_promise;
};

/// Says that it is a coroutine's result from the outside, as Asio's awaitable does.
struct Awaitable {};

}  // namespace
}  // namespace unknot::test

template <class... Arguments>
struct std::coroutine_traits<unknot::test::Awaitable, Arguments...> {
  using promise_type = std::noop_coroutine_promise;
};

namespace unknot::test {
namespace {

/// How many of the five calls that take a callable accept one that returns a `Value`.
template <class Value>
constexpr int calls_that_accept() {
  using InTransaction = Value (*)(Transaction&);
  return static_cast<int>(requires(Pool pool, InTransaction call) { transact(pool, call); }) +
         static_cast<int>(requires(Pool pool, InTransaction call) { transact(pool, {}, call); }) +
         static_cast<int>(requires(Transaction tx, InTransaction call) { tx.savepoint(call); }) +
         static_cast<int>(requires(Transaction tx, Value (*call)()) { tx.after_commit(call); }) +
         static_cast<int>(requires(Pool pool, Value (*call)(Job&)) { work(pool, {}, call); });
}

static_assert(calls_that_accept<void>() == 5);
static_assert(calls_that_accept<std::string>() == 5);
static_assert(calls_that_accept<Task>() == 0);
static_assert(calls_that_accept<Awaitable>() == 0);

}  // namespace
}  // namespace unknot::test
