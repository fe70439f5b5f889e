//! The library's waiting, and what it calls.

#[path = "../../../src/refill/obtain.rs"]
pub mod obtain;
pub mod sequence;

mod crew {
    pub fn summon(pool: &crate::shmem::pools::PoolRef) {
        pool.flag();
        crate::server::server().wake_worker();
    }
}
