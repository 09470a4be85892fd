"""psycopg 3 in pipeline mode, where one text is sent from two lines before any answer."""

import psycopg

ADD = "UPDATE accounts SET balance = balance + %s WHERE id = %s"

with psycopg.connect(autocommit=True) as connection:
    connection.execute("CREATE TABLE accounts (id int PRIMARY KEY, balance int)")
    with connection.cursor().copy("COPY accounts FROM STDIN") as copy:
        copy.write("1\t100\n2\t100\n")

    for payer, payee in [(1, 2), (2, 1)]:
        with connection.pipeline(), connection.transaction():
            connection.execute(ADD, [-10, payer])  # in the cycle
            connection.execute(ADD, [10, payee], prepare=True)  # in the cycle
