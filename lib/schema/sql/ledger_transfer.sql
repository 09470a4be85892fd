-- Transfers for callers in SQL. The rules, their order and their words are those of Book, in
-- lib/transfers, and one table of scenarios tests both.

CREATE TYPE unknot.transfer_result AS (outcome text, id text, leg integer, reason text);
CREATE TYPE unknot.leg AS (from_account text, to_account text, amount numeric);
CREATE TYPE unknot.ledger AS (
  relation        regclass,
  table_name      text,
  key             unknot.account_column,
  balance         unknot.account_column,
  limit_column    text,
  currency_column text
);

CREATE FUNCTION unknot.find_ledger(
  account_table text, key_column text, balance_column text, limit_column text, currency_column text
) RETURNS unknot.ledger LANGUAGE plpgsql STABLE AS $$
DECLARE
  ledger unknot.ledger;
BEGIN
  ledger.relation := unknot.find_table(account_table);
  ledger.table_name := (pg_identify_object('pg_class'::regclass, ledger.relation, 0)).identity;
  ledger.key := unknot.find_column(ledger.relation, key_column, 'key');
  ledger.balance := unknot.find_column(ledger.relation, balance_column, 'amount');
  IF limit_column <> '' THEN
    ledger.limit_column := (unknot.find_column(ledger.relation, limit_column, 'amount')).name;
  END IF;
  IF currency_column <> '' THEN
    ledger.currency_column := (unknot.find_column(ledger.relation, currency_column, 'any')).name;
  END IF;
  IF (ledger.balance).name IN ((ledger.key).name, ledger.limit_column, ledger.currency_column) THEN
    RAISE invalid_parameter_value USING MESSAGE = format(
      'column "%s" cannot be both the balance and the key, the limit or the currency',
      (ledger.balance).name);
  END IF;
  RETURN ledger;
END $$;

-- A row for each spelling that names an account, in the table's lock order.
CREATE FUNCTION unknot.lock_accounts(ledger unknot.ledger, spellings text[])
RETURNS TABLE (place bigint, key text, balance numeric, lowest numeric, currency text)
LANGUAGE plpgsql AS $$
BEGIN
  RETURN QUERY EXECUTE format($lock$
    SELECT wanted.place, target.%2$I::text COLLATE "default", target.%4$I::numeric, %5$s::numeric,
           %6$s::text COLLATE "default"
    FROM unnest($1::%3$s[]) WITH ORDINALITY AS wanted(key, place)
    JOIN %1$s AS target ON target.%2$I = wanted.key
    ORDER BY %7$s, target.%2$I FOR NO KEY UPDATE OF target$lock$,
    ledger.relation, (ledger.key).name, (ledger.key).type, (ledger.balance).name,
    coalesce('target.' || quote_ident(ledger.limit_column), '0'),
    coalesce('target.' || quote_ident(ledger.currency_column), 'NULL'),
    (SELECT string_agg(format('target.%I', name), ', ')
     FROM unknot.unique_keys(ledger.relation), unnest(names) AS name WHERE rank = 1))
  USING ARRAY(SELECT unknot.key_or_null(spelling, (ledger.key).type)
              FROM unnest(spellings) AS spelling);
END $$;

-- NULL if the id is free. The legs have their accounts' keys as the server prints them.
CREATE FUNCTION unknot.judge_repeat(
  ledger unknot.ledger, transfer_id text, asked unknot.leg[], reversed_id text
) RETURNS unknot.transfer_result LANGUAGE plpgsql AS $$
DECLARE
  difference text;
BEGIN
  SELECT field INTO difference FROM unknot.legs_of(transfer_id) AS was, LATERAL (SELECT CASE
    WHEN (was.account_table, was.key_column, was.balance_column)
         <> (ledger.table_name, (ledger.key).name, (ledger.balance).name) THEN 'table or column'
    WHEN was.legs <> cardinality(asked) OR was.id = transfer_id AND was.leg > 1
      THEN 'number of legs'
    WHEN was.leg = 1 AND was.reverses IS DISTINCT FROM reversed_id THEN 'transfer to reverse'
    WHEN was.from_account IS DISTINCT FROM asked[was.leg].from_account THEN 'sender'
    WHEN was.to_account IS DISTINCT FROM asked[was.leg].to_account THEN 'recipient'
    WHEN was.amount <> asked[was.leg].amount THEN 'amount' END) AS compared(field)
  ORDER BY field IS NULL, was.leg LIMIT 1;
  IF NOT FOUND THEN
    RETURN NULL;
  ELSIF difference IS NULL THEN
    RETURN ROW('already_applied'::text, transfer_id, NULL::integer, ''::text);
  END IF;
  RETURN ROW('key_reused'::text, transfer_id, NULL::integer,
             format('id %s belongs to a transfer with another %s', transfer_id, difference));
END $$;

