-- A query never calls seg_reserve once for each column of its result.
CREATE EXTENSION segseq;
SELECT FROM seg_create('s');
\pset tuples_only on
\pset format unaligned
SELECT (seg_reserve('s', 100)).*;
\set VERBOSITY sqlstate
SELECT (seg_reserve('s', 100)).first_value, (seg_reserve('s', 100)).last_value;
SELECT generate_series((seg_reserve('s', 5)).first_value, (seg_reserve('s', 5)).last_value);
SELECT ROW((seg_reserve('s', n)).*) FROM generate_series(1, 2) n;
SELECT * FROM (SELECT (seg_reserve('s', 100)).*) taken;
WITH taken AS (SELECT (seg_reserve('s', 100)).*) SELECT * FROM taken;
SELECT ARRAY(SELECT ROW((seg_reserve('s', 100)).*)::text);
CREATE TABLE ranges (first_value bigint, last_value bigint, increment bigint);
INSERT INTO ranges VALUES ((seg_reserve('s', 100)).*);
INSERT INTO ranges VALUES ((seg_reserve('s', 100)).*), ((seg_reserve('s', 200)).*);
INSERT INTO ranges VALUES (0, 0, 0) RETURNING (seg_reserve('s', 100)).*;
UPDATE ranges SET (first_value, last_value, increment) = ROW((seg_reserve('s', 100)).*);
CREATE VIEW stored AS SELECT (seg_reserve('s', 100)).*;
SELECT * FROM stored;
CREATE FUNCTION wrapped(OUT bigint, OUT bigint, OUT bigint) LANGUAGE sql AS $$ SELECT (seg_reserve('s', 100)).* $$;
SELECT * FROM wrapped();
DO $$ DECLARE taken record; BEGIN SELECT (seg_reserve('s', 100)).* INTO taken; END $$;

-- None of those took a value. These are all right.
SELECT * FROM seg_reserve('s', 100);
SELECT coalesce((seg_reserve('s', 100)).first_value, 0);
SELECT seg_reserve('s', 100), seg_reserve('s', 100);
SELECT (seg_reserve('s', 100)).first_value, (seg_reserve('s', 100)).first_value;
SELECT (seg_reserve('s', 100)).first_value, (seg_reserve('s', 200)).last_value;
SELECT (taken).* FROM (SELECT seg_reserve('s', 100) AS taken) once;
DO $$ DECLARE taken record := seg_reserve('s', 100); BEGIN ASSERT taken.last_value = 1100; END $$;
SELECT seg_nextval('s');

-- Every other volatile function that returns one row of several columns is guarded too.
SELECT p.oid::regprocedure FROM pg_proc p JOIN pg_type t ON t.oid = prorettype
WHERE proname LIKE 'seg\_%' AND provolatile = 'v' AND NOT proretset AND (typtype = 'c' OR t.oid = 'record'::regtype)
  AND prosupport <> 'segseq_internal.call_once'::regproc;
