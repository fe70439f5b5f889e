//! The library's waiting, and what it calls.

#[path = "../../../src/refill/obtain.rs"]
pub mod obtain;
pub mod sequence;

mod batch {
    pub fn is_writing() -> bool {
        false
    }
}

mod read_ahead {
    pub fn before_waiting(_: &super::sequence::Sequence, _: &crate::shmem::pools::PoolRef) {}
}

mod dispatch {
    pub fn request_refill(
        _: &super::sequence::Sequence,
        pool: &crate::shmem::pools::PoolRef,
    ) -> crate::error::Result<()> {
        pool.flag();
        crate::server::server().wake_worker();
        Ok(())
    }
}
