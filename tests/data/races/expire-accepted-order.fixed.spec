# The sweep's UPDATE repeats the status that it saw.

setup
{
  CREATE TABLE orders (id serial PRIMARY KEY, status text NOT NULL, cents int NOT NULL, created_at timestamptz NOT NULL, updated_at timestamptz);
  CREATE TABLE deposits (id serial PRIMARY KEY, order_id int NOT NULL REFERENCES orders, cents int NOT NULL);
  INSERT INTO orders (status, cents, created_at) VALUES ('pending', 4500, '2020-01-01');
}

teardown
{
  DROP TABLE deposits, orders;
}

session sweep
step a1 { SELECT id FROM orders WHERE status = 'pending' AND created_at < now() - interval '1 day' ORDER BY id LIMIT 100; }
step a2 { UPDATE orders SET status = 'cancelled', updated_at = now() WHERE id = 1 AND status = 'pending'; }

session accept
setup { BEGIN; }
step b1 { SELECT * FROM orders WHERE id = 1 FOR UPDATE; }
step b2 { UPDATE orders SET status = 'accepted', updated_at = now() WHERE id = 1; }
step b3 { INSERT INTO deposits (order_id, cents) VALUES (1, 4500) RETURNING id; }
step b4 { COMMIT; }
