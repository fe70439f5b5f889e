"""The demo's application: it writes all the time, and records what was acknowledged."""

import random
import time
from threading import Event, Thread

from django.db import connections

from .models import Message, Reaction
from .router import Router
from .sql import SHARDS

ROOMS = 5000


class Writer(Thread):
    def __init__(self, seed: int, messages: list[Message]) -> None:
        """Only this writer changes `messages`, so it knows what each must hold."""
        super().__init__(daemon=True)
        self.random = random.Random(seed)
        self.router = Router()
        self.stopping = Event()
        self.messages = messages
        self.reactions: dict[int, list[Reaction]] = {}
        self.writes = 0
        self.refused_shards: set[int] = set()
        # Seconds, by whether a fence had refused the write.
        self.longest = {True: 0.0, False: 0.0}
        self.has_ended_well = False

    def run(self) -> None:
        while not self.stopping.wait(0.002):
            retries, start = self.router.retries, time.monotonic()
            room_id = self.write()
            was_refused = self.router.retries > retries
            self.longest[was_refused] = max(self.longest[was_refused], time.monotonic() - start)
            if was_refused:
                self.refused_shards.add(room_id % SHARDS)
            self.writes += 1
        connections.close_all()
        self.has_ended_well = True

    def write(self) -> int:
        """Makes one change, and returns its room."""
        place, body = self.random.randrange(len(self.messages)), f"text {self.writes}"
        message = self.messages[place]
        match self.random.choices(["post", "react", "edit", "delete"], [3, 2, 2, 1])[0]:
            case "post":
                message = Message(room_id=self.random.randrange(ROOMS), body=body)
                self.router.insert(message)
                self.messages.append(message)
            case "react":
                reaction = Reaction(message_id=message.id, room_id=message.room_id, body=body)
                self.router.insert(reaction)
                self.reactions.setdefault(message.id, []).append(reaction)
            case "edit":
                message.body = body
                self.router.update(message)
            case _:
                self.router.delete(self.messages.pop(place))
                self.reactions.pop(message.id, None)
        return message.room_id

    def rows(self) -> list[Message | Reaction]:
        return [*self.messages, *(row for rows in self.reactions.values() for row in rows)]
