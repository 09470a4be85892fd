from django.db import transaction
from django.db.models import F

from .models import Account, Fee, Sale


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
