//! The requests for ticket servers that no worker has taken yet.

pub const CAPACITY: usize = 256 * 1024;

/// All zeroes is the empty mailbox.
#[repr(C)]
pub struct Mailbox {
    /// Rises whenever a worker dies with requests in hand. Whoever posted one before posts it again.
    pub round: u64,
    len: usize,
    /// One request on each line.
    bytes: [u8; CAPACITY],
}

impl Mailbox {
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// False if there is no room.
    pub fn post(&mut self, line: &[u8]) -> bool {
        let Some([room @ .., end]) = self.bytes.get_mut(self.len..=self.len + line.len()) else {
            return false;
        };
        room.copy_from_slice(line);
        *end = b'\n';
        self.len += line.len() + 1;
        true
    }

    /// Takes every line. They hold passwords, so none stays behind.
    pub fn take(&mut self) -> Vec<u8> {
        let posted = &mut self.bytes[..std::mem::take(&mut self.len)];
        let lines = posted.to_vec();
        posted.fill(0);
        lines
    }
}
