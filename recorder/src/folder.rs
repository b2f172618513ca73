//! The folder through which a program gets the shim and reaches us. It is a real one, since a sandbox can be given a
//! folder, and cannot open our descriptors under `/proc`.

use crate::children::after_us;
use anyhow::{Context, Result, anyhow, ensure};
use rustix::fs::{FlockOperation, StatVfsMountFlags, flock, statvfs};
use shim::link::SOCKET;
use std::fs::{self, DirBuilder, File, Permissions};
use std::io::{self, PipeWriter};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

pub static SHIM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libshim.so"));
const SHIM_NAME: &str = "libglreel.so";
const PREFIX: &str = "record-";
const OTHERS_WRITE: u32 = 0o022;

pub struct Folder {
    path: PathBuf,
    /// Where anyone can make folders, the parent stays. Otherwise another user could take its name, and put a library at
    /// the path that a program which outlives us still preloads.
    keeps_parent: bool,
    /// Closing it has the folder removed, even if we are killed.
    _cleaner: Option<PipeWriter>,
}

/// In order of preference. `/tmp` is last, since most sandboxes have their own.
fn places() -> impl Iterator<Item = PathBuf> {
    let variable = |name: &str| std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    [variable("XDG_RUNTIME_DIR"), cache, Some("/var/tmp".into()), Some(std::env::temp_dir())].into_iter().flatten()
}

/// Requires that the loader can preload from below `place`, and that no other user can move what is there.
fn check(place: &Path, user: u32) -> Result<()> {
    let is_special = |byte: &u8| b" :$".contains(byte);
    ensure!(!place.as_os_str().as_encoded_bytes().iter().any(is_special), "LD_PRELOAD allows no space, `:` or `$`");
    ensure!(!statvfs(place)?.f_flag.contains(StatVfsMountFlags::NOEXEC), "it is mounted noexec");
    // In a user namespace, what root owns has another number.
    let root = fs::metadata("/proc").map_or(0, |proc| proc.uid());
    for folder in place.ancestors() {
        let metadata = folder.metadata()?;
        let is_open = metadata.mode() & OTHERS_WRITE != 0 && metadata.mode() & libc::S_ISVTX == 0;
        ensure!([user, root, 0].contains(&metadata.uid()) && !is_open, "others can change {}", folder.display());
    }
    Ok(())
}

/// Removes what launchers left that were killed together with their cleaners.
fn sweep(parent: &Path) -> io::Result<()> {
    for entry in parent.read_dir()?.flatten() {
        let is_dead =
            |error: io::Error| matches!(error.kind(), io::ErrorKind::ConnectionRefused | io::ErrorKind::NotFound);
        if entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
            && UnixStream::connect(entry.path().join(SOCKET)).is_err_and(is_dead)
        {
            _ = fs::remove_dir_all(entry.path());
        }
    }
    Ok(())
}

impl Folder {
    pub fn new() -> Result<(Folder, UnixListener)> {
        let mut causes = Vec::new();
        for place in places() {
            match Folder::below(&place) {
                Ok(made) => return Ok(made),
                Err(cause) => causes.push(format!("{}: {cause:#}", place.display())),
            }
        }
        Err(anyhow!("there is no place for the shim; set XDG_RUNTIME_DIR to a folder of yours ({})", causes.join("; ")))
    }

    fn below(place: &Path) -> Result<(Folder, UnixListener)> {
        let (place, user) = (place.canonicalize()?, rustix::process::geteuid().as_raw());
        check(&place, user)?;
        let parent = place.join(format!("glreel-{user}"));
        let keeps_parent = place.metadata()?.mode() & OTHERS_WRITE != 0;
        let is_missing = |cause: &anyhow::Error| {
            cause.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::NotFound)
        };
        // A launcher that ends removes the parent if it finds it empty.
        let mut attempts = (0..10).map(|_| Folder::inside(&parent, user, keeps_parent));
        attempts.find(|made| !made.as_ref().is_err_and(is_missing)).context("it keeps vanishing")?
    }

    fn inside(parent: &Path, user: u32, keeps_parent: bool) -> Result<(Folder, UnixListener)> {
        match DirBuilder::new().mode(0o700).create(parent) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error.into()),
            _ => {}
        }
        let metadata = parent.symlink_metadata()?;
        ensure!(
            metadata.is_dir() && metadata.uid() == user && metadata.mode() & 0o077 == 0,
            "{} is not a folder of yours alone",
            parent.display()
        );
        // Until its socket listens, a new folder looks dead to another launcher's sweep.
        let lock = File::open(parent)?;
        if flock(&lock, FlockOperation::LockExclusive).is_ok() {
            sweep(parent)?;
        }
        let made =
            tempfile::Builder::new().prefix(PREFIX).permissions(Permissions::from_mode(0o700)).tempdir_in(parent);
        let mut folder = Folder { path: made?.keep(), keeps_parent, _cleaner: None };
        let socket = UnixListener::bind(folder.path.join(SOCKET))?;
        drop(lock);
        let script = if keeps_parent { r#"rm -rf "$0""# } else { r#"rm -rf "$0"; rmdir "${0%/*}""# };
        folder._cleaner = after_us(script, &folder.path).ok();
        fs::write(folder.shim(), SHIM)?;
        Ok((folder, socket))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The same from one run to the next, so it is what a sandbox is told to share.
    pub fn parent(&self) -> &Path {
        self.path.parent().expect("it was made in one")
    }

    pub fn shim(&self) -> PathBuf {
        self.path.join(SHIM_NAME)
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        _ = fs::remove_dir_all(&self.path);
        if !self.keeps_parent {
            _ = fs::remove_dir(self.parent());
        }
    }
}
