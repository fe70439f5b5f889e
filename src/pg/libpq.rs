//! A client connection that never blocks, as long as it is given no name to look up.
//!
//! libpq is reached through the server's own `libpqwalreceiver`. So the extension needs no client
//! headers to build, and never brings a second copy of the library into a backend.

use super::latch::Socket;
use super::local::Local;
use super::report;
use super::sys::c_text;
use crate::model::text::Text;
use pgrx::pg_sys;
use std::cell::OnceCell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr::{null, null_mut};

/// Names and values. A later one wins.
pub type Options = Vec<(Text, Text)>;

/// A connection or a result of libpq, or null, which its functions accept too. Only libpq makes
/// one, and the call that frees it consumes it.
#[repr(transparent)]
struct Owned(*mut c_void);
/// The same, lent for one call.
#[repr(transparent)]
struct Lent(*mut c_void);

impl Owned {
    fn lend(&self) -> Lent {
        Lent(self.0)
    }
}

/// A message or value of libpq, which must be copied before the next call.
#[repr(transparent)]
struct Borrowed(*const c_char);

impl Borrowed {
    fn copy(&self) -> Option<Text> {
        // SAFETY: libpq gives null or a C string.
        unsafe { c_text(self.0) }
    }
}

type Strings = *const *const c_char;

#[repr(C)]
struct ConninfoOption {
    keyword: Borrowed,
    defaults: [Borrowed; 2],
    value: Borrowed,
    labels: [Borrowed; 2],
    display_size: c_int,
}

macro_rules! libpq {
    ($($name:ident: $kind:ty;)*) => {
        #[allow(non_snake_case)]
        struct Api {
            $($name: $kind,)*
        }

        fn find_symbols() -> Api {
            let library = c"$libdir/libpqwalreceiver".as_ptr();
            // SAFETY: each symbol is libpq's function of that name, with the signature given here.
            // One that is missing raises an error.
            unsafe {
                Api { $($name: std::mem::transmute::<*mut c_void, $kind>(pg_sys::load_external_function(
                    library, concat!(stringify!($name), "\0").as_ptr().cast(), true, null_mut(),
                )),)* }
            }
        }
    };
}

libpq! {
    PQconndefaults: extern "C" fn() -> *mut ConninfoOption;
    PQconninfo: extern "C" fn(Lent) -> *mut ConninfoOption;
    PQconninfoFree: unsafe extern "C" fn(*mut ConninfoOption);
    PQconnectStartParams: unsafe extern "C" fn(Strings, Strings, c_int) -> Owned;
    PQconnectPoll: extern "C" fn(Lent) -> c_int;
    PQconnectionUsedPassword: extern "C" fn(Lent) -> c_int;
    PQsetNoticeReceiver: extern "C" fn(Lent, extern "C" fn(usize, Lent), usize) -> usize;
    PQsetnonblocking: extern "C" fn(Lent, c_int) -> c_int;
    PQsocket: extern "C" fn(Lent) -> c_int;
    PQerrorMessage: extern "C" fn(Lent) -> Borrowed;
    PQsendQueryParams: unsafe extern "C" fn(
        Lent, *const c_char, c_int, *const u32, Strings, *const c_int, *const c_int, c_int
    ) -> c_int;
    PQflush: extern "C" fn(Lent) -> c_int;
    PQconsumeInput: extern "C" fn(Lent) -> c_int;
    PQisBusy: extern "C" fn(Lent) -> c_int;
    PQgetResult: extern "C" fn(Lent) -> Owned;
    PQresultStatus: extern "C" fn(Lent) -> c_int;
    PQresultErrorField: extern "C" fn(Lent, c_int) -> Borrowed;
    PQgetvalue: extern "C" fn(Lent, c_int, c_int) -> Borrowed;
    PQclear: extern "C" fn(Owned);
    PQfinish: extern "C" fn(Owned);
}

const POLLING_FAILED: c_int = 0;
const POLLING_WRITING: c_int = 2;
const POLLING_OK: c_int = 3;
const TUPLES_OK: c_int = 2;

fn api() -> &'static Api {
    static API: Local<OnceCell<Api>> = Local::new(OnceCell::new());
    API.get_or_init(find_symbols)
}

/// Loads libpq, or says why it cannot. After that nothing here raises an error.
pub fn load() -> Result<(), String> {
    report::catch(|| _ = api()).map_err(|report| report.message)
}

/// Every option that libpq knows, with its value for a connection if one is given.
fn list_options(connection: Option<&Connection>) -> Options {
    let list = match connection {
        Some(connection) => (api().PQconninfo)(connection.raw.lend()),
        None => (api().PQconndefaults)(),
    };
    // SAFETY: libpq returns null, or an array that ends with a null keyword.
    unsafe {
        let item = |i| list.as_ref().map(|_| &*list.add(i));
        let pair =
            |o: &ConninfoOption| Some((o.keyword.copy()?, o.value.copy().unwrap_or_default()));
        let options = (0..).map_while(|i| pair(item(i)?)).collect();
        (api().PQconninfoFree)(list);
        options
    }
}

/// The values that some options would have, after a service file and the environment.
pub fn effective<const N: usize>(options: &Options, names: [&str; N]) -> [Text; N] {
    // libpq reads all of its sources, and then refuses this value before it connects.
    let invalid = vec![("sslmode".into(), "only to read the options".into())];
    let all = list_options(Some(&Connection::new(&[options.clone(), invalid].concat())));
    names.map(|name| {
        let found = all.iter().find(|(other, _)| other.0 == name.as_bytes());
        found.map(|(_, value)| value.clone()).unwrap_or_default()
    })
}

