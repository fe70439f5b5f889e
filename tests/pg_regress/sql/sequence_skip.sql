-- seg_skip and failover_skip, as far as they need no failover.
\set SHOW_CONTEXT never
CREATE EXTENSION segseq;
SELECT seg_create('plain'), seg_create('routable', shards => 4, routable => true), seg_create('void', flag => 1),
       seg_create('timed', layout => 'instagram'), seg_create('striped', node_total => 3);
CREATE TABLE narrow (id smallint);
SELECT seg_create('narrow');
SELECT count(*) FROM seg_attach('narrow');

-- Nothing is due, so nothing moves, and the transaction can still draw.
BEGIN;
SELECT * FROM seg_skip(0);
SELECT seg_nextval('plain');
COMMIT;
SELECT * FROM seg_skip(0, 'plain');

-- The sequence without room is named, and those after it still skip.
SELECT * FROM seg_skip(1000000);
SELECT seg_nextval('routable', 0), seg_nextval('narrow');
SELECT seg_nextval('plain') > 1000000 AS skipped;
SELECT name, problem IS NOT NULL AS no_room FROM seg_skip(9223372036854775807);
SELECT * FROM seg_skip(count => 5, name => 'void');

SELECT seg_skip(NULL);
SELECT seg_skip(-1);
SELECT seg_skip(1, 'missing');
SELECT seg_skip(1, 'timed');
SET ROLE pg_read_all_data;
SELECT seg_skip(0);
RESET ROLE;
BEGIN READ ONLY;
SELECT seg_skip(1);
ROLLBACK;

-- Only a row with failover_skip names its timeline, and a user has no say in that.
UPDATE increment_config SET failover_skip = -1 WHERE table_name = 'plain';
UPDATE increment_config SET failover_skip = CASE table_name WHEN 'void' THEN 77 END, timeline = 9, system_identifier = 9;
SELECT table_name, timeline, system_identifier = (pg_control_system()).system_identifier AS is_this_cluster
FROM increment_config WHERE timeline IS NOT NULL OR system_identifier IS NOT NULL;
SELECT * FROM seg_ddl() statement WHERE statement LIKE '%void%';
