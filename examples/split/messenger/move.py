"""Moves a range of shards to another database. Each step can be run again after a failure."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from django.core.management import CommandError
from django.db import connections, transaction
from psycopg.conninfo import make_conninfo

from .sql import SHARDS, TABLES, address, holds, link, literal, run, value


def wait_until(condition: Callable[[], object], seconds: float = float("inf")) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


def rows_of(shards: range) -> str:
    """The rows go by their room, since an ID from before the split has no shard in it."""
    return f"room_id & {SHARDS - 1} BETWEEN {shards.start} AND {shards.stop - 1}"


def change_holds(alias: str, operator: str, shards: range, tables: list[str]) -> None:
    """One table in each transaction, so that no writer of both can deadlock with it."""
    for table in tables:
        run(
            alias,
            f"""SELECT seg_hold(name, relation, holds {operator} %s::int4range)
                FROM seg_columns WHERE relation = %s::regclass""",
            literal(shards),
            table,
        )


def delete_rows(alias: str, shards: range) -> None:
    for table in reversed(TABLES):
        last = -(2**63)
        while last is not None:
            last = value(
                alias,
                f"""WITH gone AS (
                        DELETE FROM {table} WHERE id IN (
                            SELECT id FROM {table} WHERE id >= %s AND {rows_of(shards)}
                            ORDER BY id LIMIT 10000)
                        RETURNING id)
                    SELECT max(id) FROM gone""",
                last,
            )


@dataclass
class Move:
    shards: range
    source: str
    target: str

    @property
    def name(self) -> str:
        """Of the publication, the subscription and the replication slot."""
        return f"move_{self.shards.start}_{self.shards.stop}_{self.source}_{self.target}"

    def taken_by(self, alias: str) -> list[bool]:
        return [self.shards.start in holds(alias, table) for table in TABLES]

    def is_subscribed(self) -> bool:
        query = "SELECT FROM pg_stat_subscription WHERE subname = %s"
        return bool(value(self.target, f"SELECT EXISTS ({query})", self.name))

    def copy(self) -> None:
        """Returns when the target has the rows, and follows their changes."""
        if not self.is_subscribed():
            self.require_one_range_each()
            # PostgreSQL 14 has no row filters. It copies all, and clean_up deletes the rest.
            can_filter = int(value(self.source, "SHOW server_version_num")) >= 150000
            where = f" WHERE ({rows_of(self.shards)})" if can_filter else ""
            tables = ", ".join(table + where for table in TABLES)
            run(self.source, f"DROP PUBLICATION IF EXISTS {self.name}")
            run(self.source, f"CREATE PUBLICATION {self.name} FOR TABLE {tables}")
            run(
                self.target,
                # The target confirms only what it has flushed, so it must flush at once.
                f"""CREATE SUBSCRIPTION {self.name} CONNECTION %s PUBLICATION {self.name}
                    WITH (synchronous_commit = local)""",
                make_conninfo(**address(self.source)),
            )
        wait_until(self.is_copied)

    def require_one_range_each(self) -> None:
        mine, theirs, shards = holds(self.source), holds(self.target), self.shards
        is_an_end = shards and shards in (mine[: len(shards)], mine[-len(shards) :])
        adjoins = not theirs or shards.start == theirs.stop or shards.stop == theirs.start
        if not (is_an_end and adjoins):
            raise CommandError(
                f"{self.source} takes {literal(mine)} and {self.target} takes {literal(theirs)}. "
                f"Moving {literal(shards)} would not leave each with one range."
            )

    def is_copied(self) -> bool:
        query = """SELECT count(*) FROM pg_subscription_rel
                   JOIN pg_subscription s ON s.oid = srsubid
                   WHERE subname = %s AND srsubstate = 'r'"""
        return bool(value(self.target, query, self.name) == len(TABLES))

    def catches_up(self, seconds: float) -> bool:
        """Whether the target gets all that the source has committed so far, within that time."""
        position = value(self.source, "SELECT pg_current_wal_lsn()")
        query = "SELECT confirmed_flush_lsn >= %s FROM pg_replication_slots WHERE slot_name = %s"
        return wait_until(lambda: value(self.source, query, position, self.name), seconds)

    def cut_over(self, patience: float = 30) -> None:
        """Writes to the moving shards wait from the fence until the target takes them."""
        if not (self.is_copied() and self.catches_up(patience)):
            raise CommandError(f"{self.target} has not caught up with {self.source}.")
        self.fence()
        if not self.catches_up(patience):
            raise CommandError(f"{self.target} fell behind. Run cutover again, or cancel, now.")
        for table in TABLES:
            # A room's next ID must be above those that it has.
            run(self.target, "SELECT seg_sync(%s)", table)
        change_holds(self.target, "+", self.shards, TABLES)

    def fence(self) -> None:
        change_holds(self.source, "-", self.shards, TABLES[::-1])

    def finish(self) -> None:
        if not all(self.taken_by(self.target)) or any(self.taken_by(self.source)):
            raise CommandError("The cutover is not complete, so the source's rows are needed.")
        self.clean_up()

    def cancel(self) -> None:
        if any(self.taken_by(self.target)):
            raise CommandError("The target may have new rows. Finish, then move the shards back.")
        # Without a subscription, these shards may be those of a third database.
        if self.is_subscribed():
            change_holds(self.source, "+", self.shards, TABLES)
        self.clean_up()

    def clean_up(self) -> None:
        mine, theirs = holds(self.source), holds(self.target)
        if set(mine) & set(theirs):
            raise CommandError("Both databases take some shards, so neither's rows are copies.")
        # First, or the deletes would follow the rows to the target.
        run(self.target, f"DROP SUBSCRIPTION IF EXISTS {self.name}")
        run(self.source, f"DROP PUBLICATION IF EXISTS {self.name}")
        delete_rows(self.source, theirs)
        delete_rows(self.target, mine)


def audit() -> list[tuple[object, ...]]:
    """Each database knows what it takes. The first also compares its IDs with all the others'."""
    query = "SELECT code, relation::text, other_relation::text, count, examples FROM seg_audit"
    others = [alias for alias in connections if alias != "default"]
    findings = [row for alias in others for t in TABLES for row in run(alias, query + "(%s)", t)]
    with transaction.atomic():
        for alias in others:
            link("default", alias, alias)
        for table in TABLES:
            for alias in others:
                run(
                    "default",
                    f"""CREATE FOREIGN TABLE {alias}_{table} (id bigint)
                        SERVER {alias} OPTIONS (table_name '{table}', fetch_size '10000')""",
                )
            remote = [f"{alias}_{table}" for alias in others]
            findings += run("default", query + "(%s, %s)", table, remote)
        transaction.set_rollback(True)
    return findings
