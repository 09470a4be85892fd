# Each checks that its move makes no loop, and the two folders end up inside each other.
# https://github.com/wafflebase/wafflebase/pull/500

setup
{
  CREATE TABLE folder (id int PRIMARY KEY, parent_id int REFERENCES folder, name text NOT NULL);
  INSERT INTO folder VALUES (1, NULL, 'home'), (2, 1, 'drafts'), (3, 1, 'notes');
}

teardown
{
  DROP TABLE folder;
}

session move_drafts
step a1 { WITH RECURSIVE above AS (
            SELECT id, parent_id FROM folder WHERE id = 3
            UNION SELECT f.id, f.parent_id FROM folder f JOIN above ON f.id = above.parent_id)
          SELECT EXISTS (SELECT 1 FROM above WHERE id = 2); }
step a2 { UPDATE folder SET parent_id = 3 WHERE id = 2; }

session move_notes
step b1 { WITH RECURSIVE above AS (
            SELECT id, parent_id FROM folder WHERE id = 2
            UNION SELECT f.id, f.parent_id FROM folder f JOIN above ON f.id = above.parent_id)
          SELECT EXISTS (SELECT 1 FROM above WHERE id = 3); }
step b2 { UPDATE folder SET parent_id = 2 WHERE id = 3; }
