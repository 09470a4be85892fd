"""An application that needs its own sitecustomize, and looks at an error's traceback."""

import os
import sys
import traceback

import psycopg2

assert os.environ.get("SHOP_CURRENCY") == "EUR", "site/sitecustomize.py did not run"
assert sys.modules["sitecustomize"].__file__ == os.path.abspath("site/sitecustomize.py")

connection = psycopg2.connect("")
cursor = connection.cursor()
with connection:
    cursor.execute("CREATE TABLE accounts (id int PRIMARY KEY, balance int)")
    cursor.execute("INSERT INTO accounts VALUES (1, 100), (2, 100)")

for payer, payee in [(1, 2), (2, 1)]:
    with connection:
        cursor.execute("UPDATE accounts SET balance = 90 WHERE id = %s", [payer])  # in the cycle
        cursor.execute("UPDATE accounts SET balance = 110 WHERE id = %s", [payee])  # in the cycle

try:
    cursor.execute("SELECT 1 / 0")
except psycopg2.DataError as error:
    assert len(traceback.extract_tb(error.__traceback__)) == 1, "the traceback has a foreign frame"
else:
    sys.exit("the error was lost")
