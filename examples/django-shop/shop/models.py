from django.db import models


class Account(models.Model):
    balance: int = models.IntegerField()


class Fee(models.Model):
    account: Account = models.ForeignKey(Account, models.PROTECT, db_constraint=False)
    amount: int = models.IntegerField()


class Product(models.Model):
    sku: str = models.TextField(primary_key=True)
    stock: int = models.IntegerField()


class Sale(models.Model):
    product: Product = models.ForeignKey(Product, models.PROTECT)


class Customer(models.Model):
    points: int = models.IntegerField()


class Order(models.Model):
    product: Product = models.ForeignKey(Product, models.PROTECT)
    quantity: int = models.IntegerField()
