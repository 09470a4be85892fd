module Shop
  # Locks the payer and then the payee, so opposite transfers deadlock.
  def self.transfer(payer, payee, amount)
    Account.transaction do
      payer.decrement!(:balance, amount)
      payee.increment!(:balance, amount)
    end
  end

  # The foreign key's light lock on the account is then upgraded.
  def self.charge_fee(account, amount)
    Account.transaction do
      account.fees.create!(amount: amount)
      account.lock!
      account.update!(balance: account.balance - amount)
    end
  end

  # A trigger locks each product, in the order of the basket.
  def self.sell(basket)
    Sale.transaction do
      basket.each { |product| Sale.create!(product: product) }
    end
  end
end
