"""Run with `python -m unittest`, with PGDATABASE naming a database for tests."""

import unittest
from pathlib import Path

from alembic import command
from alembic.config import Config
from sqlalchemy import create_engine, event, insert, select, text
from sqlalchemy.orm import Session

from models import Message0, Message1


def setUpModule() -> None:
    command.upgrade(Config(Path(__file__).with_name("alembic.ini")), "head")


class MessageTests(unittest.TestCase):
    def setUp(self) -> None:
        engine = create_engine("postgresql+psycopg://")
        self.addCleanup(engine.dispose)
        self.statements: list[object] = []
        event.listen(engine, "before_cursor_execute", lambda *call: self.statements.append(call[2]))
        # Closing it rolls back.
        self.session = self.enterContext(Session(engine))

    def stored(self) -> dict[int, str]:
        return {
            row.id: row.body for row in self.session.execute(select(Message0.id, Message0.body))
        }

    def test_shards_share_one_sequence(self) -> None:
        first, second = Message0(body="a"), Message1(body="b")
        for message in first, second:
            self.session.add(message)
            self.session.flush()
        self.assertEqual(second.id, first.id + 1)

    def test_a_flush_is_batched_and_gives_each_object_its_id(self) -> None:
        messages = [Message0(body=str(n)) for n in range(3000)]
        self.session.add_all(messages)
        self.session.flush()
        self.assertEqual(len(self.statements), 3)
        self.assertEqual({message.id: message.body for message in messages}, self.stored())

    def test_a_bulk_insert_returns_ids_in_the_order_of_its_rows(self) -> None:
        bodies = [str(n) for n in range(3000)]
        statement = insert(Message0).returning(Message0.id, sort_by_parameter_order=True)
        ids = self.session.scalars(statement, [{"body": body} for body in bodies]).all()
        self.assertEqual(len(self.statements), 3)
        self.assertEqual(dict(zip(ids, bodies, strict=True)), self.stored())

    def test_new_ids_are_above_the_fixtures(self) -> None:
        session = self.session
        session.add(Message1(id=900_000, body="fixture"))
        session.flush()
        session.execute(text("SELECT seg_sync()"))

        message = Message0(body="new")
        session.add(message)
        session.flush()
        self.assertGreater(message.id, 900_000)
