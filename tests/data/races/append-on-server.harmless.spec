# The ticket is loaded to check who may edit it. The server appends each label, and their order means nothing.

setup
{
  CREATE TABLE ticket (id serial PRIMARY KEY, team_id int NOT NULL, labels text[] NOT NULL, updated_at timestamptz);
  INSERT INTO ticket (team_id, labels) VALUES (4, ARRAY['bug']);
}

teardown
{
  DROP TABLE ticket;
}

session ann
step a1 { SELECT * FROM ticket WHERE id = 1 LIMIT 1; }
step a2 { UPDATE ticket SET labels = array_append(labels, 'urgent'), updated_at = now() WHERE id = 1; }

session bo
step b1 { SELECT * FROM ticket WHERE id = 1 LIMIT 1; }
step b2 { UPDATE ticket SET labels = array_append(labels, 'billing'), updated_at = now() WHERE id = 1; }
