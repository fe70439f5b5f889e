-- Plain SQL on increment_config is checked as strictly as the functions are.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never

INSERT INTO increment_config (table_name, table_total, column_name, start_value, offset_value, flag)
VALUES ('msg_', 23, 'msg_id', 1, 10000, 0) RETURNING id;
SELECT seg_nextval('msg_', 7);

-- An application takes a range for itself, and draws go on above it.
BEGIN;
SELECT start_value, start_value + offset_value AS end_value FROM increment_config WHERE id = 1 FOR UPDATE;
UPDATE increment_config SET start_value = start_value + offset_value WHERE id = 1;
COMMIT;
SELECT seg_nextval('msg_', 7);

-- The database sets gmt_modified.
UPDATE increment_config SET cache = 10, gmt_modified = '2001-01-01'
RETURNING gmt_modified > '2020-01-01' AS stamped;

-- The mark never falls.
UPDATE increment_config SET start_value = 1;
\echo :SQLSTATE
INSERT INTO increment_config (table_name) VALUES ('msg_')
ON CONFLICT (table_name) DO UPDATE SET start_value = excluded.start_value;

-- A void sequence gives nothing until it is normal again.
UPDATE increment_config SET flag = 1;
SELECT seg_nextval('msg_', 7);
\echo :SQLSTATE
SELECT seg_reserve('msg_', 1);
UPDATE increment_config SET flag = 0;
SELECT seg_nextval('msg_', 7);

-- A renamed sequence keeps its mark.
UPDATE increment_config SET table_name = 'note_';
SELECT seg_nextval('msg_', 7);
SELECT seg_nextval('note_', 7);

UPDATE increment_config SET offset_value = 0;
\echo :SQLSTATE
\set VERBOSITY sqlstate
UPDATE increment_config SET flag = 2;
UPDATE increment_config SET table_total = -1;
UPDATE increment_config SET table_name = '';
UPDATE increment_config SET cache = NULL;
UPDATE increment_config SET id = 2;
INSERT INTO increment_config (table_name, start_value) VALUES ('bad', -1);
INSERT INTO increment_config (table_name) VALUES (NULL);
INSERT INTO increment_config (table_name) VALUES ('note_');

-- The maintained columns cannot be used to get round the checks.
UPDATE increment_config SET first_value = NULL RETURNING first_value;

-- An id given by hand does not get in the way of generated ones.
INSERT INTO increment_config (id, table_name) VALUES (10, 'by hand');
INSERT INTO increment_config (table_name) SELECT 'generated ' || n FROM generate_series(1, 20) n;
SELECT count(DISTINCT id) FROM increment_config;
