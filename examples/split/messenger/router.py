"""Finds the database of a room or of an ID, also while shards are moving."""

import time
from collections.abc import Callable

from django.db import IntegrityError, OperationalError, connections, transaction
from psycopg.errors import CheckViolation

from .models import Message, Reaction
from .sql import SHARDS, holds, run, value

# Seconds. Until its map is renewed, a router may read a moved row's old copy.
MAP_LIFETIME = 1.0
# Seconds for which a write waits for a shard that no database takes.
PATIENCE = 60.0


class Moved(Exception):
    """The database that was tried no longer takes the shard."""


class Router:
    """Each thread has its own. No process tells it of a move: the databases do."""

    def __init__(self) -> None:
        self.map: dict[str, range] = {}
        self.first_ids: dict[str, int] = {}
        self.expires = 0.0
        self.retries = 0

    def renew(self) -> None:
        self.expires = time.monotonic() + MAP_LIFETIME
        for alias in connections:
            try:
                self.map[alias] = holds(alias)
            except OperationalError:
                # A server that is down must not stop the shards of the others.
                connections[alias].close()

    def of_room(self, room_id: int) -> str | None:
        """None during a cutover, when no database takes the shard."""
        if time.monotonic() > self.expires:
            self.renew()
        return next((alias for alias, held in self.map.items() if room_id % SHARDS in held), None)

    def of_id(self, model: type[Message] | type[Reaction], id: int) -> str | None:
        if id >= self.first_id(model._meta.db_table):
            return self.of_room(id % SHARDS)
        # An ID from before the split has no shard in it. Any copy of the row tells its room.
        for alias in connections:
            for room_id in model.objects.using(alias).filter(id=id).values_list("room_id"):
                return self.of_room(room_id[0])
        return None

    def first_id(self, table: str) -> float:
        """From this ID on, the remainder of an ID is its shard."""
        if table not in self.first_ids and value("default", "SELECT to_regclass('seg_columns')"):
            query = "SELECT table_name, first_value FROM increment_config WHERE first_value >= 0"
            self.first_ids = dict(run("default", query))
        return self.first_ids.get(table, float("inf"))

    def write(self, room_id: int, change: Callable[[str], object]) -> None:
        """Calls `change` with the room's database, in a transaction, until one takes it."""
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            if alias := self.of_room(room_id):
                try:
                    with transaction.atomic(alias):
                        change(alias)
                    return
                except Moved:
                    pass
                except IntegrityError as error:
                    # A CHECK constraint has the same SQLSTATE as the fence, but it has a name.
                    cause = error.__cause__
                    if not isinstance(cause, CheckViolation) or cause.diag.constraint_name:
                        raise
            self.retries += 1
            time.sleep(0.01)
            self.renew()
        raise TimeoutError(f"no database takes shard {room_id % SHARDS}")

    def insert(self, row: Message | Reaction) -> None:
        self.write(row.room_id, lambda alias: row.save(using=alias, force_insert=True))

    def update(self, row: Message | Reaction) -> None:
        self.write(row.room_id, lambda alias: update_in(alias, row, body=row.body))

    def delete(self, row: Message | Reaction) -> None:
        def delete_in(alias: str) -> None:
            # The fence lets a DELETE pass, which would remove only the old copy. It stops this.
            update_in(alias, row, room_id=row.room_id)
            type(row).objects.using(alias).filter(id=row.id).delete()

        self.write(row.room_id, delete_in)


def update_in(alias: str, row: Message | Reaction, **fields: object) -> None:
    if type(row).objects.using(alias).filter(id=row.id).update(**fields):
        return
    # Once the old copies are cleaned up, there is no row for the fence to refuse.
    if row.room_id % SHARDS not in holds(alias):
        raise Moved
    raise row.DoesNotExist
