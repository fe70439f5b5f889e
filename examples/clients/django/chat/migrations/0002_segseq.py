from django.contrib.postgres.operations import CreateExtension
from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("chat", "0001_initial")]
    operations = [
        CreateExtension("segseq"),
        migrations.RunSQL(
            sql=["SELECT seg_create('msg_', shards => 2)", "SELECT seg_attach('msg_')"],
            reverse_sql=["SELECT seg_detach('msg_')", "SELECT seg_drop('msg_')"],
        ),
    ]
