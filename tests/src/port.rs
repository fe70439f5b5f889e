//! Loopback ports that no other test can take.

use std::net::{Ipv4Addr, TcpListener};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

/// Below the ports that the kernel gives to outgoing connections.
const FIRST: u32 = 20_000;
const COUNT: u32 = 12_000;

/// A free port, reserved among all users of this harness until it is dropped.
pub struct Port {
    number: u16,
    _claim: UnixDatagram,
}

impl Port {
    pub fn reserve() -> Port {
        let start = std::process::id() * 61;
        (start..start + COUNT)
            .find_map(|n| Port::claim((FIRST + n % COUNT) as u16))
            .expect("no free port")
    }

    /// An abstract socket's name is a machine-wide lock that ends with its process.
    fn claim(number: u16) -> Option<Port> {
        let name = SocketAddr::from_abstract_name(format!("segseq-port-{number}")).ok()?;
        let _claim = UnixDatagram::bind_addr(&name).ok()?;
        TcpListener::bind((Ipv4Addr::LOCALHOST, number)).ok()?;
        Some(Port { number, _claim })
    }

    pub fn number(&self) -> u16 {
        self.number
    }
}
