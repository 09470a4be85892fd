exports.up = async (db) => {
  await db.schema.createTable('accounts', (table) => {
    table.increments('id');
    table.integer('balance').notNullable();
  });
  await db.schema.createTable('fees', (table) => {
    table.increments('id');
    table.integer('account_id').notNullable().references('accounts.id');
    table.integer('amount').notNullable();
  });
  await db.schema.createTable('products', (table) => {
    table.increments('id');
    table.integer('stock').notNullable();
  });
  await db.schema.createTable('sales', (table) => {
    table.increments('id');
    table.integer('product_id').notNullable().references('products.id');
  });
  await db.schema.createTable('customers', (table) => {
    table.increments('id');
    table.integer('points').notNullable();
  });
  await db.schema.createTable('orders', (table) => {
    table.increments('id');
    table.integer('product_id').notNullable().references('products.id');
    table.integer('quantity').notNullable();
  });
  await db.raw(`
    CREATE FUNCTION take_from_stock() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
      UPDATE products SET stock = stock - 1 WHERE id = NEW.product_id;
      RETURN NULL;
    END $$;
    CREATE TRIGGER take_from_stock AFTER INSERT ON sales
      FOR EACH ROW EXECUTE FUNCTION take_from_stock()`);
};

exports.down = (db) =>
  db.raw(`
    DROP TABLE orders, customers, sales, products, fees, accounts;
    DROP FUNCTION take_from_stock`);
