//! A process that draws. It may be in a sandbox, where its own idea of its number means nothing to us.

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
use rustix::process::{Pid, PidfdFlags, getpgid, getpgrp, pidfd_open};
use shim::link::STAY_CONNECTED;
use std::fs::File;
use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::os::unix::net::UnixStream;

pub struct Process {
    /// In our namespace. `None` if it is outside that.
    pub pid: Option<u32>,
    /// Readable once it has ended: a pidfd or, failing that, its connection.
    end: OwnedFd,
}

/// The library's call cannot return the 0 that stands for a process outside our namespace.
pub fn peer(connection: &UnixStream) -> Option<u32> {
    let (mut peer, mut size) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as u32);
    // SAFETY: `peer` is ours, and has this size.
    unsafe {
        libc::getsockopt(connection.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    (peer.pid > 0).then_some(peer.pid as u32)
}

/// The first process of a pid namespace gets only the signals that it handles.
fn is_immune(pid: u32, signal: i32) -> Option<bool> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    let field = |name: &str| status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().last());
    let has = |name: &str| Some(u64::from_str_radix(field(name)?, 16).ok()? >> (signal - 1) & 1 == 1);
    Some(field("NSpid:")? == "1" && !has("SigCgt:")? && !has("SigIgn:")? && !has("SigBlk:")?)
}

/// Sends a signal that ends a process by default.
pub fn signal(pid: u32, signal: i32) {
    let signal = if is_immune(pid, signal) == Some(true) { libc::SIGKILL } else { signal };
    // SAFETY: no pointers.
    unsafe { libc::kill(pid as i32, signal) };
}

/// Whether what the terminal sends us goes to this process too. A sandbox may have given it a session of its own.
pub fn shares_terminal(pid: u32) -> bool {
    getpgid(Pid::from_raw(pid as i32)) == Ok(getpgrp())
}

impl Process {
    /// Sends the memory of a ring to the process that has asked for one.
    pub fn give_ring(connection: UnixStream, memory: &File) -> io::Result<Process> {
        let pid = peer(&connection);
        let pidfd = pid.and_then(|pid| pidfd_open(Pid::from_raw(pid as i32)?, PidfdFlags::empty()).ok());
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let (mut rights, descriptors) = (SendAncillaryBuffer::new(&mut space), [memory.as_fd()]);
        rights.push(SendAncillaryMessage::ScmRights(&descriptors));
        let byte = if pidfd.is_some() { 0 } else { STAY_CONNECTED };
        sendmsg(&connection, &[IoSlice::new(&[byte])], &mut rights, SendFlags::NOSIGNAL)?;
        Ok(Process { pid, end: pidfd.unwrap_or(connection.into()) })
    }

    pub fn has_ended(&self) -> bool {
        poll(&mut [PollFd::new(&self.end, PollFlags::IN)], Some(&Timespec::default())) == Ok(1)
    }
}
