# The stars come from the user's click and not from the old rating, so the last click wins in any order.

setup
{
  CREATE TABLE review (id serial PRIMARY KEY, author_id int NOT NULL, book_id int NOT NULL, stars smallint NOT NULL, body text NOT NULL);
  INSERT INTO review (author_id, book_id, stars, body) VALUES (7, 12, 3, 'Slow at first.');
}

teardown
{
  DROP TABLE review;
}

session five_stars
step a1 { SELECT "review"."id", "review"."author_id", "review"."book_id", "review"."stars", "review"."body"
          FROM "review" WHERE "review"."id" = 1 LIMIT 21; }
step a2 { UPDATE "review" SET "stars" = 5 WHERE "review"."id" = 1; }

session two_stars
step b1 { SELECT "review"."id", "review"."author_id", "review"."book_id", "review"."stars", "review"."body"
          FROM "review" WHERE "review"."id" = 1 LIMIT 21; }
step b2 { UPDATE "review" SET "stars" = 2 WHERE "review"."id" = 1; }
