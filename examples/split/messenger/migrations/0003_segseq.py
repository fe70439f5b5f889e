"""Gives new rows IDs that carry their shard, and says which shards the database takes."""

from django.apps.registry import Apps
from django.contrib.postgres.operations import CreateExtension
from django.db import migrations, transaction
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

from messenger.sql import SHARDS, TABLES, link, run


def attach(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    alias = editor.connection.alias
    # With a row of its own, a new database would repeat the IDs of the first.
    servers, shards = (None, f"[0,{SHARDS})") if alias == "default" else (["central"], "empty")
    if servers:
        link(alias, "central", "default")
    for table in TABLES:
        create = "SELECT seg_create(%s, shards => %s, routable => true, servers => %s)"
        run(alias, create, table, SHARDS, servers)
        # One table in each transaction, so that no writer of both can deadlock with it.
        with transaction.atomic(alias):
            run(alias, "SELECT seg_attach(%s, %s, shard_from => 'room_id')", table, table)
            run(alias, "SELECT seg_hold(%s, %s, %s)", table, table, shards)


def detach(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    """Only for the first database, while it has all the rows."""
    for table in TABLES:
        run(editor.connection.alias, "SELECT seg_detach(%s); SELECT seg_drop(%s)", table, table)


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("messenger", "0002_shard_key")]
    operations = [CreateExtension("segseq"), migrations.RunPython(attach, detach)]
