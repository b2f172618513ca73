//! Receives the notices that the shim sends from each process. It never waits for one.

use shim::link::Notice;
use std::io::{self, Read};
use std::os::unix::net::{UnixListener, UnixStream};

/// No notice of the shim's is as long.
const MOST_BYTES: usize = 1 << 16;

pub struct Listener {
    socket: UnixListener,
    /// Each with what has come through it so far.
    connections: Vec<(UnixStream, Vec<u8>)>,
}

impl Listener {
    pub fn new(socket: UnixListener) -> io::Result<Listener> {
        socket.set_nonblocking(true)?;
        Ok(Listener { socket, connections: Vec::new() })
    }

    /// The next notice that is whole, with its text and the connection to answer on.
    pub fn next(&mut self) -> Option<(Notice, String, UnixStream)> {
        let mut at = 0;
        loop {
            if at == self.connections.len() {
                let (connection, _) = self.socket.accept().ok()?;
                connection.set_nonblocking(true).ok()?;
                self.connections.push((connection, Vec::new()));
            }
            let (connection, bytes) = &mut self.connections[at];
            let room = (MOST_BYTES - bytes.len()) as u64;
            let is_open =
                connection.take(room).read_to_end(bytes).is_err_and(|error| error.kind() == io::ErrorKind::WouldBlock);
            let whole = match &bytes[..] {
                [kind, text @ .., 0] => Notice::of(*kind).zip(Some(String::from_utf8_lossy(text).into_owned())),
                _ => None,
            };
            match whole {
                Some((notice, text)) => return Some((notice, text, self.connections.remove(at).0)),
                None if is_open => at += 1,
                None => _ = self.connections.remove(at),
            }
        }
    }
}
