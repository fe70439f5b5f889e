-- Rules for every object of the extension. Each query lists those that break one.
CREATE EXTENSION segseq;
CREATE TEMP VIEW members AS
SELECT classid, objid, pg_describe_object(classid, objid, 0) AS object
FROM pg_depend
WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'segseq');
CREATE TEMP VIEW functions AS
SELECT * FROM members JOIN pg_proc ON classid = 'pg_proc'::regclass AND oid = objid;
CREATE TEMP VIEW relations AS
SELECT * FROM members JOIN pg_class ON classid = 'pg_class'::regclass AND oid = objid;
SELECT EXISTS (TABLE functions) AND EXISTS (TABLE relations) AS there_are_objects;

-- It has a comment. From PostgreSQL 17, row and array types are members too.
SELECT object FROM members
WHERE NOT EXISTS (SELECT FROM pg_description WHERE (classoid, objoid, objsubid) = (classid, objid, 0))
  AND NOT EXISTS (SELECT FROM pg_depend d WHERE (d.classid, d.objid, deptype) = (members.classid, members.objid, 'i'))
ORDER BY 1;

-- So has each column of increment_config, and each trigger.
SELECT attname FROM pg_attribute
WHERE attrelid = 'increment_config'::regclass AND attnum > 0 AND col_description(attrelid, attnum) IS NULL;
SELECT tgname FROM pg_trigger t JOIN relations ON objid = tgrelid
WHERE NOT tgisinternal AND obj_description(t.oid, 'pg_trigger') IS NULL ORDER BY 1;

-- Functions are overloaded only by the number of arguments.
SELECT a.object FROM functions a JOIN functions b USING (proname)
WHERE a.oid <> b.oid AND a.pronargs BETWEEN b.pronargs - b.pronargdefaults AND b.pronargs;

-- A function that runs with its owner's rights fixes its search_path.
SELECT object FROM functions
WHERE prosecdef AND NOT coalesce(array_to_string(proconfig, ' ') LIKE '%search_path=%', false) ORDER BY 1;

-- PUBLIC may execute the public functions, and has no right on increment_config.
SELECT object FROM functions
WHERE proname LIKE 'seg\_%' AND NOT has_function_privilege('public', oid, 'EXECUTE') ORDER BY 1;
SELECT has_table_privilege('public', 'increment_config',
                           'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER');
