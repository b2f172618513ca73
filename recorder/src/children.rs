//! The programs that we run beside the recorded one. They end when we do, even if we are killed.

use crate::shared::memory_file;
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

/// Has the kernel send the program `signal` when the calling thread ends.
pub(crate) fn end_with_us(command: &mut Command, signal: i32) -> &mut Command {
    let ask = move || {
        // SAFETY: no pointers.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, signal) };
        Ok(())
    };
    // SAFETY: one system call, which takes no lock and does not allocate.
    unsafe { command.pre_exec(ask) }
}

/// Has a shell run `script`, with `argument` as `$0`, once the pipe is closed or we have died.
pub(crate) fn after_us(script: &str, argument: &Path) -> io::Result<PipeWriter> {
    // The shell must not become our child: the launcher takes those for the program's.
    rustix::process::set_child_subreaper(None)?;
    let (reader, writer) = io::pipe()?;
    let mut shell = Command::new("/bin/sh");
    shell.arg("-c").arg(format!("exec 3<&0; (read -r line <&3; {script}) &")).arg(argument);
    shell.env_remove("LD_PRELOAD").current_dir("/").process_group(0);
    shell.stdin(reader).stdout(Stdio::null()).stderr(Stdio::null()).status()?;
    Ok(writer)
}

/// Runs a program to its end, and returns its standard output.
pub fn output_of(command: &mut Command) -> io::Result<Vec<u8>> {
    end_with_us(command, libc::SIGKILL).output().map(|output| output.stdout)
}

/// An X server of our own. `xvfb-run` would leave its server and a folder behind when it gets a signal.
pub struct Xvfb {
    server: Child,
    display: String,
    /// The cookie that keeps other users out.
    authority: File,
}

/// An Xauthority file with one entry, for any host and any display.
fn write_cookie(mut file: &File) -> Result<()> {
    let mut cookie = [0; 16];
    File::open("/dev/urandom")?.read_exact(&mut cookie)?;
    Ok(file.write_all(&[&b"\xff\xff\0\0\0\0\0\x12MIT-MAGIC-COOKIE-1\0\x10"[..], &cookie].concat())?)
}

/// Through our own process, so that the path outlives scripts that close descriptors.
fn path(file: &File) -> String {
    format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd())
}

impl Xvfb {
    pub fn start() -> Result<Xvfb> {
        let authority = memory_file("glreel-xauthority")?;
        write_cookie(&authority)?;
        let mut command = Command::new("Xvfb");
        command.args(["-displayfd", "1", "-screen", "0", "4096x4096x24", "-nolisten", "tcp", "-noreset", "-auth"]);
        command.arg(path(&authority)).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
        // After SIGTERM it removes its socket.
        let mut server = end_with_us(&mut command, libc::SIGTERM)
            .spawn()
            .context("there is no display, and Xvfb cannot be run; on Debian: apt install xvfb")?;
        let mut number = String::new();
        BufReader::new(server.stdout.take().expect("it is piped")).read_line(&mut number)?;
        let xvfb = Xvfb { server, display: format!(":{}", number.trim()), authority };
        ensure!(!number.is_empty(), "there is no display, and Xvfb did not start");
        Ok(xvfb)
    }

    /// What a program needs to use this server.
    pub fn environment(&self) -> Vec<(&'static str, String)> {
        vec![("DISPLAY", self.display.clone()), ("XAUTHORITY", path(&self.authority))]
    }
}

impl Drop for Xvfb {
    fn drop(&mut self) {
        // The launcher collects every child that ends, after which the number may be another process's.
        if matches!(self.server.try_wait(), Ok(None)) {
            // SAFETY: no pointers.
            unsafe { libc::kill(self.server.id() as i32, libc::SIGTERM) };
            _ = self.server.wait();
        }
    }
}