CREATE FUNCTION unknot.set_balances(ledger unknot.ledger, keys text[], balances numeric[])
RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  exact bigint;
BEGIN
  EXECUTE format($update$
    WITH updated AS (
      UPDATE %1$s AS target SET %4$I = change.balance
      FROM unnest($1::%3$s[], $2) AS change(key, balance) WHERE target.%2$I = change.key
      RETURNING target.%4$I = change.balance AS is_exact
    ) SELECT count(*) FROM updated WHERE is_exact$update$,
    ledger.relation, (ledger.key).name, (ledger.key).type, (ledger.balance).name)
  INTO exact USING keys, balances;
  IF exact <> cardinality(keys) THEN
    PERFORM unknot.fail('a trigger or a rule changed the balances that the transfer wrote');
  END IF;
END $$;

CREATE FUNCTION unknot.post(
  ledger unknot.ledger, transfer_id text, asked unknot.leg[], notes jsonb, reversed_id text
) RETURNS unknot.transfer_result LANGUAGE plpgsql AS $$
DECLARE
  leg_count integer := cardinality(asked);
  scale integer := (ledger.balance).scale;
  account record;
  -- These four have an element for each account. `slots` has the sender's place in them for each
  -- leg, and then the recipient's.
  keys text[] := '{}';
  balances numeric[];
  limits numeric[];
  currencies text[];
  slots integer[];
  sender integer;
  recipient integer;
  price numeric;
  from_balances numeric[];
  to_balances numeric[];
  refusal text[];
  repeat unknot.transfer_result;
BEGIN
  IF coalesce(octet_length(transfer_id), 0) NOT BETWEEN 1 AND 1024 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'a transfer''s id must have 1 to 1024 bytes',
      HINT = 'Give it one that names the payment, so that a repeat moves nothing.';
  ELSIF leg_count NOT BETWEEN 1 AND 1000 THEN
    RAISE invalid_parameter_value USING MESSAGE = 'a transfer must have 1 to 1000 legs';
  END IF;

  FOR account IN SELECT * FROM unknot.lock_accounts(ledger,
    ARRAY(SELECT from_account FROM unnest(asked)) || ARRAY(SELECT to_account FROM unnest(asked))
  ) LOOP
    IF account.key IS DISTINCT FROM keys[cardinality(keys)] THEN
      keys := keys || account.key;
      balances := balances || account.balance;
      limits := limits || account.lowest;
      currencies := currencies || account.currency;
    END IF;
    IF slots[account.place] IS NOT NULL THEN  -- the unique index compares by other rules
      PERFORM unknot.fail(format('the key %s names more than one account', account.key));
    END IF;
    slots[account.place] := cardinality(keys);
  END LOOP;
  FOR n IN 1..leg_count LOOP
    asked[n].from_account := coalesce(keys[slots[n]], asked[n].from_account);
    asked[n].to_account := coalesce(keys[slots[leg_count + n]], asked[n].to_account);
  END LOOP;

  -- NaN sorts above Infinity.
  IF (SELECT every((amount > 0 AND amount < 'Infinity') IS TRUE) FROM unnest(asked)) THEN
    repeat := unknot.judge_repeat(ledger, transfer_id, asked, reversed_id);
    IF repeat.outcome IS NOT NULL THEN
      RETURN repeat;
    END IF;
  END IF;
  IF reversed_id IS NOT NULL THEN
    SELECT 'already_reversed', transfer_id, NULL,
           format('transfer %s was reversed by %s', reversed_id, id)
    INTO repeat FROM unknot.transfers WHERE reverses = reversed_id;
    IF FOUND THEN
      RETURN repeat;
    END IF;
  END IF;

  FOR n IN 1..leg_count LOOP
    sender := slots[n];
    recipient := slots[leg_count + n];
    price := asked[n].amount;
    refusal := CASE
      WHEN (price > 0 AND price < 'Infinity') IS NOT TRUE THEN ARRAY['invalid_amount',
        format('the amount %s is not above zero', coalesce(price::text, 'NULL'))]
      WHEN price <> round(price, scale) THEN ARRAY['invalid_amount',
        format('the balance column holds %s decimal places, and would round %s', scale, price)]
      WHEN sender IS NULL THEN ARRAY['unknown_account',
        format('there is no account %s', asked[n].from_account)]
      WHEN recipient IS NULL THEN ARRAY['unknown_account',
        format('there is no account %s', asked[n].to_account)]
      WHEN sender = recipient THEN ARRAY['same_account',
        format('account %s is both the sender and the recipient', keys[sender])]
      WHEN currencies[sender] IS DISTINCT FROM currencies[recipient] THEN ARRAY['currency_mismatch',
        format('account %s holds %s, and account %s holds %s',
               keys[sender], coalesce(currencies[sender], 'NULL'),
               keys[recipient], coalesce(currencies[recipient], 'NULL'))] END;
    IF refusal IS NULL THEN
      IF (abs(balances[sender] + balances[recipient]) < 'Infinity'
          AND coalesce(limits[sender], 0) < 'Infinity') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING
          MESSAGE = format('the balance or the limit of account %s or %s is NULL or not finite',
                           keys[sender], keys[recipient]),
          HINT = 'Correct it, and add a constraint that rules it out.';
      END IF;
      balances[sender] := balances[sender] - price;
      balances[recipient] := balances[recipient] + price;
      from_balances[n] := coalesce(round(balances[sender], scale), balances[sender]);
      to_balances[n] := coalesce(round(balances[recipient], scale), balances[recipient]);
      IF balances[sender] < limits[sender] THEN
        refusal := ARRAY['insufficient_funds', CASE WHEN limits[sender] = 0
          THEN format('account %s holds less than %s', keys[sender], price)
          ELSE format('paying %s would take account %s below its limit of %s',
                      price, keys[sender], limits[sender]) END];
      END IF;
    END IF;
    IF refusal IS NOT NULL THEN
      RETURN ROW(refusal[1], transfer_id, n,
                 concat(CASE WHEN leg_count > 1 THEN format('leg %s: ', n) END, refusal[2]));
    END IF;
  END LOOP;

  FOR n IN 1..leg_count LOOP
    INSERT INTO unknot.transfers (id, leg, legs, part_of, reverses, metadata, writer,
      account_table, key_column, balance_column,
      from_account, to_account, amount, from_balance, to_balance)
    VALUES (CASE n WHEN 1 THEN transfer_id
                   ELSE format('%s/leg-%s/%s', transfer_id, n, gen_random_uuid()) END,
      n, leg_count, CASE WHEN n > 1 THEN transfer_id END, CASE n WHEN 1 THEN reversed_id END,
      CASE n WHEN 1 THEN unknot.checked_metadata(notes) END, 0,
      ledger.table_name, (ledger.key).name, (ledger.balance).name,
      asked[n].from_account, asked[n].to_account, asked[n].amount, from_balances[n], to_balances[n])
    ON CONFLICT (id) DO NOTHING;
    IF NOT FOUND THEN  -- a rival on other accounts has just taken the id
      repeat := unknot.judge_repeat(ledger, transfer_id, asked, reversed_id);
      IF n > 1 OR repeat.outcome IS NULL THEN
        PERFORM unknot.fail('the journal neither takes the transfer nor shows it');
      END IF;
      RETURN repeat;
    END IF;
  END LOOP;
  PERFORM unknot.set_balances(ledger, keys, balances);
  RETURN ROW('applied'::text, transfer_id, NULL::integer, ''::text);
