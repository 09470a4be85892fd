-- Account 1 pays account 2.
SELECT FROM accounts WHERE id IN (1, 2) ORDER BY id FOR NO KEY UPDATE;
UPDATE accounts SET balance = balance - 10 WHERE id = 1;
UPDATE accounts SET balance = balance + 10 WHERE id = 2;
