from django.core.management import call_command
from django.db import connection
from django.test import TestCase, TransactionTestCase

from chat.models import Message0, Message1


class InsertTests(TestCase):
    def test_shards_share_one_sequence(self) -> None:
        first = Message0.objects.create(body="a")
        second = Message1.objects.create(body="b")
        self.assertEqual(second.id, first.id + 1)

    def test_bulk_create_is_one_statement_and_returns_each_id(self) -> None:
        messages = [Message0(body=str(n)) for n in range(3000)]
        with self.assertNumQueries(1):
            Message0.objects.bulk_create(messages)
        stored = dict(Message0.objects.values_list("id", "body"))
        self.assertEqual({message.id: message.body for message in messages}, stored)


class FixtureTests(TestCase):
    fixtures = ["messages"]

    def test_new_ids_are_above_the_fixtures(self) -> None:
        self.assertGreater(Message0.objects.create(body="new").id, 5000)


class ResetTests(TransactionTestCase):
    def setUp(self) -> None:
        with connection.cursor() as cursor:
            cursor.execute("SELECT seg_setval('msg_', 0, force => true)")

    def test_ids_start_at_one(self) -> None:
        self.assertEqual(Message0.objects.create(body="a").id, 1)

    def test_ids_start_at_one_again(self) -> None:
        self.assertEqual(Message1.objects.create(body="a").id, 1)


class FlushTests(TransactionTestCase):
    reset_sequences = True

    def test_a_flush_neither_drops_nor_restarts_the_sequence(self) -> None:
        before = Message0.objects.create(body="a").id
        call_command("flush", interactive=False, reset_sequences=True)
        self.assertEqual(Message0.objects.create(body="b").id, before + 1)
