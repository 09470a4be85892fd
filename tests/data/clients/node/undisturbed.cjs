// Fails unless the application's own preload ran and its settings for traces stay as they were.
const assert = require('node:assert/strict');
const { Client } = require('pg');

const ADD = 'UPDATE accounts SET balance = balance + $2 WHERE id = $1';
const ownPreload = require.cache[require.resolve('./own-preload.cjs')];
const client = new Client();

function assertUndisturbed() {
  assert.ok(ownPreload, 'own-preload.cjs was not loaded');
  assert.equal(Error.prepareStackTrace, ownPreload.exports.format);
  assert.equal(Error.stackTraceLimit, 1);
  assert.equal(new Error('mine').stack, 'formatted: mine');
  assert.ok(!process.sourceMapsEnabled);
  assert.deepEqual([client.query.name, client.query.length], ['query', 3]);
  assert.deepEqual(Object.keys(Promise.prototype), []);
}

async function transfer(payer, payee) {
  await client.query('BEGIN');
  await client.query(ADD, [payer, -5]); // in the cycle
  await client.query(ADD, [payee, 5]); // in the cycle
  await client.query('COMMIT');
}

async function main() {
  assertUndisturbed();
  await client.connect();
  await client.query('CREATE TABLE accounts (id int PRIMARY KEY, balance int)');
  await client.query('INSERT INTO accounts VALUES (1, 100), (2, 100)');
  await transfer(1, 2);
  await transfer(2, 1);
  await assert.rejects(client.query('SELECT 1 / 0'), { stack: 'formatted: division by zero' });
  assertUndisturbed();
  await client.end();
}

main();
