setup
{
  CREATE FUNCTION chatter(key int) RETURNS int LANGUAGE plpgsql AS $$
  BEGIN
    RAISE NOTICE 'before %', key;
    PERFORM pg_advisory_xact_lock_shared(key);
    RAISE WARNING 'after %', key USING DETAIL = 'more', HINT = 'less';
    RETURN key;
  END $$;
}
teardown { DROP FUNCTION chatter }

session keeper
step shut { SELECT pg_advisory_lock(1), pg_advisory_lock(2) }
step open1 { SELECT pg_advisory_unlock(1) }
step open2 { SELECT pg_advisory_unlock(2) }

session talker
step talk { SELECT chatter(1), chatter(2) }
step mixed { SELECT 1 AS a; SELECT 2 AS b; SELECT chatter(3); SELECT 4 AS d }

session quiet
step wait1 { SELECT pg_advisory_xact_lock_shared(1) }
step quick { SELECT 'quick' AS word }

permutation quick(*) mixed
permutation shut talk quick(talk) open1 open2
permutation shut wait1(talk) talk open1 open2
permutation shut quick(talk notices 2) talk open1 open2
permutation shut talk quick(*, talk notices 3, talk) open1 open2 quick
