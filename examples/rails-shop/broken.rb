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

  # Saves a sum made from an earlier read, so of two awards at once, one is lost.
  def self.award_points(customer_id, points)
    customer = Customer.find(customer_id)
    customer.update!(points: customer.points + points)
  end

  # Nothing holds the stock between the check and the decrement, so the last one can sell twice.
  def self.place_order(product_id, quantity)
    Order.transaction do
      product = Product.find(product_id)
      next if product.stock < quantity

      product.decrement!(:stock, quantity)
      Order.create!(product: product, quantity: quantity)
    end
  end
end
