"""What the router, the mover and the migrations share."""

from typing import Any

from django.conf import settings
from django.db import connections
from psycopg.sql import quote

# A power of two, so that "room_id & 1023" is the shard in SQL, also for a negative room.
SHARDS = 1024
# Parents come before the tables that refer to them. Each table has a sequence of its own name.
TABLES = ["messages", "reactions"]


def run(alias: str, sql: str, *values: Any) -> list[tuple[Any, ...]]:
    with connections[alias].cursor() as cursor:
        cursor.execute(sql, values or None)
        return cursor.fetchall() if cursor.description else []


def value(alias: str, sql: str, *values: Any) -> Any:
    return run(alias, sql, *values)[0][0]


def literal(shards: range) -> str:
    return f"[{shards.start},{shards.stop})"


def holds(alias: str, table: str = TABLES[0]) -> range:
    """The shards that a database takes. Until segseq is set up, the first one takes them all."""
    if value(alias, "SELECT to_regclass('seg_columns') IS NOT NULL"):
        query = """SELECT coalesce(lower(holds), 0), coalesce(upper(holds), 0) FROM seg_columns
                   WHERE relation = to_regclass(%s) AND holds IS NOT NULL"""
        for first, end in run(alias, query, table):
            return range(first, end)
    return range(SHARDS if alias == "default" else 0)


def address(alias: str) -> dict[str, Any]:
    database: dict[str, Any] = settings.DATABASES[alias]
    return {"dbname": database["NAME"], **database["OPTIONS"]}


def link(alias: str, server: str, to: str) -> None:
    """Makes the database `to` a foreign server of the database `alias`."""
    options = [f"{name} {quote(text)}" for name, text in address(to).items()]
    login = [option for option in options if option.startswith(("user ", "password "))]
    place = [option for option in options if option not in login]
    run(
        alias,
        f"""CREATE EXTENSION IF NOT EXISTS postgres_fdw;
            CREATE SERVER {server} FOREIGN DATA WRAPPER postgres_fdw OPTIONS ({", ".join(place)});
            CREATE USER MAPPING FOR CURRENT_USER SERVER {server} OPTIONS ({", ".join(login)})""",
    )
