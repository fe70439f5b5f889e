//! Sequences under concurrency and crashes.
