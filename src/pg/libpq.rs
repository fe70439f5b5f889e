//! A client connection that never blocks, except to look up a host's name.
//!
//! libpq is reached through the server's own `libpqwalreceiver`. So the extension needs no client
//! headers to build, and never brings a second copy of the library into a backend.

use super::latch::Socket;
use super::local::Local;
use super::sys::{self, c_text};
use crate::model::text::Text;
use pgrx::pg_sys;
use std::cell::OnceCell;
use std::ffi::{CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

type Conn = *mut c_void;
type Res = *mut c_void;
type Strings = *const *const c_char;

#[repr(C)]
struct ConninfoOption {
    keyword: *const c_char,
    other_strings: [*const c_char; 5],
    display_size: c_int,
}

macro_rules! libpq {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        struct Api {
            $($name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        fn load() -> Api {
            // SAFETY: each symbol is libpq's function of that name, with the signature given here.
            Api { $($name: unsafe {
                std::mem::transmute::<*mut c_void, unsafe extern "C" fn($($argument),*) $(-> $result)?>(
                    symbol(concat!(stringify!($name), "\0")),
                )
            },)* }
        }
    };
}

libpq! {
    PQconndefaults() -> *mut ConninfoOption;
    PQconninfoFree(*mut ConninfoOption);
    PQconnectStartParams(Strings, Strings, c_int) -> Conn;
    PQconnectPoll(Conn) -> c_int;
    PQconnectionUsedPassword(Conn) -> c_int;
    PQsetNoticeReceiver(Conn, extern "C" fn(*mut c_void, Res), *mut c_void) -> *mut c_void;
    PQsetnonblocking(Conn, c_int) -> c_int;
    PQsocket(Conn) -> c_int;
    PQerrorMessage(Conn) -> *const c_char;
    PQsendQueryParams(Conn, *const c_char, c_int, *const u32, Strings, *const c_int, *const c_int, c_int) -> c_int;
    PQflush(Conn) -> c_int;
    PQconsumeInput(Conn) -> c_int;
    PQisBusy(Conn) -> c_int;
    PQgetResult(Conn) -> Res;
    PQresultStatus(Res) -> c_int;
    PQresultErrorField(Res, c_int) -> *const c_char;
    PQgetvalue(Res, c_int, c_int) -> *const c_char;
    PQclear(Res);
    PQfinish(Conn);
}

const POLLING_FAILED: c_int = 0;
const POLLING_WRITING: c_int = 2;
const POLLING_OK: c_int = 3;
const TUPLES_OK: c_int = 2;

fn symbol(name: &str) -> *mut c_void {
    // SAFETY: both are C strings. A missing symbol raises an error.
    unsafe {
        pg_sys::load_external_function(
            c"$libdir/libpqwalreceiver".as_ptr(),
            name.as_ptr().cast(),
            true,
            null_mut(),
        )
    }
}

fn api() -> &'static Api {
    static API: Local<OnceCell<Api>> = Local::new(OnceCell::new());
    API.get_or_init(load)
}

/// Loads libpq, which may raise an error. Nothing else here does.
pub fn prepare() {
    api();
}

fn keywords() -> Vec<Text> {
    // SAFETY: libpq returns null, or an array that ends with a null keyword.
    unsafe {
        let options = (api().PQconndefaults)();
        let known = (0..)
            .map_while(|i| {
                options
                    .as_ref()
                    .and_then(|_| c_text((*options.add(i)).keyword))
            })
            .collect();
        (api().PQconninfoFree)(options);
        known
    }
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    strings
        .iter()
        .map(|string| string.as_ptr())
        .chain([null()])
        .collect()
}

/// Why a connection or a query failed.
#[derive(Clone, Debug)]
pub struct Fault {
    /// The SQLSTATE, if the server reported an error.
    pub code: Option<Text>,
    pub reason: String,
}

impl Fault {
    pub fn new(reason: impl ToString) -> Self {
        Self {
            code: None,
            reason: reason.to_string(),
        }
    }

    pub fn is(&self, code: &[u8; 5]) -> bool {
        self.code.as_ref().is_some_and(|own| own.0 == code)
    }
}

pub struct Connection {
    raw: Conn,
    wants_write: bool,
    /// The first field of the running query's result, until the query has committed.
    received: Option<Text>,
}

impl Connection {
    /// Begins to connect. Options that are not libpq's are passed over, and later ones win.
    pub fn start(options: &[(Text, Text)]) -> Result<Self, Fault> {
        extern "C" fn ignore(_: *mut c_void, _: Res) {}
        let known = keywords();
        let encoding = sys::GetDatabaseEncodingName().unwrap_or_default();
        let (names, values): (Vec<_>, Vec<_>) = options
            .iter()
            .filter(|(name, _)| known.contains(name))
            .map(|(name, value)| (name.to_c(), value.to_c()))
            .chain([(c"client_encoding".into(), encoding.to_c())])
            .unzip();
        // SAFETY: both arrays end with a null. libpq's functions accept a null connection.
        let raw = unsafe {
            let raw = (api().PQconnectStartParams)(
                pointers(&names).as_ptr(),
                pointers(&values).as_ptr(),
                0,
            );
            (api().PQsetNoticeReceiver)(raw, ignore, null_mut());
            raw
        };
        let connection = Self {
            raw,
            wants_write: true,
            received: None,
        };
        if connection.socket().descriptor < 0 {
            Err(connection.fault())
        } else {
            Ok(connection)
        }
    }

    pub fn socket(&self) -> Socket {
        Socket {
            // SAFETY: the connection is libpq's.
            descriptor: unsafe { (api().PQsocket)(self.raw) },
            wants_write: self.wants_write,
        }
    }

    fn fault(&self) -> Fault {
        // SAFETY: the message is a C string.
        let message = unsafe { c_text((api().PQerrorMessage)(self.raw)) }
            .unwrap_or_default()
            .to_string();
        // Indented lines are advice for a person at a terminal.
        Fault::new(
            message
                .lines()
                .filter(|line| !line.starts_with('\t'))
                .collect::<Vec<_>>()
                .join("; "),
        )
    }

    fn is_ready(&self) -> bool {
        let events = if self.wants_write {
            libc::POLLOUT
        } else {
            libc::POLLIN
        };
        let mut socket = libc::pollfd {
            fd: self.socket().descriptor,
            events,
            revents: 0,
        };
        // SAFETY: polls the one entry that it is given, without waiting.
        unsafe { libc::poll(&mut socket, 1, 0) > 0 }
    }

    /// Goes on connecting, and says whether that is done.
    pub fn poll_connect(&mut self) -> Result<bool, Fault> {
        while self.is_ready() {
            // SAFETY: the connection is libpq's, and its socket is ready as libpq requires.
            let status = unsafe { (api().PQconnectPoll)(self.raw) };
            self.wants_write = status == POLLING_WRITING;
            match status {
                POLLING_FAILED => return Err(self.fault()),
                // SAFETY: the connection is libpq's.
                POLLING_OK => return Ok(unsafe { (api().PQsetnonblocking)(self.raw, 1) } == 0),
                _ => {}
            }
        }
        Ok(false)
    }

    pub fn used_password(&self) -> bool {
        // SAFETY: the connection is libpq's.
        unsafe { (api().PQconnectionUsedPassword)(self.raw) != 0 }
    }

    pub fn send(&mut self, sql: &Text, parameters: &[&Text]) -> Result<(), Fault> {
        let (sql, values) = (
            sql.to_c(),
            parameters
                .iter()
                .map(|value| value.to_c())
                .collect::<Vec<_>>(),
        );
        let count = values.len() as c_int;
        // SAFETY: the query and `count` parameters are C strings, which libpq copies.
        let sent = unsafe {
            (api().PQsendQueryParams)(
                self.raw,
                sql.as_ptr(),
                count,
                null(),
                pointers(&values).as_ptr(),
                null(),
                null(),
                0,
            )
        };
        if sent == 0 { Err(self.fault()) } else { Ok(()) }
    }

    /// The first field of the query's result, once the query has ended. No row gives an empty text.
    pub fn poll_result(&mut self) -> Result<Option<Text>, Fault> {
        let api = api();
        // SAFETY: the connection is libpq's, and a result is asked for only when that cannot block.
        unsafe {
            let unsent = (api.PQflush)(self.raw);
            self.wants_write = unsent > 0;
            if unsent < 0 || (api.PQconsumeInput)(self.raw) == 0 {
                return Err(self.fault());
            }
            while (api.PQisBusy)(self.raw) == 0 {
                let result = (api.PQgetResult)(self.raw);
                if result.is_null() {
                    return Ok(Some(self.received.take().unwrap_or_default()));
                }
                let outcome = self.read(result);
                (api.PQclear)(result);
                self.received = outcome?;
            }
        }
        Ok(None)
    }

    /// # Safety
    /// `result` must be a result of this connection.
    unsafe fn read(&self, result: Res) -> Result<Option<Text>, Fault> {
        // SAFETY: the caller vouches for the result. What it lacks comes back as null.
        unsafe {
            if (api().PQresultStatus)(result) == TUPLES_OK {
                return Ok(c_text((api().PQgetvalue)(result, 0, 0)));
            }
            let field = |code: u8| c_text((api().PQresultErrorField)(result, code.into()));
            let Some(message) = field(b'M') else {
                return Err(self.fault());
            };
            let detail = field(b'D')
                .map(|detail| format!(" ({detail})"))
                .unwrap_or_default();
            Err(Fault {
                code: field(b'C'),
                reason: format!("{message}{detail}"),
            })
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: the connection is libpq's, or null.
        unsafe { (api().PQfinish)(self.raw) }
    }
}
