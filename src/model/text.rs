//! Text in the database's encoding, which need not be UTF-8.
//!
//! Names stay the bytes that PostgreSQL gave, and only PostgreSQL converts them, once, for the
//! client. Converting them to UTF-8 here would fail for SQL_ASCII, for characters that Unicode
//! lacks, and outside a transaction.
//!
//! A name can still be formatted into a message or a statement. What is valid UTF-8 stands for
//! itself there. Each other byte stands as a private-use character, which `Text::from` undoes.

use std::ffi::CString;
use std::fmt::{self, Write};

/// The last 256 code points stand for bytes.
const ESCAPES: u32 = 0x10_FF00;

#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub struct Text(pub Vec<u8>);

impl Text {
    /// The text up to its first zero byte, if it has one.
    pub fn to_c(&self) -> CString {
        let bytes = self.0.split(|&byte| byte == 0).next().unwrap_or_default();
        CString::new(bytes).unwrap_or_default()
    }
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        let mut bytes = Vec::with_capacity(text.len());
        for c in text.chars() {
            match u32::from(c).checked_sub(ESCAPES) {
                Some(byte) => bytes.push(byte as u8),
                None => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
            }
        }
        Self(bytes)
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let escape = |f: &mut fmt::Formatter, bytes: &[u8]| {
            let escaped = |&byte| char::from_u32(ESCAPES + u32::from(byte));
            bytes
                .iter()
                .filter_map(escaped)
                .try_for_each(|c| f.write_char(c))
        };
        for chunk in self.0.utf8_chunks() {
            for c in chunk.valid().chars() {
                match u32::from(c) {
                    ESCAPES.. => escape(f, c.encode_utf8(&mut [0; 4]).as_bytes())?,
                    _ => f.write_char(c)?,
                }
            }
            escape(f, chunk.invalid())?;
        }
        Ok(())
    }
}

/// Up to `N` bytes of text, in place, for shared memory. All zeroes is the empty text.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct FixedText<const N: usize> {
    len: usize,
    bytes: [u8; N],
}

impl<const N: usize> FixedText<N> {
    /// Keeps what fits. That may cut a character in two.
    pub fn new(text: &[u8]) -> Self {
        let len = text.len().min(N);
        let mut bytes = [0; N];
        bytes[..len].copy_from_slice(&text[..len]);
        Self { len, bytes }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }
}
