-- The demo's comparison with nextval. :file is a path that the server may write.

CREATE SEQUENCE native;
CREATE TABLE ours (id bigint DEFAULT seg_nextval('msg_', 7), n integer);
CREATE TABLE theirs (id bigint DEFAULT nextval('native'), n integer);
COPY (SELECT generate_series(1, 300000)) TO :'file';

CREATE TABLE contests (work text, size integer, ours text, theirs text);
INSERT INTO contests VALUES
    ('bulk draws', 2000000,
     $$SELECT max(seg_nextval('msg_', 7)) FROM (SELECT generate_series(1, 2000000)) g$$,
     $$SELECT max(nextval('native')) FROM (SELECT generate_series(1, 2000000)) g$$),
    ('COPY', 300000, format('COPY ours (n) FROM %L', :'file'), format('COPY theirs (n) FROM %L', :'file')),
    ('INSERT ... SELECT', 300000,
     'INSERT INTO ours (n) SELECT generate_series(1, 300000)',
     'INSERT INTO theirs (n) SELECT generate_series(1, 300000)');

-- Each statement runs by itself, as a client's would, between two readings of the clock.
CREATE TABLE timings (work text, is_ours boolean, rate float8);
SELECT 'TRUNCATE ours, theirs',
       $$SELECT set_config('demo.start', clock_timestamp()::text, false)$$,
       CASE WHEN is_ours THEN ours ELSE theirs END,
       format($$INSERT INTO timings SELECT %L, %L, %s / extract(epoch FROM
                statement_timestamp() - current_setting('demo.start')::timestamptz)$$, work, is_ours, size)
FROM contests, generate_series(1, 5) round, unnest('{t,f}'::boolean[]) is_ours
ORDER BY work, round, is_ours
\o /dev/null
\gexec
\o

SELECT work, to_char(ours, '999,999,999') AS "segseq a second",
       to_char(theirs, '999,999,999') AS "nextval a second", round((ours / theirs)::numeric, 1) AS ratio
FROM (SELECT work,
             percentile_cont(0.5) WITHIN GROUP (ORDER BY rate) FILTER (WHERE is_ours) AS ours,
             percentile_cont(0.5) WITHIN GROUP (ORDER BY rate) FILTER (WHERE NOT is_ours) AS theirs
      FROM timings GROUP BY work) medians
ORDER BY ours DESC;
