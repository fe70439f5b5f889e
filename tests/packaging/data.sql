-- Data of every kind, for an update to keep. It must run on every release.

SELECT seg_create('msg_', shards => 2);
CREATE TABLE msg_0 (id bigint PRIMARY KEY DEFAULT seg_nextval('msg_', 0));
CREATE TABLE msg_1 (id bigint PRIMARY KEY DEFAULT seg_nextval('msg_', 1));
INSERT INTO msg_0 SELECT FROM generate_series(1, 100);

SELECT seg_create('order_', shards => 3, routable => true);
SELECT seg_create('striped', node_total => 2);
SELECT seg_create('event', layout => 'twitter');
SELECT seg_create_layout('mine', '2020-01-01 UTC', 'time:41, node:4, counter:18');
SELECT seg_create('own', layout => 'mine');

CREATE TABLE users (id serial PRIMARY KEY);
INSERT INTO users VALUES (500);
SELECT seg_create('users');
SELECT seg_attach('users', auto_increment => true);

SELECT seg_gapless_create('invoice');
SELECT seg_gapless_next('invoice', '2026', 3);

-- One entry finished, one leased and one ready.
SELECT seg_queue_create('jobs', max_attempts => 5, retain => '1 day');
SELECT seg_queue_push_batch('jobs', '{0,1,2}');
SELECT seg_queue_ack('jobs', seq, token) FROM seg_queue_claim('jobs', '1 hour');
CREATE TABLE lease AS SELECT seq, token FROM seg_queue_claim('jobs', '1 hour');

-- An application's rights, and its own objects on top of the extension's.
GRANT SELECT ON increment_config TO app;
GRANT EXECUTE ON FUNCTION seg_nextval(text), seg_queue_claim TO app;
GRANT INSERT, SELECT ON users TO app;
GRANT SELECT ON seg_sequences TO app;
REVOKE SELECT ON seg_backends FROM PUBLIC;
REVOKE EXECUTE ON FUNCTION seg_prewarm FROM PUBLIC;
SELECT seg_gapless_grant('invoice', 'app'), seg_queue_grant('jobs', 'app', 'produce'), seg_queue_grant('jobs', 'app', 'consume');
CREATE VIEW report AS
SELECT name, relation, (SELECT count(*) FROM seg_check()) AS findings, (SELECT sum(ready) FROM seg_queues) AS ready
FROM seg_sequences JOIN seg_columns USING (name);
CREATE FUNCTION next_pair() RETURNS bigint LANGUAGE sql
BEGIN ATOMIC
    SELECT first_value FROM seg_reserve('msg_', 2);
END;

-- The database "tickets" of the same server is the central row's.
CREATE EXTENSION postgres_fdw;
CREATE SERVER central FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'HOST', port :'PORT', dbname 'tickets');
CREATE USER MAPPING FOR CURRENT_USER SERVER central OPTIONS (user :'USER');
SELECT seg_create('ticketed', servers => '{central}');
