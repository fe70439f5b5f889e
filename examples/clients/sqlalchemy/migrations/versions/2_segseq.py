"""Draw the IDs of all shards from one sequence."""

from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.execute("CREATE EXTENSION IF NOT EXISTS segseq")
    op.execute("SELECT seg_create('msg_', shards => 2)")
    op.execute("SELECT seg_attach('msg_')")


def downgrade() -> None:
    op.execute("SELECT seg_detach('msg_')")
    op.execute("SELECT seg_drop('msg_')")
