"""psycopg2 with a cursor class of the application's choice, under pytest."""

from typing import Any, Iterator

import psycopg2
import pytest
from psycopg2.extras import RealDictCursor, execute_values

DEBIT = "UPDATE accounts SET balance = balance - 10 WHERE id = %s RETURNING id"
CREDIT = "UPDATE accounts SET balance = balance + 10 WHERE id = %s"


@pytest.fixture(scope="module")
def connection() -> Iterator[Any]:
    connection = psycopg2.connect("", cursor_factory=RealDictCursor)
    with connection, connection.cursor() as cursor:
        cursor.execute("CREATE TABLE accounts (id int PRIMARY KEY, balance int)")
        execute_values(cursor, "INSERT INTO accounts VALUES %s", [(1, 100), (2, 100)])
    yield connection
    connection.close()


@pytest.mark.parametrize("payer, payee", [(1, 2), (2, 1)])
def test_transfers(connection: Any, payer: int, payee: int) -> None:
    with connection, connection.cursor() as cursor:
        cursor.execute(DEBIT, [payer])  # in the cycle
        assert cursor.fetchone() == {"id": payer}
        cursor.executemany(CREDIT, [[payee]])  # in the cycle
    assert type(connection) is psycopg2.extensions.connection
    assert type(cursor) is RealDictCursor
