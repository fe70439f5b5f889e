from django.db import models


class Message(models.Model):
    id = models.BigAutoField(primary_key=True)
    body = models.TextField()

    class Meta:
        abstract = True


class Message0(Message):
    class Meta:
        db_table = "msg_0"


class Message1(Message):
    class Meta:
        db_table = "msg_1"
