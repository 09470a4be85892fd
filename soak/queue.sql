-- The queue `chores` has a schedule and limits, and C++ and SQL workers share it. The checker has
-- the same numbers.
SELECT unknot.set_limit('chores', running => 3, per_second => 40);
SELECT unknot.set_limit('chores', running => 2, per_second => 10, limit_key => '*');
SELECT unknot.set_schedule('chores', 'tick', every => '250 ms', catch_up => true);

-- Notes every start, with how many jobs were then running.
CREATE FUNCTION note_start() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO starts
  SELECT NEW.id, NEW.limit_key, NEW.started_at, count(*), count(*) FILTER (WHERE limit_key = NEW.limit_key)
  FROM unknot.jobs WHERE queue = 'chores' AND state = 'running';
  RETURN NULL;
END $$;
CREATE TRIGGER note_start AFTER UPDATE ON unknot.jobs FOR EACH ROW
WHEN (NEW.queue = 'chores' AND NEW.state = 'running' AND OLD.state <> 'running')
EXECUTE FUNCTION note_start();
