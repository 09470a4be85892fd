const ascending = (ids) => [...ids].sort((left, right) => left - right);

exports.transfer = (db, payer, payee, amount) =>
  db.transaction(async (tx) => {
    await tx('accounts').whereIn('id', [payer, payee]).orderBy('id').forNoKeyUpdate();
    await tx('accounts').where({ id: payer }).decrement('balance', amount);
    await tx('accounts').where({ id: payee }).increment('balance', amount);
  });

exports.chargeFee = (db, account, amount) =>
  db.transaction(async (tx) => {
    await tx('fees').insert({ account_id: account, amount });
    const { balance } = await tx('accounts').where({ id: account }).forNoKeyUpdate().first();
    await tx('accounts').where({ id: account }).update({ balance: balance - amount });
  });

exports.sell = (db, basket) =>
  db.transaction(async (tx) => {
    for (const product of ascending(basket)) {
      await tx('sales').insert({ product_id: product });
    }
  });

exports.awardPoints = async (db, id, points) => {
  await db('customers').where({ id }).increment('points', points);
};

exports.placeOrder = (db, id, quantity) =>
  db.transaction(async (tx) => {
    const inStock = tx('products').where({ id }).where('stock', '>=', quantity);
    if ((await inStock.decrement('stock', quantity)) === 0) return false;
    await tx('orders').insert({ product_id: id, quantity });
    return true;
  });