fn pointers(strings: &[CString]) -> Vec<*const c_char> {
    let pointers = strings.iter().map(|string| CStr::as_ptr(string));
    pointers.chain([null()]).collect()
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
    raw: Owned,
    wants_write: bool,
    /// The running query's result, until the query has committed.
    received: Option<Result<Text, Fault>>,
}

impl Connection {
    /// Options that are not libpq's are passed over.
    fn new(options: &Options) -> Self {
        let known = list_options(None);
        let (names, values): (Vec<_>, Vec<_>) = (options.iter())
            .filter(|(name, _)| known.iter().any(|(known, _)| known == name))
            .map(|(name, value)| (name.to_c(), value.to_c()))
            .unzip();
        let (names, values) = (pointers(&names), pointers(&values));
        Self {
            // SAFETY: both arrays hold C strings, and end with a null.
            raw: unsafe { (api().PQconnectStartParams)(names.as_ptr(), values.as_ptr(), 0) },
            wants_write: true,
            received: None,
        }
    }

    /// Begins to connect.
    pub fn start(options: &Options) -> Result<Self, Fault> {
        extern "C" fn ignore(_: usize, _: Lent) {}
        let connection = Self::new(options);
        (api().PQsetNoticeReceiver)(connection.raw.lend(), ignore, 0);
        match connection.socket().descriptor {
            ..0 => Err(connection.fault()),
            _ => Ok(connection),
        }
    }

    pub fn socket(&self) -> Socket {
        Socket {
            descriptor: (api().PQsocket)(self.raw.lend()),
            wants_write: self.wants_write,
        }
    }

    fn fault(&self) -> Fault {
        let message = (api().PQerrorMessage)(self.raw.lend()).copy();
        let message = message.unwrap_or_default().to_string();
        // Indented lines are advice for a person at a terminal.
        let lines = message.lines().filter(|line| !line.starts_with('\t'));
        Fault::new(Vec::from_iter(lines).join("; "))
    }

    fn is_ready(&self) -> bool {
        let mut socket = libc::pollfd {
            fd: self.socket().descriptor,
            events: [libc::POLLIN, libc::POLLOUT][usize::from(self.wants_write)],
            revents: 0,
        };
        // SAFETY: polls the one entry that it is given, without waiting.
        unsafe { libc::poll(&mut socket, 1, 0) > 0 }
    }

    /// Goes on connecting, and says whether that is done.
    pub fn poll_connect(&mut self) -> Result<bool, Fault> {
        while self.is_ready() {
            let status = (api().PQconnectPoll)(self.raw.lend());
            self.wants_write = status == POLLING_WRITING;
            match status {
                POLLING_FAILED => return Err(self.fault()),
                POLLING_OK => return Ok((api().PQsetnonblocking)(self.raw.lend(), 1) == 0),
                _ => {}
            }
        }
        Ok(false)
    }

    pub fn used_password(&self) -> bool {
        (api().PQconnectionUsedPassword)(self.raw.lend()) != 0
    }

    pub fn send(&mut self, sql: &Text, parameters: &[&Text]) -> Result<(), Fault> {
        let values: Vec<_> = parameters.iter().map(|value| value.to_c()).collect();
        let (sql, count, values) = (sql.to_c(), values.len() as c_int, pointers(&values));
        let (send, raw) = (api().PQsendQueryParams, self.raw.lend());
        // SAFETY: the query and `count` parameters are C strings, which libpq copies.
        match unsafe {
            send(
                raw,
                sql.as_ptr(),
                count,
                null(),
                values.as_ptr(),
                null(),
                null(),
                0,
            )
        } {
            0 => Err(self.fault()),
            _ => Ok(()),
        }
    }

    /// Once the query has ended, the first field of its result or its error. No row gives an empty
    /// text. The outer error is the connection's own.
    pub fn poll_result(&mut self) -> Result<Option<Result<Text, Fault>>, Fault> {
        let (api, raw) = (api(), &self.raw);
        let unsent = (api.PQflush)(raw.lend());
        self.wants_write = unsent > 0;
        if unsent < 0 || (api.PQconsumeInput)(raw.lend()) == 0 {
            return Err(self.fault());
        }
        // A result is asked for only when that cannot block.
        while (api.PQisBusy)(raw.lend()) == 0 {
            let result = (api.PQgetResult)(raw.lend());
            if result.0.is_null() {
                return Ok(Some(self.received.take().unwrap_or(Ok(Text::default()))));
            }
            // The first error counts, also one of the commit that follows the row.
            if !matches!(self.received, Some(Err(_))) {
                self.received = Some(self.read(&result));
            }
            (api.PQclear)(result);
        }
        Ok(None)
    }

    fn read(&self, result: &Owned) -> Result<Text, Fault> {
        if (api().PQresultStatus)(result.lend()) == TUPLES_OK {
            return Ok(((api().PQgetvalue)(result.lend(), 0, 0).copy()).unwrap_or_default());
        }
        let field = |code: u8| (api().PQresultErrorField)(result.lend(), code.into()).copy();
        let message = field(b'M').ok_or_else(|| self.fault())?;
        let detail = field(b'D').map(|detail| format!(" ({detail})"));
        Err(Fault {
            code: field(b'C'),
            reason: format!("{message}{}", detail.unwrap_or_default()),
        })
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        (api().PQfinish)(std::mem::replace(&mut self.raw, Owned(null_mut())));
    }
}
