# An advisory lock on the tree covers the check and the move.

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
setup { BEGIN; }
step a1 { SELECT pg_advisory_xact_lock(hashtext('folder tree')); }
step a2 { WITH RECURSIVE above AS (
            SELECT id, parent_id FROM folder WHERE id = 3
            UNION SELECT f.id, f.parent_id FROM folder f JOIN above ON f.id = above.parent_id)
          SELECT EXISTS (SELECT 1 FROM above WHERE id = 2); }
step a3 { UPDATE folder SET parent_id = 3 WHERE id = 2; }
step a4 { COMMIT; }

session move_notes
setup { BEGIN; }
step b1 { SELECT pg_advisory_xact_lock(hashtext('folder tree')); }
step b2 { WITH RECURSIVE above AS (
            SELECT id, parent_id FROM folder WHERE id = 2
            UNION SELECT f.id, f.parent_id FROM folder f JOIN above ON f.id = above.parent_id)
          SELECT EXISTS (SELECT 1 FROM above WHERE id = 3); }
step b3 { UPDATE folder SET parent_id = 2 WHERE id = 3; }
step b4 { COMMIT; }
