# No permutations are listed. All of them can happen, and some wait.
setup { CREATE TABLE seat (id int PRIMARY KEY, taken int); INSERT INTO seat VALUES (1, 0) }
teardown { DROP TABLE seat }

session a
setup { BEGIN }
step a1 { UPDATE seat SET taken = taken + 1 RETURNING taken }
step a2 { COMMIT }

session b
step b1 { UPDATE seat SET taken = taken + 10 RETURNING taken }

session c
step c1 { SELECT 1 AS unrelated }
