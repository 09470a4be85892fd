// The whole library.
#pragma once

#include <unknot/advisory_locks.hpp>
#include <unknot/batch.hpp>
#include <unknot/borrowed.hpp>
#include <unknot/codec.hpp>
#include <unknot/connection.hpp>
#include <unknot/counters.hpp>
#include <unknot/decimal.hpp>
#include <unknot/error.hpp>
#include <unknot/idempotency.hpp>
#include <unknot/key.hpp>
#include <unknot/lock_order.hpp>
#include <unknot/lock_set.hpp>
#include <unknot/migrate.hpp>
#include <unknot/observer.hpp>
#include <unknot/pool.hpp>
#include <unknot/result.hpp>
#include <unknot/row_locks.hpp>
#include <unknot/session_lock.hpp>
#include <unknot/table_locks.hpp>
#include <unknot/transact.hpp>
#include <unknot/transaction.hpp>
#include <unknot/transfer.hpp>
#include <unknot/transfer_batcher.hpp>
#include <unknot/wait.hpp>
