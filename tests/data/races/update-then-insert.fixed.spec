# A partial unique index refuses the second default.

setup
{
  CREATE TABLE address (id serial PRIMARY KEY, customer_id int NOT NULL, street text NOT NULL, is_default boolean NOT NULL);
  CREATE UNIQUE INDEX ON address (customer_id) WHERE is_default;
  INSERT INTO address (customer_id, street, is_default) VALUES (1, 'Mill Lane', false);
}

teardown
{
  DROP TABLE address;
}

session home
setup { BEGIN; }
step a1 { UPDATE address SET is_default = false WHERE address.customer_id = 1 AND address.is_default IS true; }
step a2 { INSERT INTO address (customer_id, street, is_default) VALUES (1, 'Elm Road', true) RETURNING address.id; }
step a3 { COMMIT; }

session office
setup { BEGIN; }
step b1 { UPDATE address SET is_default = false WHERE address.customer_id = 1 AND address.is_default IS true; }
step b2 { INSERT INTO address (customer_id, street, is_default) VALUES (1, 'Dock Street', true) RETURNING address.id; }
step b3 { COMMIT; }
