//! Rights hold for values that are already in memory.

use crate::support::*;

#[test]
fn a_revoke_holds_for_values_in_memory_and_the_hint_undoes_it() {
    let db = sequence("");
    let (app, group, readers) = (
        role(&db, "SELECT"),
        role(&db, "SELECT"),
        role(&db, "SELECT"),
    );
    let (mut admin, mut conn) = (db.connect(), db.as_user(&app).connect());
    admin.run(&format!(
        "GRANT {group}, {readers} TO {app}; REVOKE SELECT ON increment_config FROM {app}, {group}"
    ));
    admin.change(&format!("usage_role = '{group}'"));
    let prepared = conn.prepare(NEXT).unwrap();
    for revoke in [
        format!("REVOKE {group} FROM {app}"),
        format!("REVOKE {readers} FROM {app}"),
        format!("REVOKE SELECT ON increment_config FROM {app}"),
    ] {
        conn.draw(100);
        conn.query_one(&prepared, &[]).unwrap();
        admin.run(&revoke);
        assert_eq!(
            conn.query_one(&prepared, &[])
                .unwrap_err()
                .code()
                .unwrap()
                .code(),
            "42501"
        );
        let hint = conn.fails(NEXT, "42501").hint;
        admin.run(&hint[hint.find("GRANT").unwrap()..]);
    }
    conn.int(NEXT);
}

#[test]
fn losing_superuser_or_the_usage_roles_name_holds_at_once() {
    let db = sequence("");
    let (app, group) = (role(&db, "SELECT"), role(&db, "SELECT"));
    let (mut admin, mut conn) = (db.connect(), db.as_user(&app).connect());
    admin.change(&format!("usage_role = '{group}'"));
    for (give, take) in [
        (
            format!("ALTER ROLE {app} SUPERUSER"),
            format!("ALTER ROLE {app} NOSUPERUSER"),
        ),
        (
            format!("GRANT {group} TO {app}"),
            format!("ALTER ROLE {group} RENAME TO {group}_old"),
        ),
    ] {
        admin.run(&give);
        conn.int(NEXT);
        admin.run(&take);
        conn.fails(NEXT, "42501");
    }
}

#[test]
fn set_role_holds_within_a_statement_and_for_an_open_cursor() {
    let db = sequence("");
    let outsider = role(&db, "REFERENCES");
    let mut conn = db.connect();
    let switch_half_way = format!(
        "{NEXT} FROM generate_series(1, 1000) n
         WHERE CASE WHEN n = 500 THEN set_config('role', '{outsider}', true) <> '' ELSE true END"
    );
    conn.fails(&switch_half_way, "42501");
    conn.run(&format!(
        "BEGIN; DECLARE c CURSOR FOR {}; MOVE 500 c; SET ROLE {outsider}",
        draws(1000)
    ));
    conn.fails("FETCH c", "42501");
}

#[test]
fn a_security_definer_function_lends_its_rights_only_while_it_runs() {
    let db = sequence("");
    db.run(&format!(
        "CREATE FUNCTION lent() RETURNS bigint SECURITY DEFINER LANGUAGE sql AS $$ {NEXT} $$"
    ));
    let mut conn = db.as_user(&role(&db, "REFERENCES")).connect();
    assert_eq!(
        conn.int("SELECT max(lent()) FROM generate_series(1, 500)"),
        500
    );
    conn.fails("SELECT CASE WHEN n < 500 THEN lent() ELSE seg_nextval('s') END FROM generate_series(1, 500) n", "42501");
}

#[test]
fn a_statement_cannot_go_on_drawing_once_it_is_read_only() {
    sequence("").connect().fails(
        &format!(
            "{NEXT} FROM generate_series(1, 505) n
             WHERE CASE WHEN n = 500 THEN set_config('transaction_read_only', 'on', true) <> '' ELSE true END"
        ),
        "25006",
    );
}

#[test]
fn a_grant_on_all_functions_lends_no_superuser_rights() {
    let db = sequence("");
    let app = role(&db, "SELECT");
    db.run(&format!(
        "GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA public, segseq_internal TO {app}"
    ));
    let mut conn = db.as_user(&app).connect();
    conn.fails("SELECT segseq_internal.citus_order('NULL')", "42501");
    conn.run("CREATE TEMP TABLE pg_dist_object (classid oid, objid oid)");
    conn.fails("SELECT segseq_citus_advance('s', 1, true)", "42P01");
    conn.run(
        "CREATE TABLE mine (LIKE seg_layouts);
         CREATE TRIGGER guard BEFORE INSERT ON mine FOR EACH ROW EXECUTE FUNCTION segseq_internal.layout_guard()",
    );
    conn.fails("INSERT INTO mine DEFAULT VALUES", "39P01");
}
