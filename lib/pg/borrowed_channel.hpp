// Channels into a transaction that somebody else opened. Each refuses to send anything while no
// transaction is open, since a lock taken then would be gone at once.
#pragma once

#include <memory>
#include <source_location>

#include <unknot/borrowed.hpp>

#include "pg/channel.hpp"

namespace unknot::pg {

std::unique_ptr<Channel> borrow_channel(pg_conn* connection, std::source_location where);
std::unique_ptr<Channel> borrow_channel(std::unique_ptr<detail::ForeignTransaction> foreign,
                                        std::source_location where);

}  // namespace unknot::pg
