-- The MySQL database of the guide. Shard tables take their IDs from increment_config, by hand.
CREATE DATABASE shop;
USE shop;

CREATE TABLE increment_config (
    id           int unsigned AUTO_INCREMENT PRIMARY KEY,
    table_name   varchar(128) NOT NULL UNIQUE,
    table_total  int NOT NULL DEFAULT 0,
    column_name  varchar(64),
    start_value  bigint unsigned NOT NULL,
    offset_value int NOT NULL,
    flag         tinyint(1) NOT NULL DEFAULT 0,
    gmt_modified timestamp DEFAULT CURRENT_TIMESTAMP ON UPDATE CURRENT_TIMESTAMP
);
-- The application has taken the range that ends at 30000, and used only its beginning.
INSERT INTO increment_config (table_name, table_total, column_name, start_value, offset_value, flag)
VALUES ('msg_', 23, 'msg_id', 30001, 10000, 0), ('retired_', 4, 'id', 501, 100, 1);

-- Its counter is ahead of its rows.
CREATE TABLE orders (order_id bigint unsigned AUTO_INCREMENT PRIMARY KEY, item varchar(20));
INSERT INTO orders SELECT seq, 'tea' FROM seq_1_to_500;
DELETE FROM orders WHERE order_id > 100;
