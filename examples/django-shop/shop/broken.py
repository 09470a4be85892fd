from django.db import transaction
from django.db.models import F

from .models import Account, Customer, Fee, Order, Product, Sale


@transaction.atomic
def transfer(payer: int, payee: int, amount: int) -> None:
    """Locks the payer and then the payee, so opposite transfers deadlock."""
    Account.objects.filter(pk=payer).update(balance=F("balance") - amount)
    Account.objects.filter(pk=payee).update(balance=F("balance") + amount)


@transaction.atomic
def charge_fee(account_id: int, amount: int) -> None:
    """The foreign key's light lock on the account is then upgraded."""
    Fee.objects.create(account_id=account_id, amount=amount)
    account = Account.objects.select_for_update().get(pk=account_id)
    account.balance -= amount
    account.save()


@transaction.atomic
def sell(basket: list[str]) -> None:
    """A trigger locks each product, in the order of the basket."""
    Sale.objects.bulk_create(Sale(product_id=sku) for sku in basket)


def award_points(customer_id: int, points: int) -> None:
    """Saves a sum made from an earlier read, so of two awards at once, one is lost."""
    customer = Customer.objects.get(pk=customer_id)
    customer.points += points
    customer.save()


@transaction.atomic
def place_order(sku: str, quantity: int) -> bool:
    """Nothing holds the stock between the check and the decrement, so the last can sell twice."""
    product = Product.objects.get(pk=sku)
    if product.stock < quantity:
        return False
    Product.objects.filter(pk=sku).update(stock=F("stock") - quantity)
    Order.objects.create(product=product, quantity=quantity)
    return True
