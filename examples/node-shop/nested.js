// The audit row goes through the pool, and not through the transaction that it belongs to.
const db = require('knex')({ client: 'pg', connection: process.env.DATABASE_URL });

async function withdraw(id, amount) {
  await db.transaction(async (tx) => {
    await tx('purses').where({ id }).decrement('balance', amount);
    await db('audit').insert({ note: `${amount} from ${id}` });
  });
}

async function main() {
  await db.raw('CREATE TABLE purses (id int PRIMARY KEY, balance int); CREATE TABLE audit (note text)');
  await db('purses').insert([{ id: 1, balance: 100 }, { id: 2, balance: 100 }]);
  await withdraw(1, 10);
  await Promise.all([withdraw(1, 20), withdraw(2, 30), db('purses').count()]);
  await db.destroy();
}

main();
