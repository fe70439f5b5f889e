"""Puts the shard key into the replica identity and the foreign key, under live writes."""

from django.db import migrations

# It locks two tables, which writers take in either order. So it gives way before a deadlock
# could make a writer fail, and tries again.
ALTER_BOTH = """DO $$ BEGIN
    SET LOCAL lock_timeout = '100ms';
    LOOP
        BEGIN
            ALTER TABLE reactions {};
            RETURN;
        EXCEPTION WHEN lock_not_available THEN
            PERFORM pg_sleep(0.1);
        END;
    END LOOP;
END $$"""


def identify_by_room(table: str) -> migrations.RunSQL:
    return migrations.RunSQL(
        sql=[
            f"CREATE UNIQUE INDEX CONCURRENTLY {table}_id_room ON {table} (id, room_id)",
            f"ALTER TABLE {table} REPLICA IDENTITY USING INDEX {table}_id_room",
        ],
        reverse_sql=[
            f"ALTER TABLE {table} REPLICA IDENTITY DEFAULT",
            f"DROP INDEX CONCURRENTLY {table}_id_room",
        ],
    )


class Migration(migrations.Migration):
    atomic = False
    dependencies = [("messenger", "0001_initial")]
    operations = [
        identify_by_room("messages"),
        identify_by_room("reactions"),
        migrations.RunSQL(
            sql=[
                ALTER_BOTH.format(
                    """ADD CONSTRAINT same_room FOREIGN KEY (message_id, room_id)
                       REFERENCES messages (id, room_id) NOT VALID"""
                ),
                "ALTER TABLE reactions VALIDATE CONSTRAINT same_room",
            ],
            reverse_sql=[ALTER_BOTH.format("DROP CONSTRAINT same_room")],
        ),
    ]
