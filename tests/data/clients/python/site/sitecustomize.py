"""The application's own start-up code, which must still run."""

import os

os.environ["SHOP_CURRENCY"] = "EUR"
