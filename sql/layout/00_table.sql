-- seg_layouts: the Snowflake layouts that sequences, seg_decode and seg_id_at know by name.

CREATE TABLE seg_layouts (
    name     text PRIMARY KEY,
    epoch    timestamptz NOT NULL,
    tick     interval NOT NULL DEFAULT '1 millisecond',
    fields   text NOT NULL,
    -- The triggers maintain the rest.
    ends_at  timestamptz NOT NULL,
    built_in boolean NOT NULL DEFAULT false,
    spec     text NOT NULL
);

GRANT SELECT ON seg_layouts TO PUBLIC;
SELECT pg_catalog.pg_extension_config_dump('seg_layouts', 'WHERE NOT built_in');
