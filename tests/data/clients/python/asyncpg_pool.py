"""asyncpg with a pool, a prepared statement and a call that runs as a task, under unittest."""

import asyncio
import unittest

import asyncpg

DEBIT = "UPDATE accounts SET balance = balance - 10 WHERE id = $1"
CREDIT = "UPDATE accounts SET balance = balance + 10 WHERE id = $1"


async def transfer(pool: asyncpg.Pool, payer: int, payee: int) -> None:
    async with pool.acquire() as connection, connection.transaction():
        debit = await connection.prepare(DEBIT)
        await debit.fetch(payer)  # in the cycle
        await asyncio.wait_for(connection.execute(CREDIT, payee), 60)  # in the cycle


class Transfers(unittest.IsolatedAsyncioTestCase):
    async def test_both_ways(self) -> None:
        async with asyncpg.create_pool(min_size=1, max_size=1) as pool:
            await pool.execute("CREATE TABLE accounts (id int PRIMARY KEY, balance int)")
            await pool.execute("INSERT INTO accounts VALUES (1, 100), (2, 100)")
            await transfer(pool, 1, 2)
            await transfer(pool, 2, 1)


if __name__ == "__main__":
    unittest.main()
