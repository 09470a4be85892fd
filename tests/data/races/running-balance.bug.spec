# Locking the newest entry does not reveal one appended during the wait, so both build on the balance of 100.
# https://github.com/Climactic/laravel-credits/pull/20

setup
{
  CREATE TABLE wallets (id bigserial PRIMARY KEY, owner text NOT NULL);
  CREATE TABLE entries (id bigserial PRIMARY KEY, wallet_id bigint NOT NULL REFERENCES wallets,
    amount numeric(12, 2) NOT NULL, balance_after numeric(12, 2) NOT NULL, created_at timestamptz NOT NULL);
  INSERT INTO wallets (owner) VALUES ('ann');
  INSERT INTO entries (wallet_id, amount, balance_after, created_at) VALUES (1, 60, 60, now()), (1, 40, 100, now());
}

teardown
{
  DROP TABLE entries, wallets;
}

session add_20
setup { BEGIN; }
step a1 { select "balance_after" from "entries" where "wallet_id" = 1 order by "id" desc limit 1 for update; }
step a2 { insert into "entries" ("wallet_id", "amount", "balance_after", "created_at") values (1, 20, 120, now()) returning "id"; }
step a3 { COMMIT; }

session take_70
setup { BEGIN; }
step b1 { select "balance_after" from "entries" where "wallet_id" = 1 order by "id" desc limit 1 for update; }
step b2 { insert into "entries" ("wallet_id", "amount", "balance_after", "created_at") values (1, -70, 30, now()) returning "id"; }
step b3 { COMMIT; }
