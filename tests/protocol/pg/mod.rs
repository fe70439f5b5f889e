//! What the protocol needs of `src/pg`, made of loom's parts.

pub mod atomic;
pub mod dsm;
pub mod local;
pub mod lwlock;
pub mod machine;

pub mod clock {
    use super::machine::machine;

    pub use steady_ms as coarse_ms;

    pub struct SystemClock;

    pub fn steady_ms() -> i64 {
        machine().now_ms.get()
    }

    impl crate::model::Clock for SystemClock {
        fn wall_ms(&self) -> i64 {
            steady_ms()
        }

        fn steady_ms(&self) -> i64 {
            steady_ms()
        }
    }
}

pub mod hooks {
    pub fn on_portal_end(_: impl FnOnce()) {}
}

pub mod latch {
    pub enum WaitEvent {
        Refill,
        Clock,
    }

    pub fn check_for_interrupts() {}

    pub fn sleep(_: i64, _: WaitEvent) {
        super::machine::machine().sleep(|_| false);
    }
}

pub mod report {
    pub type SqlState = i32;

    #[derive(Clone, Debug, Default)]
    pub struct Report {
        pub code: SqlState,
        pub message: String,
        pub detail: String,
        pub hint: String,
        pub file: String,
        pub line: u32,
    }
}

pub mod session {
    #[derive(Clone, Copy, PartialEq)]
    pub struct Position;

    impl Position {
        pub fn is_current(self) -> bool {
            true
        }
    }

    pub fn position() -> Position {
        Position
    }

    /// The same for all, so that they contend for one place for their segments.
    pub fn pid() -> i32 {
        1
    }

    pub fn random() -> u64 {
        0
    }

    pub fn worker_slots() -> i32 {
        1
    }
}
