from django.db import models


class Message(models.Model):
    id = models.BigAutoField(primary_key=True)
    room_id = models.BigIntegerField(db_index=True)
    body = models.TextField()

    class Meta:
        db_table = "messages"


class Reaction(models.Model):
    id = models.BigAutoField(primary_key=True)
    message = models.ForeignKey(Message, on_delete=models.CASCADE)
    # A copy of the message's room, so that a reaction has the same shard and moves with it.
    room_id = models.BigIntegerField()
    body = models.TextField()

    class Meta:
        db_table = "reactions"
