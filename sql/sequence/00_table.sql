-- increment_config: one row for each sequence.

CREATE TABLE increment_config (
    id            integer PRIMARY KEY,
    table_name    varchar(128) NOT NULL UNIQUE,
    table_total   integer NOT NULL DEFAULT 0,
    column_name   varchar(63) NOT NULL DEFAULT 'id',
    start_value   bigint NOT NULL DEFAULT 1,
    offset_value  integer NOT NULL DEFAULT 10000,
    flag          smallint NOT NULL DEFAULT 0,
    gmt_modified  timestamptz NOT NULL DEFAULT now(),
    max_value     bigint NOT NULL DEFAULT 9223372036854775806,
    max_offset    integer NOT NULL DEFAULT 1000000,
    cache         integer NOT NULL DEFAULT 1024,
    routable      boolean NOT NULL DEFAULT false,
    usage_role    text,
    node_total    integer NOT NULL DEFAULT 1,
    servers       text[],
    layout        text,
    -- The trigger maintains the next six.
    first_value   bigint,
    servers_role  text,
    layout_spec   text,
    citus_groups  integer[],
    configured_at timestamptz,
    version       bigint,
    failover_skip bigint,
    -- The trigger maintains these two, in a row that has failover_skip.
    system_identifier bigint,
    timeline          bigint
);

CREATE SEQUENCE increment_config_id_seq AS integer CYCLE OWNED BY increment_config.id;

-- A subscriber may hold the same row under another id, so replication matches rows by name.
ALTER TABLE increment_config REPLICA IDENTITY USING INDEX increment_config_table_name_key;

SELECT pg_catalog.pg_extension_config_dump('increment_config', '');
