"""Prints how many rows bulk_create stores, and how many IDs it learns, with db_default."""

import django
from django.db import connection, models

django.setup()


class Declared(models.Model):
    id = models.BigIntegerField(
        primary_key=True, db_default=models.Func(models.Value("declared"), function="seg_nextval")
    )
    body = models.TextField()

    class Meta:
        app_label = "chat"


with connection.schema_editor() as editor:
    editor.execute("SELECT seg_create('declared')")
    editor.create_model(Declared)
rows = Declared.objects.bulk_create([Declared(body="a"), Declared(body="b")])
print(Declared.objects.count(), sum(isinstance(row.pk, int) for row in rows))
