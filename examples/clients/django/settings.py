"""Settings for `django-admin COMMAND --pythonpath . --settings settings`."""

import os

INSTALLED_APPS = ["chat"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

# libpq takes the host, the port and the user from PGHOST, PGPORT and PGUSER.
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "NAME": os.environ.get("PGDATABASE", "chat"),
    }
}
