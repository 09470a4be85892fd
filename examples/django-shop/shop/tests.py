"""An ordinary suite. Django makes a database for it, and rolls each test back."""

import os
from importlib import import_module

from django.test import TestCase

from .models import Account, Customer, Order, Product

shop = import_module("shop." + os.environ.get("SHOP", "broken"))


def accounts(*balances):
    return [Account.objects.create(balance=balance).pk for balance in balances]


def values(model, field):
    return list(model.objects.order_by("pk").values_list(field, flat=True))


class Money(TestCase):
    def test_pays(self):
        buyer, seller = accounts(100, 0)
        shop.transfer(buyer, seller, 30)
        self.assertEqual(values(Account, "balance"), [70, 30])

    def test_refunds(self):
        buyer, seller = accounts(0, 50)
        shop.transfer(seller, buyer, 4)
        self.assertEqual(values(Account, "balance"), [4, 46])

    def test_charges_a_fee(self):
        (account,) = accounts(10)
        shop.charge_fee(account, 3)
        self.assertEqual(values(Account, "balance"), [7])


class Stock(TestCase):
    def test_sells_a_basket(self):
        Product.objects.bulk_create([Product("tea", 5), Product("jam", 5)])
        shop.sell(["jam", "tea"])
        self.assertEqual(values(Product, "stock"), [4, 4])

    def test_sells_the_last_ones(self):
        Product.objects.bulk_create([Product("soap", 1), Product("rice", 1)])
        shop.sell(["soap", "rice"])
        self.assertEqual(values(Product, "stock"), [0, 0])

    def test_takes_orders_until_the_stock_is_gone(self):
        Product.objects.create(sku="kettle", stock=1)
        self.assertTrue(shop.place_order("kettle", 1))
        self.assertFalse(shop.place_order("kettle", 1))
        self.assertEqual(values(Product, "stock"), [0])
        self.assertEqual(values(Order, "quantity"), [1])


class Loyalty(TestCase):
    def test_awards_points(self):
        customer = Customer.objects.create(points=120)
        shop.award_points(customer.pk, 15)
        self.assertEqual(values(Customer, "points"), [135])
