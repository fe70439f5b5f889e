-- An outbox that two services read, each at its own pace.
CREATE TABLE orders (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, customer text NOT NULL, total numeric NOT NULL);

SELECT seg_queue_create_log('order_events', retain => '7 days');
SELECT seg_queue_subscribe('order_events', 'billing'), seg_queue_subscribe('order_events', 'statistics');

-- The event exists if the order commits, and only then. A slow transaction holds up no other.
CREATE FUNCTION announce_order() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM seg_queue_push_at_commit('order_events', to_jsonb(NEW));
    RETURN NULL;
END $$;

CREATE TRIGGER announce AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION announce_order();

-- Each service calls its procedure in a loop. The reader's position commits together with the
-- effects, so each event takes effect exactly once.
CREATE TABLE bills (order_id bigint, amount numeric);

CREATE PROCEDURE bill(wait interval DEFAULT '30 seconds') LANGUAGE sql AS $$
    INSERT INTO bills
    SELECT (payload -> 'id')::bigint, (payload -> 'total')::numeric
    FROM seg_queue_read('order_events', 'billing', wait => wait)
$$;

CREATE TABLE customer_totals (customer text PRIMARY KEY, total numeric);

CREATE PROCEDURE add_up(wait interval DEFAULT '30 seconds') LANGUAGE sql AS $$
    INSERT INTO customer_totals
    SELECT payload ->> 'customer', sum((payload -> 'total')::numeric)
    FROM seg_queue_read('order_events', 'statistics', wait => wait) GROUP BY 1
    ON CONFLICT (customer) DO UPDATE SET total = customer_totals.total + excluded.total
$$;
