# An ordinary suite, with three deadlocks and two races for `unknot record`. SHOP=fixed cures them.
require_relative "test_helper"
require_relative ENV["SHOP"] == "fixed" ? "fixed" : "broken"

class MoneyTest < ActiveSupport::TestCase
  test "pays" do
    buyer, seller = Account.create!([{ balance: 100 }, { balance: 0 }])
    Shop.transfer(buyer, seller, 30)
    assert_equal [70, 30], Account.order(:id).pluck(:balance)
  end

  test "refunds" do
    buyer, seller = Account.create!([{ balance: 0 }, { balance: 50 }])
    Shop.transfer(seller, buyer, 4)
    assert_equal [4, 46], Account.order(:id).pluck(:balance)
  end

  test "charges a fee" do
    account = Account.create!(balance: 10)
    Shop.charge_fee(account, 3)
    assert_equal [7], Account.pluck(:balance)
  end
end

class StockTest < ActiveSupport::TestCase
  test "sells a basket" do
    tea, jam = Product.create!([{ stock: 5 }, { stock: 5 }])
    Shop.sell([tea, jam])
    assert_equal [4, 4], Product.order(:id).pluck(:stock)
  end

  test "sells the last ones" do
    soap, rice = Product.create!([{ stock: 1 }, { stock: 1 }])
    Shop.sell([rice, soap])
    assert_equal [0, 0], Product.order(:id).pluck(:stock)
  end

  test "takes orders until the stock is gone" do
    kettle = Product.create!(stock: 1)
    assert Shop.place_order(kettle.id, 1)
    assert_nil Shop.place_order(kettle.id, 1)
    assert_equal [0], Product.pluck(:stock)
    assert_equal [1], Order.pluck(:quantity)
  end
end

class LoyaltyTest < ActiveSupport::TestCase
  test "awards points" do
    customer = Customer.create!(points: 120)
    Shop.award_points(customer.id, 15)
    assert_equal [135], Customer.pluck(:points)
  end
end
