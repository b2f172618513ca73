//! The command that runs a program with the shim in it.

use crate::Options;
use crate::folder::Folder;
use anyhow::{Context, Result};
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::Command;

/// Puts `first` in front of what the variable lists already.
fn prepend(command: &mut Command, variable: &str, first: impl AsRef<OsStr>) {
    let others = std::env::var_os(variable).filter(|others| !others.is_empty());
    let all = Vec::from_iter([Some(first.as_ref()), others.as_deref()].into_iter().flatten());
    command.env(variable, all.join(OsStr::new(":")));
}

fn joined(parts: &[&dyn AsRef<OsStr>]) -> OsString {
    parts.iter().map(|part| part.as_ref()).collect()
}

/// Where `flatpak run` takes its options, if that is the command.
fn after_flatpak_run(program: &OsStr, args: &[OsString]) -> Option<usize> {
    let verb = args.iter().position(|arg| !arg.as_encoded_bytes().starts_with(b"-"))?;
    (Path::new(program).file_name()? == "flatpak" && args[verb] == "run").then_some(verb + 1)
}

/// Also returns the options that it has added to the user's.
pub fn command(options: &Options, folder: &Folder) -> Result<(Command, Vec<OsString>)> {
    let (program, args) = options.command.split_first().context("no program was given")?;
    // Flatpak drops LD_PRELOAD, and shares no folder unless it is told to.
    let for_flatpak =
        vec![joined(&[&"--filesystem=", &folder.path(), &":ro"]), joined(&[&"--env=LD_PRELOAD=", &folder.shim()])];
    let (at, added) = after_flatpak_run(program, args).map_or((0, Vec::new()), |at| (at, for_flatpak));
    let mut command = Command::new(program);
    command.args(&args[..at]).args(&added).args(&args[at..]).envs(options.environment.clone());
    prepend(&mut command, "LD_PRELOAD", folder.shim());
    // Steam's container shares a preloaded file by itself, but not the socket beside it.
    prepend(&mut command, "PRESSURE_VESSEL_FILESYSTEMS_RO", folder.path());
    // The shim's own default for this is overruled by a program that has defaults too.
    prepend(&mut command, "ASAN_OPTIONS", "verify_asan_link_order=0");
    Ok((command, added))
}
