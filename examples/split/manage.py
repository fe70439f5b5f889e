"""Django's command line. docs/sharding.md explains the commands `shards` and `demo`."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "messenger.settings")
    execute_from_command_line()
