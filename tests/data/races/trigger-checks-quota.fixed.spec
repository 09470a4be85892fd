# The trigger's UPDATE carries the test, and the later insert gets its error.

setup
{
  CREATE TABLE sheet (id int PRIMARY KEY, row_count int NOT NULL, max_rows int NOT NULL);
  CREATE TABLE sheet_row (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), sheet_id int NOT NULL REFERENCES sheet, content text NOT NULL);
  CREATE FUNCTION admit_row() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    UPDATE sheet SET row_count = row_count + 1 WHERE id = NEW.sheet_id AND row_count < max_rows;
    IF NOT FOUND THEN
      RAISE 'the sheet is full';
    END IF;
    RETURN NEW;
  END $$;
  CREATE TRIGGER admit_row BEFORE INSERT ON sheet_row FOR EACH ROW EXECUTE FUNCTION admit_row();
  INSERT INTO sheet VALUES (1, 0, 2);
  INSERT INTO sheet_row (sheet_id, content) VALUES (1, 'heading');
}

teardown
{
  DROP TABLE sheet_row, sheet;
  DROP FUNCTION admit_row;
}

session ann
setup { BEGIN; }
step a1 { INSERT INTO sheet_row (sheet_id, content) VALUES (1, 'apples') RETURNING id; }
step a2 { COMMIT; }

session bo
setup { BEGIN; }
step b1 { INSERT INTO sheet_row (sheet_id, content) VALUES (1, 'pears') RETURNING id; }
step b2 { COMMIT; }
