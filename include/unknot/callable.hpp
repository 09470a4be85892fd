// What unknot asks of the code that it calls back.
#pragma once

#include <concepts>
#include <coroutine>
#include <type_traits>

namespace unknot::detail {

template <class Callable, class... Arguments>
concept Coroutine = requires {
  typename std::coroutine_traits<std::invoke_result_t<Callable&, Arguments...>,
                                 Arguments...>::promise_type;
};

/// A coroutine returns at its first suspension, so unknot would commit with the work undone, and
/// the rest would run on a transaction that is gone. Call unknot from the coroutine instead, with
/// an ordinary callable, on a thread that may block.
template <class Callable, class... Arguments>
concept NotACoroutine = !Coroutine<Callable, Arguments...>;

template <class Callable, class... Arguments>
concept RunsToItsEnd =
    std::invocable<Callable, Arguments...> && NotACoroutine<Callable, Arguments...>;

}  // namespace unknot::detail
