module Shop
  def self.transfer(payer, payee, amount)
    Account.transaction do
      Account.where(id: [payer, payee]).order(:id).lock("FOR NO KEY UPDATE").load
      payer.decrement!(:balance, amount)
      payee.increment!(:balance, amount)
    end
  end

  def self.charge_fee(account, amount)
    Account.transaction do
      account.fees.create!(amount: amount)
      account.lock!("FOR NO KEY UPDATE")
      account.update!(balance: account.balance - amount)
    end
  end

  def self.sell(basket)
    Sale.transaction do
      basket.sort_by(&:id).each { |product| Sale.create!(product: product) }
    end
  end

  def self.award_points(customer_id, points)
    customer = Customer.find(customer_id)
    customer.with_lock { customer.update!(points: customer.points + points) }
  end

  def self.place_order(product_id, quantity)
    Order.transaction do
      product = Product.lock("FOR NO KEY UPDATE").find(product_id)
      next if product.stock < quantity

      product.decrement!(:stock, quantity)
      Order.create!(product: product, quantity: quantity)
    end
  end
end
