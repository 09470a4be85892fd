// postgres.js as an ES module, with a tagged and an unsafe query in one pipeline.
// The argument names the package, so that each major version is tried.
const { default: postgres } = await import(process.argv[2]);

const sql = postgres();
const CREDIT = 'UPDATE accounts SET balance = balance + 5 WHERE id = $1';

const transfer = (payer, payee) =>
  sql.begin((tx) => [
    tx`UPDATE accounts SET balance = balance - 5 WHERE id = ${payer}`, // in the cycle
    tx.unsafe(CREDIT, [payee]), // in the cycle
  ]);

await sql`CREATE TABLE accounts (id int PRIMARY KEY, balance int)`;
await sql`INSERT INTO accounts VALUES (1, 100), (2, 100)`;
await transfer(1, 2);
await transfer(2, 1);
await sql.end();
