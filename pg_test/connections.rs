//! Foreign servers, and a connection from this backend to its own server.

use super::{run, text};
use crate::model::text::Text;
use crate::pg::foreign::{self, Unusable};
use crate::pg::latch::{self, WaitEvent};
use crate::pg::libpq::{Connection, Fault};
use pgrx::pg_test;

fn connect(database: &str) -> Result<Connection, Fault> {
    run(&format!(
        "CREATE EXTENSION postgres_fdw;
         DO $$BEGIN
             EXECUTE format('CREATE SERVER own FOREIGN DATA WRAPPER postgres_fdw
                             OPTIONS (host %L, port %L, dbname %L, fetch_size ''5'')',
                            current_setting('unix_socket_directories'), current_setting('port'), '{database}');
         END$$;
         CREATE USER MAPPING FOR postgres SERVER own OPTIONS (user 'postgres')"
    ));
    let login = foreign::login(&text("own"), &text("postgres")).unwrap();
    let mut connection = Connection::start(&login.options)?;
    while !connection.poll_connect()? {
        latch::sleep_on(&[connection.socket()], 1000, WaitEvent::Server);
    }
    Ok(connection)
}

fn query(connection: &mut Connection, sql: &str, parameter: &Text) -> Result<Text, Fault> {
    connection.send(&text(sql), &[parameter])?;
    loop {
        match connection.poll_result()? {
            Some(answer) => return answer,
            None => latch::sleep_on(&[connection.socket()], 1000, WaitEvent::Server),
        }
    }
}

#[pg_test]
fn a_parameter_larger_than_the_sockets_buffer_comes_back_unchanged() {
    let mut connection = connect("postgres").unwrap();
    let long = text(&"消息'; --".repeat(90_000));
    assert!(query(&mut connection, "SELECT $1::text", &long).unwrap() == long);
    assert!(!connection.used_password());
}

#[pg_test]
fn a_servers_error_keeps_its_sqlstate() {
    let mut connection = connect("postgres").unwrap();
    let fault = query(&mut connection, "SELECT 1 / $1::integer", &text("0")).unwrap_err();
    assert!(
        fault.is(b"22012") && fault.reason == "division by zero",
        "{fault:?}"
    );
}

#[pg_test]
fn a_refused_connection_says_why() {
    let fault = connect("missing").err().unwrap();
    assert!(
        fault.reason.contains("\"missing\" does not exist"),
        "{fault:?}"
    );
}

#[pg_test]
fn an_ordinary_role_needs_usage_a_mapping_and_a_password() {
    let login = || foreign::login(&text("remote"), &text("ordinary"));
    assert!(matches!(login(), Err(Unusable::Missing)));
    run("CREATE EXTENSION postgres_fdw; CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw");
    assert!(matches!(login(), Err(Unusable::NoRole(_))));
    run("CREATE ROLE ordinary");
    assert!(matches!(login(), Err(Unusable::Denied(_))));
    run("GRANT USAGE ON FOREIGN SERVER remote TO ordinary");
    assert!(matches!(login(), Err(Unusable::NoMapping(_))));
    run("CREATE USER MAPPING FOR PUBLIC SERVER remote");
    assert!(matches!(login(), Err(Unusable::NoPassword(_))));
    run("ALTER USER MAPPING FOR PUBLIC SERVER remote OPTIONS (password 'secret')");
    assert!(login().unwrap().must_use_password);
    run("CREATE USER MAPPING FOR ordinary SERVER remote OPTIONS (password_required 'off')");
    assert!(!login().unwrap().must_use_password);
}
