-- What the application does. It deletes the rows that it adds, so it can run again after a migration.
INSERT INTO customer (id, name, email, phone) VALUES (100, 'Dee', 'dee@example.com', '104');
BEGIN;
SELECT id, name, email, phone, country FROM customer WHERE id = 1;
UPDATE customer SET email = 'ana@example.org' WHERE id = 1;
COMMIT;
SELECT id, country FROM customer_country WHERE id = 1;

INSERT INTO purchase (id, customer_id, state, items, cents, placed_at) VALUES (100, 1, 'new', 3, 700, '2025-02-01');
BEGIN;
SELECT id, state, items, with_tax(cents), placed_at FROM purchase WHERE customer_id = 1;
UPDATE purchase SET state = 'paid' WHERE id = 1;
COMMIT;
DELETE FROM purchase WHERE id = 100;
DELETE FROM customer WHERE id = 100;
SELECT customer_id, n FROM purchase_count WHERE customer_id = 1;
SELECT nextval('receipt_number');
SELECT 'web'::channel, '6011'::postcode;

INSERT INTO tag (id, label) VALUES (100, 'pink') ON CONFLICT (label) DO NOTHING;
SELECT id, label FROM tag WHERE id = 1;
-- An ORM's DISTINCT, which compares every column, including one added later.
SELECT DISTINCT tag.* FROM tag;
UPDATE tag SET label = 'crimson' WHERE id = 1;
DELETE FROM tag WHERE id = 100;

INSERT INTO booking (id, days) VALUES (100, '[20,22)');
SELECT id, days FROM booking WHERE id = 1;
UPDATE booking SET days = '[1,2)' WHERE id = 1;
DELETE FROM booking WHERE id = 100;

INSERT INTO visit (id, token, page) VALUES (100, 110, '/');
SELECT id, token, page FROM visit WHERE id = 1;
UPDATE visit SET page = '/home' WHERE id = 1;
DELETE FROM visit WHERE id = 100;

INSERT INTO coupon (id, code) VALUES (100, 'SUMMER');
SELECT id, code FROM coupon WHERE id = 1;
UPDATE coupon SET code = 'AUTUMN' WHERE id = 1;
INSERT INTO redemption (id, coupon_id, cents) VALUES (100, NULL, 75);
SELECT id, coupon_id, cents FROM redemption WHERE id = 1;
UPDATE redemption SET cents = 120 WHERE id = 1;
DELETE FROM redemption WHERE id = 100;
DELETE FROM coupon WHERE id = 100;

INSERT INTO article (id, title) VALUES (100, 'Sizes');
SELECT id, title, slug, size FROM article WHERE id = 1;
UPDATE article SET title = 'Refunds' WHERE id = 1;
DELETE FROM article WHERE id = 100;

INSERT INTO event (id, year, kind) VALUES (100, 2025, 'login');
SELECT id, year, kind FROM event WHERE id = 2 AND year = 2025;
UPDATE event SET kind = 'signup' WHERE id = 2 AND year = 2025;
DELETE FROM event WHERE id = 100 AND year = 2025;

INSERT INTO billing.invoice (id, cents) VALUES (100, 700);
SELECT id, cents FROM billing.invoice WHERE id = 1;
UPDATE billing.invoice SET cents = 550 WHERE id = 1;
DELETE FROM billing.invoice WHERE id = 100;
