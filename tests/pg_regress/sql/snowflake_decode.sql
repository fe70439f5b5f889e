-- seg_decode and seg_id_at.
CREATE EXTENSION segseq;
SET timezone = 'UTC';
SET datestyle = 'ISO';
SET intervalstyle = 'postgres';
\pset null '-'

SELECT name, epoch, tick, fields, ends_at FROM seg_layouts ORDER BY name;

-- IDs that others have published. seg_id_at gives each one's time with all lower bits 0.
SELECT layout, id, fields.*, seg_id_at(created_at, layout) = id >> low_bits << low_bits AS same_tick
FROM (VALUES ('twitter', 1541815603606036480, 22), ('discord', 175928847299117063, 22),
             ('instagram', 11637205501278089, 23), ('sonyflake', 133591991580950539, 24),
             ('mastodon', 103270115826048975, 16), ('pgedge', 170505378935607296, 22)
     ) published (layout, id, low_bits),
     seg_decode(id, layout) fields;
SELECT extract(epoch FROM created_at - epoch) * 1000 = 1387263000 AS instagram_ms
FROM seg_layouts, seg_decode(11637205501278089, name) WHERE name = 'instagram';
SELECT extract(epoch FROM created_at - epoch) * 100 = 7962703203 AS sonyflake_tick
FROM seg_layouts, seg_decode(133591991580950539, name) WHERE name = 'sonyflake';

-- The ends of a layout. Another generator's ID of 64 bits may be negative as a bigint.
SELECT * FROM seg_decode(0, 'twitter');
SELECT * FROM seg_decode(9223372036854775807, 'twitter');
SELECT * FROM seg_decode(9007199254740991, 'js53');
SELECT * FROM seg_decode(-1, 'discord');
SELECT * FROM seg_decode(-1, 'twitter');
SELECT * FROM seg_decode(9007199254740992, 'js53');

-- An instant belongs to the tick that holds it. Outside the layout, the bounds still order IDs.
SELECT at, seg_id_at(at, 'sonyflake') AS sonyflake, seg_id_at(at, 'mastodon') AS mastodon, seg_id_at(at, 'js53') AS js53
FROM unnest('{-infinity, 4000-01-01 BC, 1969-12-31 23:59:59.9999, 1970-01-01 00:00:00.0019, 2014-09-01 00:00:00.009999,
              2014-09-01 00:00:00.01, 2100-01-01, 294276-12-31, infinity}'::timestamptz[]) at;

-- A layout may outlast timestamptz.
SELECT seg_create_layout('eternal', '2024-01-01', 'time:62, counter:1', '1 second');
SELECT ends_at FROM seg_layouts WHERE name = 'eternal';
SELECT * FROM seg_decode(9223372036854775807, 'eternal');

SELECT seg_decode(NULL, 'twitter'), seg_decode(1, NULL), seg_id_at(NULL, 'twitter'), seg_id_at(now(), NULL);
SELECT seg_decode(1, 'Twitter');
\echo :LAST_ERROR_SQLSTATE
SELECT seg_id_at(now(), 'nothing''; --');

-- Untyped parameters resolve.
PREPARE untyped AS SELECT seg_decode($1, $2), seg_id_at($3, $2);
EXECUTE untyped(4198401, 'pgedge', '2023-01-01 00:00:00.001');
