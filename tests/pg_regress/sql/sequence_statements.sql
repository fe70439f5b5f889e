-- seg_nextval works wherever nextval does.
CREATE EXTENSION segseq;
SELECT seg_create('s');
CREATE TABLE t (id bigint PRIMARY KEY DEFAULT seg_nextval('s'), how text UNIQUE);

INSERT INTO t (how) VALUES ('values 1'), ('values 2');
INSERT INTO t (how) SELECT 'select ' || n FROM generate_series(1, 2) n;
COPY t (how) FROM STDIN;
copy 1
copy 2
\.
INSERT INTO t (how) VALUES ('on conflict');
INSERT INTO t (how) VALUES ('on conflict') ON CONFLICT (how) DO UPDATE SET id = excluded.id;
WITH inner_insert AS (INSERT INTO t (how) VALUES ('with') RETURNING how)
INSERT INTO t (how) SELECT 'after ' || how FROM inner_insert;
PREPARE add AS INSERT INTO t (how) VALUES ($1);
EXECUTE add('prepared');
UPDATE t SET id = DEFAULT WHERE how = 'prepared';

CREATE PROCEDURE add_and_commit() LANGUAGE plpgsql AS $$
BEGIN
    FOR n IN 1..4 LOOP
        INSERT INTO t (how) VALUES ('procedure ' || n);
        IF n = 2 THEN ROLLBACK; ELSE COMMIT; END IF;
    END LOOP;
END $$;
CALL add_and_commit();
TABLE t ORDER BY id;

-- Planning draws nothing.
DO $$ BEGIN EXECUTE 'EXPLAIN INSERT INTO t DEFAULT VALUES'; END $$;

CREATE TABLE parted (id bigint DEFAULT seg_nextval('s'), part int) PARTITION BY LIST (part);
CREATE TABLE part_1 PARTITION OF parted FOR VALUES IN (1);
CREATE TABLE part_2 PARTITION OF parted FOR VALUES IN (2);
INSERT INTO parted (part) VALUES (1), (2);
INSERT INTO part_2 (part) VALUES (2);
COPY parted (part) FROM STDIN;
1
2
\.
-- Each row gets its own value.
ALTER TABLE parted ADD COLUMN added bigint DEFAULT seg_nextval('s');
SELECT * FROM parted ORDER BY id;

-- A trigger that draws leaves lastval() to the serial column.
CREATE TABLE serial_table (id serial, ours bigint);
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.ours := seg_nextval('s');
    RETURN NEW;
END $$;
CREATE TRIGGER stamp BEFORE INSERT ON serial_table FOR EACH ROW EXECUTE FUNCTION stamp();
INSERT INTO serial_table DEFAULT VALUES;
SELECT *, lastval(), seg_currval('s') FROM serial_table;

-- A PL/pgSQL variable names another sequence at each turn of the loop.
SELECT seg_create('hundreds', start => 100);
DO $$
DECLARE name text;
BEGIN
    FOREACH name IN ARRAY '{s, hundreds, s, hundreds}'::text[] LOOP
        RAISE NOTICE '% %', name, seg_nextval(name);
    END LOOP;
END $$;
