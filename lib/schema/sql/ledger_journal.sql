-- None of these rewrites the table: a column's constant default is kept in the catalog.
ALTER TABLE unknot.transfers
  ADD leg          integer NOT NULL DEFAULT 1,
  ADD legs         integer NOT NULL DEFAULT 1,
  ADD part_of      text COLLATE "C",
  ADD from_balance numeric,
  ADD to_balance   numeric,
  ADD reverses     text COLLATE "C",
  ADD metadata     jsonb;

-- A leg as its readers want it: under the caller's id, with the metadata of the whole transfer.
CREATE TYPE unknot.entry AS (
  position       bigint,
  created_at     timestamptz,
  id             text,
  leg            integer,
  legs           integer,
  account_table  text,
  key_column     text,
  balance_column text,
  from_account   text,
  to_account     text,
  amount         numeric,
  from_balance   numeric,
  to_balance     numeric,
  reverses       text,
  metadata       jsonb
);

CREATE FUNCTION unknot.as_entry(stored unknot.transfers) RETURNS SETOF unknot.entry
LANGUAGE sql STABLE AS $$
  SELECT stored.position, stored.created_at, coalesce(stored.part_of, stored.id), stored.leg, stored.legs,
         stored.account_table, stored.key_column, stored.balance_column, stored.from_account, stored.to_account,
         stored.amount, stored.from_balance, stored.to_balance,
         coalesce(stored.reverses, first.reverses), coalesce(stored.metadata, first.metadata)
  FROM (SELECT) AS one LEFT JOIN unknot.transfers AS first ON first.id = stored.part_of
$$;

-- As the server prints it, since a short number such as 1e100000 is printed in full.
CREATE FUNCTION unknot.checked_metadata(metadata jsonb) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
  IF octet_length(metadata::text) > 65536 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'a transfer''s metadata must be at most 64 KiB';
  END IF;
  RETURN metadata;
END $$;

-- A later leg's own id is 'ID/leg-N/' and a random UUID, so the primary key finds it, and no id
-- that a caller chooses is the same. '.' is the character after '-'.
CREATE FUNCTION unknot.legs_of(transfer_id text) RETURNS SETOF unknot.transfers
LANGUAGE sql STABLE AS $$
  SELECT * FROM unknot.transfers WHERE id = transfer_id COLLATE "C"
  UNION ALL
  SELECT * FROM unknot.transfers
  WHERE id > transfer_id || '/leg-' COLLATE "C" AND id < transfer_id || '/leg.' COLLATE "C"
    AND part_of = transfer_id COLLATE "C"
$$;

CREATE FUNCTION unknot.find_transfer(id text) RETURNS SETOF unknot.entry
LANGUAGE sql STABLE AS $$
  SELECT entry.* FROM unknot.legs_of($1) AS stored, unknot.as_entry(stored) AS entry
  WHERE entry.id = $1 COLLATE "C" ORDER BY entry.leg
$$;

-- Positions are drawn in order but committed in any order, so a gap may yet be filled. Whoever drew
-- a position holds a lock on the journal until their transaction ends. So once all who held it
-- after `horizon` was visible have ended, the gaps below `horizon` stay for good.
CREATE FUNCTION unknot.follow_journal(
  after_position bigint DEFAULT 0, max_rows integer DEFAULT 1000, max_wait interval DEFAULT '5 s'
) RETURNS SETOF unknot.entry LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
  give_up_at timestamptz := clock_timestamp() + max_wait;
  horizon bigint;
  gapless_to bigint;
  writers text[];
BEGIN
  IF (after_position >= 0 AND max_rows BETWEEN 1 AND 100000 AND max_wait >= '0') IS NOT TRUE THEN
    RAISE invalid_parameter_value USING
      MESSAGE = 'after_position and max_wait must be at least 0, and max_rows from 1 to 100000';
  END IF;
  IF current_setting('transaction_isolation') <> 'read committed' OR pg_is_in_recovery() THEN
    RAISE feature_not_supported USING
      MESSAGE = 'the journal can be followed only on the primary, at READ COMMITTED',
      HINT = 'Elsewhere there is no telling whether an earlier transfer has yet to commit.';
  END IF;

  SELECT max(page.position), max(page.position) FILTER (WHERE page.position = after_position + n)
  INTO horizon, gapless_to
  FROM (SELECT t.position, row_number() OVER (ORDER BY t.position) AS n FROM unknot.transfers AS t
        WHERE t.position > after_position ORDER BY t.position LIMIT max_rows) AS page;

  IF horizon IS DISTINCT FROM gapless_to THEN
    -- A transaction is named by its id where it has one, which outlasts PREPARE TRANSACTION. An id
    -- that it holds in a weaker mode is one that it has just waited for.
    SELECT array_agg(name) INTO writers FROM (
      SELECT coalesce(min(transactionid::text::bigint) FILTER (WHERE mode = 'ExclusiveLock')::text,
                      virtualtransaction) AS name
      FROM pg_locks WHERE granted AND pid IS DISTINCT FROM pg_backend_pid()
      GROUP BY virtualtransaction
      HAVING bool_or(relation = 'unknot.transfers'::regclass AND mode = 'RowExclusiveLock'
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
    ) AS holders;
    WHILE writers IS NOT NULL AND EXISTS (
      SELECT FROM pg_locks
      WHERE granted AND (transactionid::text = ANY (writers) OR virtualtransaction = ANY (writers))
    ) LOOP
      IF gapless_to IS NOT NULL OR clock_timestamp() >= give_up_at THEN
        horizon := gapless_to;
        EXIT;
      END IF;
      PERFORM pg_sleep(0.01);
    END LOOP;
  END IF;

  RETURN QUERY
    SELECT entry.*
    FROM (SELECT t AS stored FROM unknot.transfers AS t
          WHERE t.position > after_position AND t.position <= horizon
          ORDER BY t.position LIMIT max_rows) AS page, unknot.as_entry(page.stored) AS entry
    ORDER BY entry.position;
  -- A leg can be visible before a synchronous standby has it, and a failover would then give its
  -- position to another. Writing WAL makes this transaction's commit wait for the standby.
  IF FOUND AND current_setting('synchronous_standby_names') <> '' THEN
    PERFORM pg_logical_emit_message(true, 'unknot', '');
  END IF;
END $$;
