setup { CREATE TABLE till (id int PRIMARY KEY, cash int); INSERT INTO till VALUES (1, 5) }
teardown { DROP TABLE till }

session writer
setup { BEGIN ISOLATION LEVEL SERIALIZABLE }
step write { UPDATE till SET cash = 6 }
step w_end { COMMIT }

session auditor
setup { BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY DEFERRABLE }
step audit { TABLE till }
step a_end { COMMIT }

permutation write audit w_end a_end
