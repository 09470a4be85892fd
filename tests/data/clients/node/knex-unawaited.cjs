// No function is suspended at a statement when knex sends it.
const db = require('knex')({ client: 'pg', connection: process.env.DATABASE_URL });

const transfer = (payer, payee) =>
  db.transaction((tx) => {
    const debit = tx('accounts').where({ id: payer }).decrement('balance', 1); // in the cycle
    return Promise.all([debit]).then(() => {
      return tx('accounts').where({ id: payee }).increment('balance', 1); // in the cycle
    });
  });

async function main() {
  await db.raw('CREATE TABLE accounts (id int PRIMARY KEY, balance int)');
  await db.raw('INSERT INTO accounts VALUES (1, 0), (2, 0)');
  await transfer(1, 2);
  await transfer(2, 1);
  await db.destroy();
}

main();
