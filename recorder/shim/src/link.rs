//! How a process reaches the launcher: through a socket that lies beside the shim's file.
//!
//! A sandbox that shares the shim's folder shares the socket too. It can be connected to on a read-only mount and from any
//! namespace, and the kernel tells the launcher who is there. Each connection carries one [`Notice`].

use crate::{loader, sys};
use std::ffi::{OsStr, c_int};
use std::fs::File;
use std::io::{Error, ErrorKind};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

/// The socket's name.
pub const SOCKET: &str = "launcher";
/// The byte that comes with a ring if the launcher can tell that the process has ended only by its connection closing.
pub const STAY_CONNECTED: u8 = 1;

/// Sent as its number, a text and a 0.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Notice {
    /// A program has started. The text is its mount namespace, a space and its name.
    Loaded,
    ContextRefused,
    /// The answer is a byte, and the descriptor of the ring's memory.
    WantsRing,
    /// The driver's extensions that are hidden, with spaces between them.
    Hidden,
    /// An extension of which the program has looked up a function.
    LookedUp,
    /// A sentence for the user.
    Warning,
}

impl Notice {
    pub fn of(number: u8) -> Option<Notice> {
        use Notice::*;
        [Loaded, ContextRefused, WantsRing, Hidden, LookedUp, Warning].into_iter().find(|&kind| kind as u8 == number)
    }
}

/// Empty where there is no `/proc`.
pub fn mount_namespace() -> String {
    std::fs::read_link("/proc/self/ns/mnt").unwrap_or_default().display().to_string()
}

fn send(socket: &Path, notice: Notice, text: &str) -> Option<UnixStream> {
    // A plain write would raise SIGPIPE in the program if the launcher has just gone.
    const NO_SIGNAL: c_int = 0x4000;
    let (connection, bytes) = (UnixStream::connect(socket).ok()?, [&[notice as u8], text.as_bytes(), &[0]].concat());
    // SAFETY: the bytes are ours. They fit the empty buffer of a new connection, so one call sends all.
    let sent = unsafe { sys::send(connection.as_raw_fd(), bytes.as_ptr(), bytes.len(), NO_SIGNAL) };
    (sent == bytes.len() as isize).then_some(connection)
}

/// `None` if no launcher was there when the program started.
fn socket() -> Option<&'static Path> {
    static PATH: OnceLock<Option<PathBuf>> = OnceLock::new();
    let find = || {
        let shim = Path::new(OsStr::from_bytes(loader::own_file().to_bytes())).canonicalize().ok()?;
        let socket = shim.with_file_name(SOCKET);
        let program = PathBuf::from(std::env::args_os().next().unwrap_or_default());
        let name = program.file_name().unwrap_or_default().display();
        send(&socket, Notice::Loaded, &format!("{} {name}", mount_namespace())).map(|_| socket)
    };
    PATH.get_or_init(find).as_deref()
}

#[cfg_attr(preload, used, unsafe(link_section = ".init_array"))]
static ON_LOAD: extern "C" fn() = {
    extern "C" fn on_load() {
        socket();
    }
    on_load
};

pub(crate) fn had_launcher() -> bool {
    socket().is_some()
}

pub(crate) fn has_launcher() -> bool {
    socket().is_some_and(|socket| UnixStream::connect(socket).is_ok())
}

pub(crate) fn notify(notice: Notice, text: &str) {
    socket().and_then(|socket| send(socket, notice, text));
}

/// Waits for the launcher to give this process a ring, to refuse, or to die.
pub(crate) fn ask_for_ring() -> Option<File> {
    let connection = send(socket()?, Notice::WantsRing, "")?;
    let (byte, descriptor) = receive(&connection)?;
    if byte == STAY_CONNECTED {
        std::mem::forget(connection);
    }
    Some(descriptor)
}

fn receive(connection: &UnixStream) -> Option<(u8, File)> {
    /// A `cmsghdr` with one descriptor.
    #[repr(C)]
    #[derive(Default)]
    struct Rights {
        length: usize,
        level_and_type: [c_int; 2],
        descriptor: c_int,
    }
    const CLOSE_ON_EXEC: c_int = 0x4000_0000;
    let (mut byte, mut rights) = (0u8, Rights::default());
    let data = [&raw mut byte as usize, 1];
    // A `msghdr`: no address, one piece of data, the control message, and flags.
    let mut message = [0, 0, data.as_ptr() as usize, 1, &raw mut rights as usize, size_of::<Rights>(), 0];
    // SAFETY: the message points at our variables, with their sizes.
    while unsafe { sys::recvmsg(connection.as_raw_fd(), &mut message, CLOSE_ON_EXEC) } < 0 {
        if Error::last_os_error().kind() != ErrorKind::Interrupted {
            return None;
        }
    }
    // SAFETY: the kernel has just made this descriptor for us.
    (rights.length != 0).then(|| (byte, unsafe { File::from_raw_fd(rights.descriptor) }))
}
