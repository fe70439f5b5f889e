-- The names, arguments and defaults that users rely on.
CREATE EXTENSION segseq;
\pset format unaligned
\pset tuples_only on

SELECT format('%s(%s) -> %s', proname, pg_get_function_arguments(oid), pg_get_function_result(oid))
FROM pg_proc
WHERE proname IN ('seg_create', 'seg_drop', 'seg_nextval', 'seg_currval', 'seg_setval', 'seg_reserve',
                  'seg_shard_of', 'seg_prewarm')
ORDER BY proname, pronargs;

-- Drawing is volatile and parallel unsafe, like nextval.
SELECT DISTINCT provolatile, proparallel FROM pg_proc
WHERE proname IN ('nextval', 'seg_nextval', 'seg_setval', 'seg_reserve', 'seg_currval');

-- Every call resolves with untyped parameters.
PREPARE "create" AS SELECT seg_create($1, $2, $3, $4, $5, $6);
PREPARE nextval_1 AS SELECT seg_nextval($1);
PREPARE nextval_2 AS SELECT seg_nextval($1, $2);
PREPARE currval AS SELECT seg_currval($1);
PREPARE setval AS SELECT seg_setval($1, $2, $3);
PREPARE reserve AS SELECT seg_reserve($1, $2, $3, $4);
PREPARE shard_of AS SELECT seg_shard_of($1, $2);
PREPARE "drop" AS SELECT seg_drop($1, $2);
SELECT name, parameter_types FROM pg_prepared_statements ORDER BY name;

-- And with bare literals, by name.
SELECT seg_create(name => 's', shards => '2', column_name => 'id', start => '1', step => '10', routable => 'on');
SELECT seg_nextval(name => 's', shard => '1'), seg_currval(name => 's'), seg_shard_of(name => 's', id => '3');
SELECT seg_setval(name => 's', value => '99', force => 'no');
SELECT seg_reserve(name => 's', count => '2', shard => '1', above => '199');
SELECT seg_drop(name => 's', if_exists => 'yes');
