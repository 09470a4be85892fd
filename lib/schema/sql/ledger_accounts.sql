-- What TableShape, RowFinder and Ledger know of a table of accounts, for callers in SQL.
--
-- In all of these scripts, a function's arguments take on the collation of whatever column the
-- caller passed. So they get COLLATE "C" before they are compared or matched.

CREATE TYPE unknot.account_column AS (name text, type text, scale integer);

-- Names are taken as written. Double quotes protect one that holds a dot.
CREATE FUNCTION unknot.unquote(name text) RETURNS text LANGUAGE sql IMMUTABLE AS $$
  SELECT CASE WHEN name COLLATE "C" ~ '^".*"$'
              THEN replace(substr(name, 2, length(name) - 2) COLLATE "C", '""', '"') ELSE name END
$$;

CREATE FUNCTION unknot.find_table(account_table text) RETURNS regclass
LANGUAGE plpgsql STABLE AS $$
DECLARE
  parts text[] := regexp_match(account_table COLLATE "C",
                               '^("(?:[^"]|"")+"|[^.]+)(?:[.]("(?:[^"]|"")+"|[^.]+))?$');
  relation regclass;
BEGIN
  IF parts IS NOT NULL THEN
    relation := to_regclass(concat_ws('.', quote_ident(unknot.unquote(parts[1])),
                                      quote_ident(unknot.unquote(parts[2]))));
  END IF;
  IF relation IS NULL THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('there is no table "%s"', account_table),
      HINT = 'Names are case-sensitive. Outside the search path, write schema.table.';
  END IF;
  RETURN relation;
END $$;

-- The sets of columns that identify a row. Rows are locked in the order of the one with rank 1.
CREATE FUNCTION unknot.unique_keys(relation regclass) RETURNS TABLE (rank bigint, names text[])
LANGUAGE sql STABLE AS $$
  SELECT row_number() OVER (ORDER BY indisprimary DESC, indexrelid),
         ARRAY(SELECT attname::text FROM unnest(indkey) WITH ORDINALITY AS part(number, place)
               JOIN pg_catalog.pg_attribute ON attrelid = indrelid AND attnum = number
               WHERE place <= indnkeyatts ORDER BY place)
  FROM pg_catalog.pg_index
  WHERE indrelid = relation AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL
    AND NOT EXISTS (SELECT FROM pg_catalog.pg_inherits JOIN pg_catalog.pg_class ON oid = inhparent
                    WHERE inhparent = indrelid AND relkind <> 'p')
$$;

-- `purpose` is 'key', 'amount' or 'any'. Integers are widened to bigint, and domains unwrapped.
CREATE FUNCTION unknot.find_column(relation regclass, column_name text, purpose text)
RETURNS unknot.account_column LANGUAGE plpgsql STABLE AS $$
DECLARE
  result unknot.account_column;
  type_id oid;
  modifier integer;
