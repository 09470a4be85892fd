# The newest messages are read only to be shown. Neither post depends on them, and both are kept.

setup
{
  CREATE TABLE channel (id int PRIMARY KEY, last_post_at timestamptz);
  CREATE TABLE message (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), channel_id int NOT NULL REFERENCES channel,
    body text NOT NULL, sent_at timestamptz NOT NULL DEFAULT now());
  INSERT INTO channel VALUES (1, '2024-03-01');
  INSERT INTO message (channel_id, body, sent_at) VALUES (1, 'Lunch?', '2024-03-01');
}

teardown
{
  DROP TABLE message, channel;
}

session ann
setup { BEGIN; }
step a1 { SELECT body, sent_at FROM message WHERE channel_id = 1 ORDER BY sent_at DESC LIMIT 20; }
step a2 { INSERT INTO message (channel_id, body) VALUES (1, 'Yes') RETURNING id; }
step a3 { UPDATE channel SET last_post_at = now() WHERE id = 1; }
step a4 { COMMIT; }

session bo
setup { BEGIN; }
step b1 { SELECT body, sent_at FROM message WHERE channel_id = 1 ORDER BY sent_at DESC LIMIT 20; }
step b2 { INSERT INTO message (channel_id, body) VALUES (1, 'At one') RETURNING id; }
step b3 { UPDATE channel SET last_post_at = now() WHERE id = 1; }
step b4 { COMMIT; }
