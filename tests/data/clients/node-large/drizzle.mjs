// Drizzle sends a query from inside `then`, where the application is not on the stack.
// The argument names the driver: node-postgres or postgres-js.
import { eq, sql } from 'drizzle-orm';
import { integer, pgTable } from 'drizzle-orm/pg-core';

const { drizzle } = await import(`drizzle-orm/${process.argv[2]}`);
const db = drizzle(process.env.DATABASE_URL);
const accounts = pgTable('accounts', { id: integer().primaryKey(), balance: integer() });
const add = (amount) => ({ balance: sql`${accounts.balance} + ${amount}` });

const transfer = (payer, payee) =>
  db.transaction(async (tx) => {
    await tx.update(accounts).set(add(-5)).where(eq(accounts.id, payer)); // in the cycle
    await tx.update(accounts).set(add(5)).where(eq(accounts.id, payee)); // in the cycle
  });

await db.execute('CREATE TABLE accounts (id int PRIMARY KEY, balance int)');
await db.execute('INSERT INTO accounts VALUES (1, 100), (2, 100)');
await transfer(1, 2);
await transfer(2, 1);
await db.$client.end();
