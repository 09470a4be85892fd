# A notice that arrives while the listed ones are marked as read stays unread, as it should.

setup
{
  CREATE TABLE notice (id bigserial PRIMARY KEY, user_id int NOT NULL, body text NOT NULL, read_at timestamptz);
  INSERT INTO notice (user_id, body) VALUES (7, 'Packed'), (7, 'Shipped');
}

teardown
{
  DROP TABLE notice;
}

session open_inbox
step a1 { SELECT id, body FROM notice WHERE user_id = 7 AND read_at IS NULL ORDER BY id DESC; }
step a2 { UPDATE notice SET read_at = now() WHERE id IN (2, 1); }

session notify
step b1 { INSERT INTO notice (user_id, body) VALUES (7, 'Delivered') RETURNING id; }
