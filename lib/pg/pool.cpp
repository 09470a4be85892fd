#include <utility>

#include <unknot/pool.hpp>

#include "access.hpp"
#include "order/validator.hpp"
#include "pg/connect.hpp"
#include "pg/session_pool.hpp"
#include "values/bounds.hpp"

namespace unknot {

Pool::Pool(std::string_view conninfo, PoolOptions options, std::source_location where) {
  constexpr std::size_t max_size = 10'000;
  pg::validate_conninfo(std::string{conninfo}, where);
  detail::require_count("PoolOptions::size", options.size, 1, max_size, where);
  detail::require_duration("PoolOptions::max_wait", options.max_wait, {}, where);
  detail::require_duration("PoolOptions::long_hold", options.long_hold, {}, where);
  detail::require_listener(options.validation, options.observer.get(), where);
  sessions_ = std::make_shared<pg::SessionPool>(std::string{conninfo}, std::move(options));
}

Connection Pool::acquire(std::source_location where) {
  return detail::Access::connection(sessions_->acquire(pg::no_deadline, where));
}

}  // namespace unknot
