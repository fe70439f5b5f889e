-- Moving a sequence.

CREATE FUNCTION seg_setval(name text, value bigint, force boolean DEFAULT false) RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION seg_setval IS
    'has every later value lie above the given one, or with force restarts there; returns the lowest that can still be drawn';

CREATE FUNCTION segseq_advance(name text, value bigint) RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION segseq_advance IS 'segseq internal: seg_setval without its notice';

CREATE FUNCTION segseq_advance_here(name text, value bigint) RETURNS bigint LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION segseq_advance_here IS 'segseq internal: segseq_advance for this database alone';

CREATE FUNCTION segseq_restripe(name text, node_total integer, start bigint, citus_groups integer[]) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME';
COMMENT ON FUNCTION segseq_restripe IS 'segseq internal: seg_restripe, with the Citus node groups that the stripes belong to';

CREATE FUNCTION seg_restripe(name text, node_total integer, start bigint) RETURNS void
LANGUAGE sql AS $$ SELECT @extschema@.segseq_restripe($1, $2, $3, NULL) $$;
COMMENT ON FUNCTION seg_restripe IS
    'changes the number of stripes; start must be above all that any node draws before it switches';
