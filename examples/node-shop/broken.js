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
