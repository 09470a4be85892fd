// Statements that wait in the pool's queue and in the client's keep their own lines.
const { test } = require('node:test');
const { Pool, Query } = require('pg');

const ADD = 'UPDATE accounts SET balance = balance + $2 WHERE id = $1';

// The pool has one connection, so its queue runs these in order, as one transaction.
const payThroughPool = (pool, payer, payee) =>
  Promise.all([
    pool.query('BEGIN'),
    pool.query(ADD, [payer, -5]), // in the cycle
    pool.query({ name: 'add', text: ADD, values: [payee, 5] }), // in the cycle
    pool.query('COMMIT'),
  ]);

const payThroughClient = (pool, payer, payee) =>
  new Promise((resolve, reject) => {
    pool.connect((error, client, release) => {
      if (error) return reject(error);
      client.query('BEGIN', () => {});
      client.query(new Query(ADD, [payer, -5])); // in the cycle
      client.query({ name: 'add', values: [payee, 5] }, () => {}); // in the cycle
      client.query('COMMIT').then(resolve, reject).finally(release);
    });
  });

test('pays both ways through queues', async () => {
  const pool = new Pool({ max: 1 });
  await pool.query('CREATE TABLE accounts (id int PRIMARY KEY, balance int)');
  await pool.query('INSERT INTO accounts VALUES (1, 100), (2, 100)');
  await Promise.all([payThroughPool(pool, 1, 2), payThroughClient(pool, 2, 1)]);
  await pool.end();
});
