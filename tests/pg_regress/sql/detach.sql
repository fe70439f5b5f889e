-- seg_detach is the way back to a native sequence.
CREATE EXTENSION segseq;
\set SHOW_CONTEXT never
-- So that refills do not move the marks.
INSERT INTO increment_config (table_name, table_total, routable, start_value)
VALUES ('orders', 0, false, 100), ('msg_', 2, false, 100), ('r_', 3, true, 100), ('by_hand', 0, false, 100), ('by_user', 4, true, 100);

-- One table is a serial again.
CREATE TABLE orders (id serial PRIMARY KEY);
SELECT FROM seg_attach('orders', auto_increment => true);
SELECT seg_detach('orders');
INSERT INTO orders DEFAULT VALUES RETURNING id, pg_get_serial_sequence('orders', 'id');
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'orders'::regclass;
SELECT seg_nextval('orders');
SELECT seg_detach('orders');
-- And forth again.
UPDATE increment_config SET flag = 0 WHERE table_name = 'orders';
SELECT * FROM seg_attach('orders');

-- A family shares one sequence, which is above its rows too.
CREATE TABLE template (id bigint);
SELECT FROM seg_create_shards('msg_', 'template');
INSERT INTO msg_1 VALUES (5000);
CREATE TABLE msg_id_seq ();
SELECT seg_detach('msg_');
INSERT INTO msg_0 DEFAULT VALUES RETURNING id;
DROP TABLE msg_0;
INSERT INTO msg_1 DEFAULT VALUES RETURNING id;
SELECT FROM seg_drop('msg_');

-- Routable IDs go on carrying their shard, unless a trigger chose it.
SELECT FROM seg_create_shards('r_', 'template');
SELECT seg_detach('r_');
INSERT INTO r_2 DEFAULT VALUES RETURNING id, id % 3;
INSERT INTO r_0 DEFAULT VALUES RETURNING id, id % 3;
CREATE TABLE by_user (id bigint, user_id integer);
SELECT FROM seg_attach('by_user', 'by_user', shard_from => 'user_id');
SELECT seg_detach('by_user');
INSERT INTO by_user (user_id) VALUES (1) RETURNING id;

-- Defaults written by hand keep their form.
CREATE DOMAIN own_id AS bigint DEFAULT seg_nextval('by_hand');
CREATE TABLE by_hand (a own_id, b text DEFAULT 'INV-' || seg_nextval('by_hand'), c bigint DEFAULT seg_nextval('by_hand', length(current_user) * 0));
SELECT seg_detach('by_hand');
ALTER TABLE by_hand DROP c;
SELECT seg_detach('by_hand');
INSERT INTO by_hand DEFAULT VALUES RETURNING *;

-- Other nodes would repeat the values of a native sequence.
SELECT FROM seg_create('timed', layout => 'twitter', node_total => 2);
SELECT seg_detach('timed');
SELECT seg_detach('timed', force => true);
SELECT FROM seg_create('maybe_alone', layout => 'twitter');
SELECT seg_detach('maybe_alone');
SELECT seg_detach('nothing');

-- A sequence that tenants share outlives the first of them.
CREATE SCHEMA tenant_a CREATE TABLE t (id bigserial);
CREATE SCHEMA tenant_b CREATE TABLE t (id bigint);
SELECT FROM seg_create('tenants');
SET client_min_messages = warning;
SELECT FROM seg_attach('tenants', 'tenant_a.t'), seg_attach('tenants', 'tenant_b.t') b;
SELECT seg_detach('tenants');
DROP SCHEMA tenant_a CASCADE;
INSERT INTO tenant_b.t DEFAULT VALUES RETURNING id;

SELECT seg_detach('orders');
DROP EXTENSION segseq;
INSERT INTO orders DEFAULT VALUES RETURNING id > 101 AS above;
