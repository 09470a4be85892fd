-- A database as schema version 1 left it. Never edited: later releases must open it as it is.
CREATE SCHEMA unknot;
CREATE FUNCTION unknot.fail(message text) RETURNS boolean
    LANGUAGE plpgsql
    AS $$
  BEGIN
    RAISE EXCEPTION USING MESSAGE = message, ERRCODE = 'integrity_constraint_violation';
  END $$;
CREATE TABLE public.accounts (
    id integer NOT NULL,
    balance numeric(12,2) NOT NULL,
    CONSTRAINT accounts_balance_check CHECK ((balance >= (0)::numeric))
);
CREATE TABLE unknot.idempotency_keys (
    key text NOT NULL COLLATE pg_catalog."C",
    fingerprint bytea NOT NULL,
    result bytea,
    writer bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE unknot.migrations (
    version integer NOT NULL,
    applied_at timestamp with time zone DEFAULT now() NOT NULL
);
CREATE TABLE unknot.transfers (
    "position" bigint NOT NULL,
    writer bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    account_table text NOT NULL,
    key_column text NOT NULL,
    balance_column text NOT NULL,
    from_account text NOT NULL,
    to_account text NOT NULL,
    amount numeric NOT NULL
);
ALTER TABLE unknot.transfers ALTER COLUMN "position" ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME unknot.transfers_position_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
INSERT INTO public.accounts VALUES (2, 119.99);
INSERT INTO public.accounts VALUES (1, 82.51);
INSERT INTO public.accounts VALUES (3, 97.50);
INSERT INTO public.accounts VALUES (81, 0.00);
INSERT INTO unknot.idempotency_keys VALUES ('signup-81', '\xa9004b34d47379e854c407a3c577d8dfb32984bb5b5695444b6e082e79efa921', '\x3831', -4709089600124742551, '2026-12-25 17:39:44.264126+00');
INSERT INTO unknot.migrations VALUES (1, '2026-12-25 17:39:44.226236+00');
INSERT INTO unknot.transfers OVERRIDING SYSTEM VALUE VALUES (1, -7145304237284171990, '2026-12-25 17:39:44.236725+00', 'inv-7', 'public.accounts', 'id', 'balance', '1', '2', 19.99);
SELECT pg_catalog.setval('unknot.transfers_position_seq', 1, true);
ALTER TABLE ONLY public.accounts
    ADD CONSTRAINT accounts_pkey PRIMARY KEY (id);
ALTER TABLE ONLY unknot.idempotency_keys
    ADD CONSTRAINT idempotency_keys_pkey PRIMARY KEY (key);
ALTER TABLE ONLY unknot.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY unknot.transfers
    ADD CONSTRAINT transfers_id_is_unique PRIMARY KEY (id);
CREATE INDEX idempotency_keys_by_age ON unknot.idempotency_keys USING btree (created_at);
