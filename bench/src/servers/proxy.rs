//! A TCP proxy on loopback that makes a server seem far away.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::{Duration, Instant};

pub struct DelayingProxy {
    port: u16,
    closed: Arc<AtomicBool>,
}

impl DelayingProxy {
    /// Adds `round_trip` to every exchange with the server on loopback port `target`.
    pub fn start(target: u16, round_trip: Duration) -> DelayingProxy {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = listener.local_addr().unwrap().port();
        let closed = Arc::new(AtomicBool::new(false));
        let is_closed = closed.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                if is_closed.load(Ordering::SeqCst) {
                    break;
                }
                if let Ok(server) = TcpStream::connect((Ipv4Addr::LOCALHOST, target)) {
                    relay(&client, &server, round_trip / 2);
                    relay(&server, &client, round_trip / 2);
                }
            }
        });
        DelayingProxy { port, closed }
    }

    pub fn port(&self) -> u16 {
        self.port
    }
}

impl Drop for DelayingProxy {
    fn drop(&mut self) {
        self.closed.store(true, Ordering::SeqCst);
        // Wakes the listener.
        let _ = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port));
    }
}

/// Delays each chunk from when it arrived, so that chunks in flight overlap as on a real line.
fn relay(from: &TcpStream, to: &TcpStream, delay: Duration) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    let (line, arrivals) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = [0; 8192];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let chunk = (Instant::now() + delay, buffer[..length].to_vec());
            if line.send(chunk).is_err() {
                break;
            }
        }
    });
    thread::spawn(move || {
        for (due, bytes) in arrivals {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            if to.write_all(&bytes).is_err() {
                break;
            }
        }
        let _ = to.shutdown(Shutdown::Both);
    });
}
