# Waits that the server ends by itself: a deadlock, and a lock timeout.
setup { CREATE TABLE pair (id int PRIMARY KEY); INSERT INTO pair VALUES (1), (2) }
teardown { DROP TABLE pair }

session a
setup { BEGIN; SET LOCAL deadlock_timeout = '1min' }
step a1 { DELETE FROM pair WHERE id = 1 }
step a2 { DELETE FROM pair WHERE id = 2 }
step a3 { ROLLBACK }

session b
setup { BEGIN; SET LOCAL deadlock_timeout = '50ms' }
step b1 { DELETE FROM pair WHERE id = 2 }
step b2 { DELETE FROM pair WHERE id = 1 }
step b3 { ROLLBACK }
step hurry { SET LOCAL lock_timeout = '50ms' }

permutation a1 b1 a2(b2) b2(*) b3 a3
permutation a1 hurry b2(*) b3 a3
