from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True
    operations = [
        migrations.CreateModel(
            name=f"Message{shard}",
            fields=[
                ("id", models.BigAutoField(primary_key=True, serialize=False)),
                ("body", models.TextField()),
            ],
            options={"db_table": f"msg_{shard}"},
        )
        for shard in range(2)
    ]
