//! Gapless counters and queues.
