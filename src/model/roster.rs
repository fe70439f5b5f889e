//! Which worker serves which database, and which databases wait for one.
//!
//! A worker can connect only once. To serve another database it exits, and the postmaster starts
//! it again in the same slot, so no parallel query can take the slot in between.

pub const MOST_WORKERS: usize = 64;
const MOST_WAITING: usize = 1024;

/// A database that needs a worker.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[repr(C)]
pub struct Turn {
    pub database: u32,
    /// Whether to load a range for each of its sequences.
    pub prewarm: bool,
}

/// A running worker. All zeroes is an empty seat.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[repr(C)]
pub struct Seat {
    /// The address of the latch that wakes it.
    pub latch: usize,
    /// 0 until it has taken a turn.
    pub database: u32,
    pub committing: bool,
}

/// All zeroes is the empty roster.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Roster {
    seats: [Seat; MOST_WORKERS],
    /// Workers that the postmaster is about to start.
    coming: usize,
    waiting: [Turn; MOST_WAITING],
    waiting_len: usize,
}

impl Default for Roster {
    fn default() -> Self {
        let (seats, waiting) = (
            [Seat::default(); MOST_WORKERS],
            [Turn::default(); MOST_WAITING],
        );
        Self {
            seats,
            coming: 0,
            waiting,
            waiting_len: 0,
        }
    }
}

impl Roster {
    pub fn seats(&self) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(|seat| seat.latch != 0)
    }

    pub fn serving(&self, database: u32) -> Option<&Seat> {
        self.seats().find(|seat| seat.database == database)
    }

    /// Workers that run or are about to.
    pub fn size(&self) -> usize {
        self.seats().count() + self.coming
    }

    /// Whether more databases wait than workers are free to take them.
    pub fn is_short(&self) -> bool {
        self.waiting_len > self.coming + self.seats().filter(|seat| seat.database == 0).count()
    }

    /// Puts a database in line, once. False if the line is full.
    pub fn enqueue(&mut self, turn: Turn) -> bool {
        let line = &mut self.waiting[..self.waiting_len];
        if let Some(queued) = line
            .iter_mut()
            .find(|queued| queued.database == turn.database)
        {
            queued.prewarm |= turn.prewarm;
        } else if self.waiting_len == MOST_WAITING {
            return false;
        } else {
            self.waiting[self.waiting_len] = turn;
            self.waiting_len += 1;
        }
        true
    }

    /// Counts on one more worker, if one is needed and allowed. The caller must then start it,
    /// or call [`Roster::call_off`].
    pub fn hire(&mut self, max_workers: usize) -> bool {
        let hire = self.is_short() && self.size() < max_workers.min(MOST_WORKERS);
        self.coming += usize::from(hire);
        hire
    }

    pub fn call_off(&mut self) {
        self.coming = self.coming.saturating_sub(1);
    }

    /// Seats a worker that has started. After a crash it arrives unannounced.
    pub fn arrive(&mut self, latch: usize) -> Option<usize> {
        self.call_off();
        let seat = self.seats.iter().position(|seat| seat.latch == 0)?;
        self.seats[seat] = Seat {
            latch,
            ..Seat::default()
        };
        Some(seat)
    }

    /// Gives a free worker the database that has waited longest and has no worker.
    pub fn take_turn(&mut self, seat: usize) -> Option<Turn> {
        while self.waiting_len > 0 {
            let turn = self.waiting[0];
            self.waiting.copy_within(1..self.waiting_len, 0);
            self.waiting_len -= 1;
            if self.serving(turn.database).is_none() {
                self.seats[seat].database = turn.database;
                return Some(turn);
            }
        }
        None
    }

    pub fn set_committing(&mut self, seat: usize, committing: bool) {
        self.seats[seat].committing = committing;
    }

    /// Frees the seat of a worker that exits, to be started again or not.
    pub fn leave(&mut self, seat: usize, returns: bool) {
        self.seats[seat] = Seat::default();
        self.coming += usize::from(returns);
    }

    /// Whether an idle worker may exit for good. The last one keeps the slot.
    pub fn can_spare_one(&self) -> bool {
        self.waiting_len == 0 && self.seats().count() > 1
    }
}
