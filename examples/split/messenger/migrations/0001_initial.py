"""The application as it is before the split."""

from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True
    operations = [
        migrations.CreateModel(
            name="Message",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("room_id", models.BigIntegerField(db_index=True)),
                ("body", models.TextField()),
            ],
            options={"db_table": "messages"},
        ),
        migrations.CreateModel(
            name="Reaction",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("message", models.ForeignKey("messenger.message", on_delete=models.CASCADE)),
                ("room_id", models.BigIntegerField()),
                ("body", models.TextField()),
            ],
            options={"db_table": "reactions"},
        ),
    ]
