// An ordinary suite: one test at a time, each on rows of its own.
const assert = require('node:assert/strict');
const { after, afterEach, before, describe, it } = require('node:test');

const shop = require(process.env.SHOP === 'fixed' ? './fixed' : './broken');
const db = require('knex')({
  client: 'pg',
  connection: { connectionString: process.env.DATABASE_URL, application_name: 'node-shop' },
  migrations: { directory: `${__dirname}/migrations` },
});

const create = async (table, ...rows) => (await db(table).insert(rows, 'id')).map(({ id }) => id);
const values = (table, column) => db(table).orderBy('id').pluck(column);

describe('the shop', () => {
  before(() => db.migrate.latest());
  afterEach(() => db.raw('TRUNCATE fees, accounts, sales, products, customers, orders'));
  after(async () => {
    await db.migrate.rollback();
    await db.destroy();
  });

  it('pays', async () => {
    const [buyer, seller] = await create('accounts', { balance: 100 }, { balance: 0 });
    await shop.transfer(db, buyer, seller, 30);
    assert.deepEqual(await values('accounts', 'balance'), [70, 30]);
  });

  it('refunds', async () => {
    const [buyer, seller] = await create('accounts', { balance: 0 }, { balance: 50 });
    await shop.transfer(db, seller, buyer, 4);
    assert.deepEqual(await values('accounts', 'balance'), [4, 46]);
  });

  it('charges a fee', async () => {
    const [account] = await create('accounts', { balance: 10 });
    await shop.chargeFee(db, account, 3);
    assert.deepEqual(await values('accounts', 'balance'), [7]);
  });

  it('sells a basket', async () => {
    const [tea, jam] = await create('products', { stock: 5 }, { stock: 5 });
    await shop.sell(db, [tea, jam]);
    assert.deepEqual(await values('products', 'stock'), [4, 4]);
  });

  it('sells one product twice', async () => {
    const [tea, jam] = await create('products', { stock: 5 }, { stock: 5 });
    await shop.sell(db, [jam, tea, jam]);
    assert.deepEqual(await values('products', 'stock'), [4, 3]);
  });

  it('awards points', async () => {
    const [customer] = await create('customers', { points: 120 });
    await shop.awardPoints(db, customer, 15);
    assert.deepEqual(await values('customers', 'points'), [135]);
  });

  it('takes orders until the stock is gone', async () => {
    const [kettle] = await create('products', { stock: 1 });
    assert.equal(await shop.placeOrder(db, kettle, 1), true);
    assert.equal(await shop.placeOrder(db, kettle, 1), false);
    assert.deepEqual(await values('products', 'stock'), [0]);
    assert.deepEqual(await values('orders', 'quantity'), [1]);
  });
});
