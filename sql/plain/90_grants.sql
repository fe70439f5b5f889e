-- A service may grant every new object to its API roles by default. Only the owner keeps any right.
DO $$
DECLARE
    grantee text;
BEGIN
    FOR grantee IN
        SELECT 'PUBLIC'
        UNION
        SELECT item.grantee::pg_catalog.regrole::text FROM pg_catalog.pg_default_acl, pg_catalog.aclexplode(defaclacl) item
        WHERE item.grantee NOT IN (0, defaclrole) AND pg_catalog.pg_get_userbyid(defaclrole) = current_user
    LOOP
        EXIT WHEN NOT pg_catalog.current_setting('segseq_install.is_first')::boolean;
        EXECUTE 'REVOKE ALL ON SCHEMA segseq FROM ' || grantee;
        EXECUTE 'REVOKE ALL ON ALL TABLES IN SCHEMA segseq FROM ' || grantee;
        EXECUTE 'REVOKE ALL ON ALL FUNCTIONS IN SCHEMA segseq FROM ' || grantee;
    END LOOP;
END
$$;
