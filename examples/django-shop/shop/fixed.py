from django.db import transaction
from django.db.models import F

from .models import Account, Customer, Fee, Order, Product, Sale


@transaction.atomic
def transfer(payer: int, payee: int, amount: int) -> None:
    for account_id, change in sorted([(payer, -amount), (payee, amount)]):
        Account.objects.filter(pk=account_id).update(balance=F("balance") + change)


@transaction.atomic
def charge_fee(account_id: int, amount: int) -> None:
    Fee.objects.create(account_id=account_id, amount=amount)
    account = Account.objects.select_for_update(no_key=True).get(pk=account_id)
    account.balance -= amount
    account.save()


@transaction.atomic
def sell(basket: list[str]) -> None:
    Sale.objects.bulk_create(Sale(product_id=sku) for sku in sorted(basket))


def award_points(customer_id: int, points: int) -> None:
    Customer.objects.filter(pk=customer_id).update(points=F("points") + points)


@transaction.atomic
def place_order(sku: str, quantity: int) -> bool:
    product = Product.objects.select_for_update(no_key=True).get(pk=sku)
    if product.stock < quantity:
        return False
    Product.objects.filter(pk=sku).update(stock=F("stock") - quantity)
    Order.objects.create(product=product, quantity=quantity)
    return True
