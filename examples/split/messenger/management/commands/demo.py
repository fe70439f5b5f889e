import time
from pathlib import Path
from typing import Any

from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connections

from messenger.models import Message, Reaction
from messenger.move import Move, wait_until
from messenger.router import Router
from messenger.sql import literal, run
from messenger.writer import ROOMS, Writer

# No move of the demo touches these.
STAYING = range(256)


class Command(BaseCommand):
    help = "Splits one database into four under live writes. All four must be empty."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--rows", type=int, default=500_000, help="messages to begin with")
        parser.add_argument("--journal", type=Path, help="a file for the acknowledged rows")

    def handle(self, *args: Any, **options: Any) -> None:
        self.began = time.monotonic()
        self.writers: list[Writer] = []
        self.begin(options["rows"])
        self.split()
        for writer in self.writers:
            writer.stopping.set()
            writer.join()
        if not all(writer.has_ended_well for writer in self.writers):
            raise CommandError("A write failed.")
        self.say("Auditing every ID in all four databases")
        call_command("shards", "audit")
        self.verify(options["journal"])

    def say(self, text: str) -> None:
        self.stdout.write(
            f"[{time.monotonic() - self.began:5.1f} s, {self.writes():5} writes] {text}"
        )
        self.stdout.flush()

    def writes(self) -> int:
        return sum(writer.writes for writer in self.writers)

    def step(self, text: str) -> None:
        """Lets the writers meet the state that the last step has left."""
        enough = self.writes() + 40
        wait_until(lambda: self.writes() > enough or not all(w.is_alive() for w in self.writers))
        self.say(text)

    def begin(self, rows: int) -> None:
        self.say(f"Filling one database with {rows:,} messages, and starting two writers")
        call_command("migrate", "messenger", "0001", verbosity=0)
        fill = "SELECT mod(n, %s), 'old' FROM generate_series(1, %s) n"
        run("default", f"INSERT INTO messages (room_id, body) {fill}", ROOMS, rows)
        self.untouched = rows
        for seed in range(2):
            # Each also edits and deletes old rows of its own.
            mine = Message.objects.order_by("id")[seed * 1000 : (seed + 1) * 1000]
            self.writers.append(Writer(seed, list(mine)))
            self.untouched -= len(mine)
        for writer in self.writers:
            writer.start()

    def split(self) -> None:
        self.step("Attaching the tables: new IDs carry one of 1,024 shards")
        call_command("migrate", verbosity=0)
        self.step("Preparing three empty databases")
        for alias in list(connections)[1:]:
            call_command("migrate", database=alias, verbosity=0)

        half = Move(range(512, 1024), "default", "db2")
        self.step("Rehearsing the way back: copy, fence, cancel")
        half.copy()
        half.fence()
        half.cancel()
        self.move(half)
        self.move(Move(range(512, 640), "db2", "default"))
        self.move(Move(range(256, 640), "default", "db3"))
        self.move(Move(range(832, 1024), "db2", "db4"))

    def move(self, move: Move) -> None:
        self.step(f"Copying shards {literal(move.shards)} from {move.source} to {move.target}")
        move.copy()
        self.step("Cutting over")
        move.cut_over()
        self.step("Deleting the old copies")
        move.finish()
        call_command("shards", "map")

    def verify(self, journal: Path | None) -> None:
        self.say("Looking for every acknowledged row, by its ID and by its room")
        router, lines = Router(), []
        rows = [row for writer in self.writers for row in writer.rows()]
        for model in (Message, Reaction):
            table, mine = model._meta.db_table, [row for row in rows if type(row) is model]
            query = f"SELECT id, room_id, body, %s FROM {table} WHERE id = ANY (%s)"
            ids = [row.id for row in mine]
            found = [row for alias in connections for row in run(alias, query, alias, ids)]
            expected = [(r.id, r.room_id, r.body, router.of_id(model, r.id)) for r in mine]
            if any(alias != router.of_room(room_id) for _, room_id, _, alias in expected):
                raise CommandError(f"An ID of {table} leads to another database than its room.")
            total = sum(model.objects.using(alias).count() for alias in connections)
            surplus = total - len(mine) - (self.untouched if model is Message else 0)
            if sorted(found) != sorted(expected) or surplus:
                wrong = list(set(found) ^ set(expected))[:10]
                raise CommandError(
                    f"{table} has {surplus} rows too many, and these differ: {wrong}"
                )
            lines += ["|".join(map(str, (table, *row))) + "\n" for row in expected]
        if journal:
            journal.write_text("".join(lines))

        refused = {shard for writer in self.writers for shard in writer.refused_shards}
        if refused.intersection(STAYING):
            raise CommandError("A write to a shard that did not move was refused.")
        paused, other = (max(w.longest[kind] for w in self.writers) for kind in (True, False))
        self.stdout.write(
            f"\nAll {len(rows):,} recorded rows exist exactly once, where the router says.\n"
            f"Shards whose writes met a fence: {len(refused)}\n"
            f"Longest such write:              {paused * 1000:.0f} ms\n"
            f"Longest other write:             {other * 1000:.0f} ms"
        )
