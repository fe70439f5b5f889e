"""The databases come from SPLIT_DATABASES: libpq connection strings, one on each line.

The first is "default". It has all the rows to begin with, and keeps the central row of each
sequence. The others are "db2", "db3" and so on. The servers reach each other by the same strings.
"""

import os

from psycopg.conninfo import conninfo_to_dict

INSTALLED_APPS = ["messenger"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

DATABASES = {}
for number, line in enumerate(os.environ["SPLIT_DATABASES"].strip().splitlines(), start=1):
    options = conninfo_to_dict(line)
    DATABASES["default" if number == 1 else f"db{number}"] = {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": options.pop("dbname"),
        "OPTIONS": options,
    }
