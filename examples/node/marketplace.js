// The marketplace of ../marketplace.cpp, through SQL. It needs that example's table of wallets.
import pg from 'pg';

const db = new pg.Pool();
const wallets = `account_table => 'wallets', limit_column => 'lowest', currency_column => 'currency'`;

async function move(id, ...legs) {
  const json = legs.map(([from_account, to_account, amount]) => ({ from_account, to_account, amount }));
  const { rows } = await db.query(
    `SELECT id, outcome, reason FROM unknot.transfer_legs(${wallets}, id => $1, legs => $2)`,
    [id, JSON.stringify(json)]);
  console.log(rows[0].id, rows[0].outcome, rows[0].reason);
}

await move('top-up-2', ['bank-eur', 'ann', '50']);
await move('sale-4', ['ann', 'bob', '19.99'], ['bob', 'fees', '0.58']);
await db.query(`SELECT unknot.reverse_transfer(${wallets}, id => 'refund-4', reverses => 'sale-4')`);
await move('exchange-2', ['bob', 'bank-eur', '10'], ['bank-usd', 'bob-usd', '10.80']);
await move('payout-2', ['bob-usd', 'bank-usd', '11']);

const { rows } = await db.query(`SELECT * FROM unknot.account_history('wallets', 'bob', max_rows => 5)`);
for (const line of rows) console.log(line.id, line.change, line.balance);
await db.end();
