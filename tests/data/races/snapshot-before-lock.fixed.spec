# At READ COMMITTED the sum sees all that was committed before the lock was granted.

setup
{
  CREATE TABLE pool (id int PRIMARY KEY, product text NOT NULL, quantity int NOT NULL);
  CREATE TABLE licence (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, pool_id int NOT NULL REFERENCES pool, host text NOT NULL, quantity int NOT NULL);
  INSERT INTO pool VALUES (1, 'server', 10);
  INSERT INTO licence (pool_id, host, quantity) VALUES (1, 'build', 6);
}

teardown
{
  DROP TABLE licence, pool;
}

session web
setup { BEGIN ISOLATION LEVEL READ COMMITTED; }
step a1 { select p1_0.id, p1_0.product, p1_0.quantity from pool p1_0 where p1_0.id = 1 for update; }
step a2 { select coalesce(sum(l1_0.quantity), 0) from licence l1_0 where l1_0.pool_id = 1; }
step a3 { insert into licence (host, pool_id, quantity) values ('web', 1, 3); }
step a4 { COMMIT; }

session mail
setup { BEGIN ISOLATION LEVEL READ COMMITTED; }
step b1 { select p1_0.id, p1_0.product, p1_0.quantity from pool p1_0 where p1_0.id = 1 for update; }
step b2 { select coalesce(sum(l1_0.quantity), 0) from licence l1_0 where l1_0.pool_id = 1; }
step b3 { insert into licence (host, pool_id, quantity) values ('mail', 1, 2); }
step b4 { COMMIT; }
