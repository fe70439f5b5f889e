from django.core.management.commands import loaddata
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import Model


class Command(loaddata.Command):
    """Moves segseq's sequences above the fixtures' IDs, as Django does for its own."""

    def reset_sequences(self, connection: BaseDatabaseWrapper, models: set[type[Model]]) -> None:
        super().reset_sequences(connection, models)
        with connection.cursor() as cursor:
            cursor.execute("SELECT seg_sync()")
