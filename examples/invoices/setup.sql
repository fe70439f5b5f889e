-- Invoice numbers without gaps for each tenant and year, such as INV-2026-00042.
CREATE TABLE invoices (
    tenant    integer NOT NULL,
    issued_on date    NOT NULL DEFAULT current_date,
    total     numeric NOT NULL,
    year      integer GENERATED ALWAYS AS (extract(year FROM issued_on)) STORED,
    number    bigint  NOT NULL,
    -- lpad cuts a longer text short, so with a fixed 5 it would print 100000 as 10000.
    label     text    GENERATED ALWAYS AS (
        'INV-' || extract(year FROM issued_on)::text || '-' || lpad(number::text, greatest(5, length(number::text)), '0')) STORED,
    PRIMARY KEY (tenant, year, number)
);

SELECT seg_gapless_create('invoice');
SELECT seg_gapless_attach('invoice', 'invoices', 'number', key_columns => '{tenant, year}');
