from django.db import transaction
from django.db.models import F

from .models import Account, Fee, Sale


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
