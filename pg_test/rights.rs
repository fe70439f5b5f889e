//! Roles and what they may do.

use super::{oid, run, text};
use crate::pg::roles::{self, Privilege};
use crate::pg::{planner, session};
use pgrx::pg_test;

#[pg_test]
fn each_privilege_is_told_from_the_others() {
    run("CREATE TABLE t (); CREATE ROLE ordinary");
    let (role, table) = (oid("'ordinary'::regrole"), oid("'t'::regclass"));
    for granted in Privilege::ALL {
        run(&format!(
            "REVOKE ALL ON t FROM ordinary; GRANT {} ON t TO ordinary",
            granted.keyword()
        ));
        for asked in Privilege::ALL {
            assert_eq!(roles::has_privilege(role, table, asked), asked == granted);
        }
    }
}

#[pg_test]
fn borrowed_rights_are_given_back() {
    run("CREATE ROLE ordinary; SET LOCAL ROLE ordinary");
    assert!(roles::as_superuser(|| roles::is_superuser(session::user())));
    assert_eq!(roles::name_of(session::user()), text("ordinary"));
}

#[pg_test]
fn only_superusers_are_members_of_a_missing_role() {
    run("CREATE ROLE ordinary");
    let ordinary = roles::named(&text("ordinary")).unwrap();
    assert!(roles::is_member(session::user(), &text("gone")));
    assert!(!roles::is_member(ordinary, &text("gone")));
}

#[pg_test]
fn a_member_need_not_inherit() {
    run(
        "CREATE ROLE team; CREATE ROLE heir IN ROLE team; CREATE ROLE guest NOINHERIT IN ROLE team",
    );
    let standing = |name| {
        let (role, team) = (roles::named(&text(name)).unwrap(), text("team"));
        (roles::is_member(role, &team), roles::inherits(role, &team))
    };
    assert_eq!(
        ["heir", "guest"].map(standing),
        [(true, true), (true, false)]
    );
}

#[pg_test]
fn the_right_to_execute_is_the_current_users() {
    run("CREATE ROLE ordinary; SET LOCAL ROLE ordinary");
    assert!(planner::may_execute(oid("'now()'::regprocedure")));
    assert!(!planner::may_execute(oid(
        "'pg_reload_conf()'::regprocedure"
    )));
}
