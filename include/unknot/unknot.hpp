// The whole library.
#pragma once

#include <unknot/batch.hpp>
#include <unknot/codec.hpp>
#include <unknot/connection.hpp>
#include <unknot/decimal.hpp>
#include <unknot/error.hpp>
#include <unknot/idempotency.hpp>
#include <unknot/key.hpp>
#include <unknot/migrate.hpp>
#include <unknot/observer.hpp>
#include <unknot/pool.hpp>
#include <unknot/result.hpp>
#include <unknot/row_locks.hpp>
#include <unknot/transact.hpp>
#include <unknot/transaction.hpp>
#include <unknot/transfer.hpp>
#include <unknot/transfer_batcher.hpp>
#include <unknot/wait.hpp>
