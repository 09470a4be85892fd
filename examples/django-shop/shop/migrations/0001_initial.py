from django.db import migrations, models

# Django's own foreign keys are checked only at COMMIT. This one is checked at once.
FOREIGN_KEY: str = "ALTER TABLE shop_fee ADD FOREIGN KEY (account_id) REFERENCES shop_account"

TRIGGER: str = """
    CREATE FUNCTION take_from_stock() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
      UPDATE shop_product SET stock = stock - 1 WHERE sku = NEW.product_id;
      RETURN NULL;
    END $$;
    CREATE TRIGGER take_from_stock AFTER INSERT ON shop_sale
      FOR EACH ROW EXECUTE FUNCTION take_from_stock()"""


def key() -> tuple[str, models.Field]:
    return ("id", models.BigAutoField(primary_key=True))


class Migration(migrations.Migration):
    operations: list[migrations.operations.base.Operation] = [
        migrations.CreateModel("Account", [key(), ("balance", models.IntegerField())]),
        migrations.CreateModel(
            "Fee",
            [
                key(),
                ("account", models.ForeignKey("shop.Account", models.PROTECT, db_constraint=False)),
                ("amount", models.IntegerField()),
            ],
        ),
        migrations.CreateModel(
            "Product",
            [("sku", models.TextField(primary_key=True)), ("stock", models.IntegerField())],
        ),
        migrations.CreateModel(
            "Sale", [key(), ("product", models.ForeignKey("shop.Product", models.PROTECT))]
        ),
        migrations.CreateModel("Customer", [key(), ("points", models.IntegerField())]),
        migrations.CreateModel(
            "Order",
            [
                key(),
                ("product", models.ForeignKey("shop.Product", models.PROTECT)),
                ("quantity", models.IntegerField()),
            ],
        ),
        migrations.RunSQL([FOREIGN_KEY, TRIGGER]),
    ]
