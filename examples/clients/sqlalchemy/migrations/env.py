from alembic import context
from sqlalchemy import engine_from_config, text

from models import Base

SEGSEQ_TABLES = text("""
    SELECT relname FROM pg_class
    JOIN pg_depend ON classid = 'pg_class'::regclass AND objid = pg_class.oid AND deptype = 'e'
    JOIN pg_extension ON refobjid = pg_extension.oid AND extname = 'segseq'
""")

settings = context.config.get_section(context.config.config_ini_section, {})
with engine_from_config(settings).begin() as connection:
    ours = {("table", name) for name in connection.scalars(SEGSEQ_TABLES)}
    ours |= {("schema", "seg_gapless"), ("schema", "seg_queue")}
    context.configure(
        connection=connection,
        target_metadata=Base.metadata,
        include_name=lambda name, kind, parents: (kind, name) not in ours,
        include_schemas=True,
        compare_server_default=True,
    )
    context.run_migrations()
