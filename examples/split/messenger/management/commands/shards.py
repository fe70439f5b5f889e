from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser
from django.db import connections

from messenger.move import Move, audit
from messenger.sql import holds, literal

STEPS = {"copy": Move.copy, "cutover": Move.cut_over, "finish": Move.finish, "cancel": Move.cancel}


class Command(BaseCommand):
    help = "Shows which database takes which shards, moves shards, or audits all rows."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("map")
        actions.add_parser("audit")
        for name in STEPS:
            step = actions.add_parser(name)
            step.add_argument("first", type=int, help="the first shard that moves")
            step.add_argument("end", type=int, help="the shard after the last that moves")
            step.add_argument("source", choices=list(connections))
            step.add_argument("target", choices=list(connections))

    def handle(self, *args: Any, **options: Any) -> None:
        if options["action"] in STEPS:
            shards = range(options["first"], options["end"])
            STEPS[options["action"]](Move(shards, options["source"], options["target"]))
        elif options["action"] == "audit" and (findings := audit()):
            raise CommandError("seg_audit found:" + "".join(f"\n  {row}" for row in findings))
        taken = [f"{alias} {literal(holds(alias))}" for alias in connections if holds(alias)]
        self.stdout.write("    " + ", ".join(taken))
