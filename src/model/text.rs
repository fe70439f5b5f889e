//! Text in the database's encoding, which need not be UTF-8.
//!
//! Inside a Rust `String`, such as a message or JSON, each byte stands as the `char` of the same
//! number. [`Text::unspell`] turns it back, so a name reaches the user exactly as it came.

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::ffi::CString;
use std::fmt::{self, Write};

#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub struct Text(pub Vec<u8>);

impl Text {
    /// The bytes that a string spells.
    pub fn unspell(spelled: &str) -> Self {
        Self(
            spelled
                .chars()
                .map(|c| u8::try_from(c).unwrap_or(b'?'))
                .collect(),
        )
    }

    /// The text up to its first zero byte, if it has one.
    pub fn to_c(&self) -> CString {
        let bytes = self.0.split(|&byte| byte == 0).next().unwrap_or_default();
        CString::new(bytes).unwrap_or_default()
    }

    /// The text as a quoted SQL identifier.
    pub fn identifier(&self) -> String {
        format!("\"{}\"", self.to_string().replace('"', "\"\""))
    }

    /// The text as a SQL literal, for the statements that hints suggest.
    pub fn literal(&self) -> String {
        format!("'{}'", self.to_string().replace('\'', "''"))
    }
}

impl From<&[u8]> for Text {
    fn from(bytes: &[u8]) -> Self {
        Self(bytes.to_vec())
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0
            .iter()
            .try_for_each(|&byte| f.write_char(char::from(byte)))
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|spelled| Self::unspell(&spelled))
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
    pub const EMPTY: Self = Self {
        len: 0,
        bytes: [0; N],
    };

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
