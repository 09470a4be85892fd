"""Three deadlocks and two races for `unknot record` to find. SHOP=fixed runs the cured version."""

import os
import sys

from django.conf import settings
from django.core.management import execute_from_command_line

# libpq takes the host, the port and the user from the PG* variables.
settings.configure(
    DATABASES={
        "default": {
            "ENGINE": "django.db.backends.postgresql",
            "NAME": os.environ["PGDATABASE"],
            "OPTIONS": {"application_name": "django-shop"},
        }
    },
    INSTALLED_APPS=["shop"],
    DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    USE_TZ=True,
)
execute_from_command_line(sys.argv)
