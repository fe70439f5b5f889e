//! Which worker serves which database, which one talks to ticket servers, and which databases
//! wait for a worker.

pub const MOST_WORKERS: usize = 64;
const MOST_WAITING: usize = 1024;

/// A database that waits for a worker.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[repr(C)]
pub struct Waiting {
    pub database: u32,
    /// Whether to load a range for each of its sequences.
    pub prewarm: bool,
    /// Whether a caller needs nothing but the worker. When a slow server answers many databases
    /// at once, such a call passes them in the line.
    pub is_local: bool,
}

/// A running worker. All zeroes is an unused entry.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[repr(C)]
pub struct RosterEntry {
    /// The address of the latch that wakes it.
    pub latch: usize,
    /// 0 until it connects, which a process can do only once.
    pub database: u32,
    /// Whether it talks to ticket servers for all databases, and is connected to none.
    pub is_fetcher: bool,
    pub awaits_standby: bool,
}

/// All zeroes is the empty roster.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Roster {
    workers: [RosterEntry; MOST_WORKERS + 1],
    /// Workers that the postmaster is about to start.
    starting: usize,
    needs_fetcher: bool,
    /// Whether the last database to get a worker passed others in the line.
    has_passed: bool,
    line_len: usize,
    line: [Waiting; MOST_WAITING],
}

impl Default for Roster {
    fn default() -> Self {
        Self {
            workers: [RosterEntry::default(); MOST_WORKERS + 1],
            starting: 0,
            needs_fetcher: false,
            has_passed: false,
            line_len: 0,
            line: [Waiting::default(); MOST_WAITING],
        }
    }
}

impl Roster {
    pub fn running(&self) -> impl Iterator<Item = &RosterEntry> {
        self.workers.iter().filter(|worker| worker.latch != 0)
    }

    pub fn serving(&self, database: u32) -> Option<&RosterEntry> {
        self.running().find(|worker| worker.database == database)
    }

    pub fn fetcher(&self) -> Option<&RosterEntry> {
        self.running().find(|worker| worker.is_fetcher)
    }

    pub fn worker(&mut self, index: usize) -> &mut RosterEntry {
        &mut self.workers[index]
    }

    /// Workers that run or are about to.
    pub fn size(&self) -> usize {
        self.running().count() + self.starting
    }

    /// The same without the fetcher.
    pub fn refillers(&self) -> usize {
        self.size() - usize::from(self.fetcher().is_some())
    }

    fn free(&self) -> usize {
        let is_free = |worker: &&RosterEntry| worker.database == 0 && !worker.is_fetcher;
        self.starting + self.running().filter(is_free).count()
    }

    /// Whether a database waits that no free worker will take.
    pub fn is_short(&self) -> bool {
        self.line_len > self.free().saturating_sub(self.needs_fetcher.into())
    }

    /// Puts a database in line, once. False if the line is full.
    pub fn enqueue(&mut self, call: Waiting) -> bool {
        let line = &mut self.line[..self.line_len];
        if let Some(queued) = line
            .iter_mut()
            .find(|other| other.database == call.database)
        {
            queued.prewarm |= call.prewarm;
            queued.is_local |= call.is_local;
        } else if self.line_len == MOST_WAITING {
            return false;
        } else {
            self.line[self.line_len] = call;
            self.line_len += 1;
        }
        true
    }

    pub fn ask_for_fetcher(&mut self) {
        self.needs_fetcher = self.fetcher().is_none();
    }

    /// Counts on one more worker, if one is needed and allowed. The caller must then start it,
    /// or call [`Roster::cancel_start`]. The fetcher does not count against `max_workers`.
    pub fn plan_start(&mut self, max_workers: usize) -> bool {
        let for_fetcher = usize::from(self.needs_fetcher);
        let is_needed = self.line_len + for_fetcher > self.free() || self.size() == 0;
        let starts = is_needed && self.refillers() < max_workers.min(MOST_WORKERS) + for_fetcher;
        self.starting += usize::from(starts);
        starts
    }

    pub fn cancel_start(&mut self) {
        self.starting = self.starting.saturating_sub(1);
    }

    /// Enters a worker that has started, and gives its index. After a crash it comes unplanned.
    pub fn arrive(&mut self, latch: usize) -> Option<usize> {
        self.cancel_start();
        let index = self.workers.iter().position(|worker| worker.latch == 0)?;
        self.workers[index].latch = latch;
        Some(index)
    }

    /// Whether a worker is to take the requests for ticket servers now. A free one becomes the
    /// fetcher. One that serves a database stands in if no other could be started, unless that
    /// would keep it from a database that waits.
    pub fn take_fetching(&mut self, index: usize) -> bool {
        let is_unconnected = self.workers[index].database == 0;
        let takes = self.needs_fetcher && (is_unconnected || self.free() + self.line_len == 0);
        if takes {
            self.needs_fetcher = false;
            self.workers[index].is_fetcher = is_unconnected;
        }
        takes || self.workers[index].is_fetcher
    }

    /// Gives an unconnected worker a database that has none. The fetcher gets one only if it is
    /// the only worker. Local calls take every other worker at least, and so does the head of the line.
    pub fn take_database(&mut self, index: usize) -> Option<Waiting> {
        if self.workers[index].is_fetcher && self.size() > 1 {
            return None;
        }
        while self.line_len > 0 {
            let line = &self.line[..self.line_len];
            let local = line.iter().position(|call| call.is_local);
            let place = local.filter(|_| !self.has_passed).unwrap_or(0);
            let call = line[place];
            self.has_passed = place > 0;
            self.line.copy_within(place + 1..self.line_len, place);
            self.line_len -= 1;
            if self.serving(call.database).is_none() {
                let worker = &mut self.workers[index];
                (worker.database, worker.is_fetcher) = (call.database, false);
                return Some(call);
            }
        }
        None
    }

    /// Removes a worker that exits, and plans a successor as [`Roster::plan_start`] does. The last
    /// refiller always has one, so that parallel queries cannot take its place in the server.
    pub fn leave(&mut self, index: usize, max_workers: usize) -> bool {
        self.workers[index] = RosterEntry::default();
        let was_last = self.refillers() == 0;
        self.starting += usize::from(was_last);
        was_last || self.plan_start(max_workers)
    }

    /// Whether an idle worker may exit without a successor.
    pub fn can_spare(&self, index: usize) -> bool {
        self.line_len == 0 && self.refillers() > usize::from(!self.workers[index].is_fetcher)
    }
}
