// Jest rewrites this file, which moves its lines, and loads both drivers into a sandbox.
const { Client } = require('pg');
const postgres = require('postgres-3');

const ADD = 'UPDATE accounts SET balance = balance + $2 WHERE id = $1';
const client = new Client();
const sql = postgres();

beforeAll(async () => {
  await client.connect();
  await client.query('CREATE TABLE accounts (id int PRIMARY KEY, balance int)');
  await client.query('INSERT INTO accounts VALUES (1, 100), (2, 100)');
});

afterAll(() => Promise.all([client.end(), sql.end()]));

describe('a sandboxed payment', () => {
  test('goes through pg', async () => {
    await client.query('BEGIN');
    await client.query(ADD, [1, -5]); // in the cycle
    await client.query(ADD, [2, 5]); // in the cycle
    await client.query('COMMIT');
  });

  test('comes back through postgres.js', () =>
    sql.begin(async (tx) => {
      await tx.unsafe(ADD, [2, -5]); // in the cycle
      await tx.unsafe(ADD, [1, 5]); // in the cycle
    }));
});
