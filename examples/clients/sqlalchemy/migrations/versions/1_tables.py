"""Create the shard tables."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None

TABLES = ["msg_0", "msg_1"]


def upgrade() -> None:
    for table in TABLES:
        op.create_table(
            table,
            sa.Column("id", sa.BigInteger, primary_key=True),
            sa.Column("body", sa.Text, nullable=False),
        )


def downgrade() -> None:
    for table in TABLES:
        op.drop_table(table)