BEGIN
  result.name := unknot.unquote(column_name);
  SELECT atttypid, atttypmod INTO type_id, modifier FROM pg_catalog.pg_attribute
  WHERE attrelid = relation AND attname = result.name::name AND attnum > 0 AND NOT attisdropped;
  IF NOT FOUND THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('table %s has no column "%s"', relation, result.name);
  END IF;
  WHILE (SELECT typtype = 'd' FROM pg_catalog.pg_type WHERE oid = type_id) LOOP
    SELECT typbasetype, typtypmod INTO type_id, modifier FROM pg_catalog.pg_type WHERE oid = type_id;
  END LOOP;

  result.type := format_type(type_id, -1);
  IF result.type IN ('smallint', 'integer', 'bigint') THEN
    result.type := 'bigint';
    result.scale := 0;
  ELSIF result.type = 'numeric' AND modifier >= 0 THEN
    -- After a header size of 4, the low 11 bits hold the scale, which may be negative.
    result.scale := (((modifier - 4) & 2047) # 1024) - 1024;
  END IF;

  IF purpose = 'amount' AND result.type NOT IN ('bigint', 'numeric') THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('column "%s" is of type %s', result.name, result.type),
      HINT = 'Exact amounts need numeric, bigint, integer or smallint.';
  END IF;
  IF purpose = 'key' THEN
    IF NOT EXISTS (SELECT FROM unknot.unique_keys(relation) WHERE names = ARRAY[result.name] COLLATE "C") THEN
      RAISE invalid_parameter_value USING
        MESSAGE = format('(%s) is not a unique key of table %s', result.name, relation),
        HINT = 'Use the primary key, or add a unique index that is not partial. A view has none, '
               'nor has a table with INHERITS children.';
    END IF;
  END IF;
  RETURN result;
END $$;

-- Account keys come from outside. A malformed one names no account, and must not raise an error.
CREATE FUNCTION unknot.key_or_null(key text, key_type text) RETURNS text
LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
  IF octet_length(key) > 1024 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'an account''s key must have at most 1024 bytes';
  ELSIF key_type = 'bigint' THEN
    IF key COLLATE "C" !~ '^-?[0-9]+$' THEN
      RETURN NULL;
    END IF;
    RETURN CASE WHEN key::numeric BETWEEN -9223372036854775808 AND 9223372036854775807 THEN key END;
  ELSIF key_type = 'uuid' THEN
    RETURN CASE WHEN regexp_replace(key COLLATE "C", '^[{](.*)[}]$', '\1')
                     ~* '^[0-9a-f]{4}(-?[0-9a-f]{4}){7}$' THEN key END;
  END IF;
  RETURN key;
END $$;

-- One page of the legs that touch an account. Each side of a leg has an index on (hash, position).
-- The page is bounded by a row comparison, which only those indexes can serve in order.
CREATE FUNCTION unknot.account_history(
  account_table text, account text, max_rows integer DEFAULT 100, past_position bigint DEFAULT NULL,
  oldest_first boolean DEFAULT false, key_column text DEFAULT 'id',
  balance_column text DEFAULT 'balance'
) RETURNS TABLE (
  "position" bigint, created_at timestamptz, id text, leg integer, legs integer,
  other_account text, change numeric, balance numeric, reverses text, metadata jsonb
) LANGUAGE plpgsql STABLE SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
  relation regclass := unknot.find_table(account_table);
  table_name text := (pg_identify_object('pg_class'::regclass, relation, 0)).identity;
  key unknot.account_column := unknot.find_column(relation, key_column, 'key');
  balance_name text := (unknot.find_column(relation, balance_column, 'amount')).name;
  -- Transfers may have named the account by any of its unique columns.
  key_names text[] := ARRAY(SELECT DISTINCT names[1] FROM unknot.unique_keys(relation)
                            WHERE cardinality(names) = 1);
  keys text[];
  has_row boolean;
  direction text := CASE WHEN oldest_first THEN 'ASC' ELSE 'DESC' END;
  side text := $side$(
    SELECT t AS stored, t.%2$s_account AS other, %3$s t.amount AS change, t.%1$s_balance AS balance
    FROM unknot.transfers AS t,
         LATERAL (SELECT hashtextextended(t.%1$s_account COLLATE "C",
                    hashtext((t.account_table || t.balance_column) COLLATE "C"))) AS its(hash)
    WHERE (its.hash, t.position) %4$s (named.hash, $5) AND its.hash %5$s named.hash
      AND t.%1$s_account = named.key AND t.key_column = named.key_column
      AND t.account_table = $3 AND t.balance_column = $4
    ORDER BY its.hash %6$s, t.position %6$s LIMIT $6)$side$;
  past text := CASE WHEN oldest_first THEN '>' ELSE '<' END;
  within text := CASE WHEN oldest_first THEN '<=' ELSE '>=' END;
BEGIN
  IF (max_rows BETWEEN 1 AND 100000) IS NOT TRUE THEN
    RAISE invalid_parameter_value USING MESSAGE = 'a page must have 1 to 100000 rows';
  END IF;
  EXECUTE format('SELECT ARRAY[%s] FROM %s WHERE %I = $1::%s',
                 (SELECT string_agg(format('%I::text COLLATE "C"', name), ', ')
                  FROM unnest(key_names) AS name), relation, key.name, key.type)
    INTO keys USING unknot.key_or_null(account, key.type);
  has_row := keys IS NOT NULL;
  IF NOT has_row THEN  -- a deleted account still has its history
    key_names := ARRAY[key.name];
    keys := ARRAY[account];
  END IF;

  RETURN QUERY EXECUTE format($page$
    SELECT entry.position, entry.created_at, entry.id, entry.leg, entry.legs, line.other,
           round(line.change, greatest(scale(line.change), scale(line.balance))), line.balance,
           entry.reverses, entry.metadata
    FROM (SELECT key_column, key,
                 hashtextextended(key COLLATE "C", hashtext(($3 || $4) COLLATE "C")) AS hash
          FROM unnest($1, $2) AS given(key_column, key)) AS named,
         LATERAL (%s UNION ALL %s) AS line, unknot.as_entry(line.stored) AS entry
    ORDER BY entry.position %s LIMIT $6$page$,
    format(side, 'from', 'to', '-', past, within, direction),
    format(side, 'to', 'from', '', past, within, direction), direction)
  USING key_names, keys, table_name, balance_name,
        coalesce(past_position, CASE WHEN oldest_first THEN 0 ELSE 9223372036854775807 END),
        max_rows;
  IF NOT FOUND AND NOT has_row AND past_position IS NULL THEN
    RAISE invalid_parameter_value USING
      MESSAGE = format('there is no account %s in %s, nor in the journal', account, table_name);
  END IF;
END $$;
