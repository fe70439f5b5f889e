-- Stripes, and the errors of servers that need no second server.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never

SELECT seg_create('striped', node_total => 2);
SELECT seg_nextval('striped');
SELECT severity, code, problem FROM seg_check() WHERE code LIKE 'node%';
DO $$ BEGIN EXECUTE format('ALTER DATABASE %I SET segseq.node_id = 2', current_database()); END $$;
SELECT seg_nextval('striped') FROM generate_series(1, 3);

-- Once drawn from, only seg_restripe changes the stripes, and only above the mark.
UPDATE increment_config SET node_total = 3 WHERE table_name = 'striped';
SELECT seg_restripe('striped', 3, 100);
SELECT seg_restripe('striped', 0, 1000000);
SELECT seg_restripe('striped', NULL, 1000000);
SELECT seg_restripe('striped', 3, NULL);
SELECT seg_restripe('striped', 3, -1);
SELECT seg_restripe('striped', 3, 1000000);
SELECT seg_nextval('striped') FROM generate_series(1, 3);
-- Running it again changes nothing.
SELECT seg_restripe('striped', 3, 1000000);
SELECT seg_nextval('striped');
SELECT seg_distribute('striped');

CREATE EXTENSION postgres_fdw;
CREATE SERVER unmapped FOREIGN DATA WRAPPER postgres_fdw;
CREATE FOREIGN DATA WRAPPER other;
CREATE SERVER alien FOREIGN DATA WRAPPER other;
CREATE ROLE regress_operator;
GRANT ALL ON increment_config TO regress_operator;

SET ROLE regress_operator;
SELECT seg_create('remote', servers => '{}');
SELECT seg_create('remote', servers => '{NULL}');
SELECT seg_create('remote', servers => '{unmapped,unmapped}');
SELECT seg_create('remote', servers => '{missing}');
SELECT seg_create('remote', servers => '{alien}');
SELECT seg_create('remote', servers => '{unmapped}', layout => 'twitter');
SELECT seg_create('remote', servers => '{unmapped}');
RESET ROLE;
GRANT USAGE ON FOREIGN SERVER unmapped TO regress_operator;
SET ROLE regress_operator;
SELECT seg_create('remote', servers => '{unmapped}');
CREATE USER MAPPING FOR CURRENT_USER SERVER unmapped;
SELECT seg_create('remote', servers => '{unmapped}');
RESET ROLE;
DROP OWNED BY regress_operator;
DROP ROLE regress_operator;