END $$;

CREATE FUNCTION unknot.transfer(
  account_table text, id text, from_account text, to_account text, amount numeric,
  metadata jsonb DEFAULT NULL, key_column text DEFAULT 'id', balance_column text DEFAULT 'balance',
  limit_column text DEFAULT NULL, currency_column text DEFAULT NULL
) RETURNS unknot.transfer_result LANGUAGE plpgsql AS $$
BEGIN
  RETURN unknot.post(
    unknot.find_ledger(account_table, key_column, balance_column, limit_column, currency_column),
    id COLLATE "C", ARRAY[ROW(from_account, to_account, amount)::unknot.leg], metadata, NULL);
END $$;

CREATE FUNCTION unknot.transfer_legs(
  account_table text, id text, legs jsonb,
  metadata jsonb DEFAULT NULL, key_column text DEFAULT 'id', balance_column text DEFAULT 'balance',
  limit_column text DEFAULT NULL, currency_column text DEFAULT NULL
) RETURNS unknot.transfer_result LANGUAGE plpgsql AS $$
BEGIN
  IF jsonb_typeof(legs) IS DISTINCT FROM 'array' OR EXISTS (
    SELECT FROM jsonb_array_elements(legs) AS leg
    WHERE jsonb_typeof(leg) <> 'object' OR NOT leg ?& ARRAY['from_account', 'to_account', 'amount']
  ) THEN
    RAISE invalid_parameter_value USING MESSAGE =
      'legs must be a JSON array of objects, each with from_account, to_account and amount';
  END IF;
  RETURN unknot.post(
    unknot.find_ledger(account_table, key_column, balance_column, limit_column, currency_column),
    id COLLATE "C", ARRAY(SELECT leg FROM jsonb_populate_recordset(NULL::unknot.leg, legs) AS leg),
    metadata, NULL);
END $$;

CREATE FUNCTION unknot.reverse_transfer(
  account_table text, id text, reverses text,
  metadata jsonb DEFAULT NULL, key_column text DEFAULT 'id', balance_column text DEFAULT 'balance',
  limit_column text DEFAULT NULL, currency_column text DEFAULT NULL
) RETURNS unknot.transfer_result LANGUAGE plpgsql AS $$
DECLARE
  ledger unknot.ledger :=
    unknot.find_ledger(account_table, key_column, balance_column, limit_column, currency_column);
  backwards unknot.leg[] := ARRAY(
    SELECT ROW(was.to_account, was.from_account, was.amount)::unknot.leg
    FROM unknot.find_transfer($3) AS was
    WHERE (was.account_table, was.key_column, was.balance_column)
          = (ledger.table_name, (ledger.key).name, (ledger.balance).name)
    ORDER BY was.leg DESC);
BEGIN
  IF cardinality(backwards) = 0 THEN
    RETURN ROW('unknown_transfer'::text, id, NULL::integer,
               format('this table and these columns have no transfer %s', reverses));
  END IF;
  RETURN unknot.post(ledger, id COLLATE "C", backwards, metadata, reverses);
END $$;
