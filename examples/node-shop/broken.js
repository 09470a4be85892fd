// Locks the payer and then the payee, so opposite transfers deadlock.
exports.transfer = (db, payer, payee, amount) =>
  db.transaction(async (tx) => {
    await tx('accounts').where({ id: payer }).decrement('balance', amount);
    await tx('accounts').where({ id: payee }).increment('balance', amount);
  });

// The foreign key's light lock on the account is then upgraded.
exports.chargeFee = (db, account, amount) =>
  db.transaction(async (tx) => {
    await tx('fees').insert({ account_id: account, amount });
    const { balance } = await tx('accounts').where({ id: account }).forUpdate().first();
    await tx('accounts').where({ id: account }).update({ balance: balance - amount });
  });

// A trigger locks each product, in the order of the basket.
exports.sell = (db, basket) =>
  db.transaction(async (tx) => {
    for (const product of basket) {
      await tx('sales').insert({ product_id: product });
    }
  });

// Saves a sum made from an earlier read, so of two awards at once, one is lost.
exports.awardPoints = async (db, id, points) => {
  const customer = await db('customers').where({ id }).first();
  await db('customers').where({ id }).update({ points: customer.points + points });
};

// Nothing holds the stock between the check and the decrement, so the last one can sell twice.
exports.placeOrder = (db, id, quantity) =>
  db.transaction(async (tx) => {
    const product = await tx('products').where({ id }).first();
    if (product.stock < quantity) return false;
    await tx('products').where({ id }).decrement('stock', quantity);
    await tx('orders').insert({ product_id: id, quantity });
    return true;
  });
