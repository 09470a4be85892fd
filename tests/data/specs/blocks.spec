# Several setup blocks, session setup and teardown, quoted names, results and errors.
setup { CREATE TABLE shelf (id int PRIMARY KEY, title text, price numeric); }
setup { VACUUM shelf }
setup
{
  INSERT INTO shelf VALUES (1, 'Кобзар', 12.5), (2, NULL, NULL);
  SELECT count(*) AS books FROM shelf;
}
teardown { DROP TABLE shelf; SELECT 'gone' AS shelf }

session "the ""first"""
setup { BEGIN; SELECT current_setting('application_name') AS name }
step "read all" { TABLE shelf }
step Step {
  SELECT 1 AS one;   SELECT WHERE false; SELECT 2 AS two WHERE false;
}
step nothing$1 {}
step "step" { SELECT 1 / 0 }
step zz_unused { SELECT 1 }
step unused { SELECT 1 }
teardown { COMMIT; SELECT 'done' AS first }

session друга
step пише { UPDATE shelf SET price = 1 WHERE id = 2 RETURNING * } # a comment
teardown { SELECT absent }

permutation "read all" пише "read all" Step nothing$1 "step" "read all"
permutation пише пише
