//! A folder of numbered frames. Other tools take such a folder whole, so it gets no list of files as other folders do.
//! Each PNG says in a text chunk that it is a snapshot, with a hash that shows whether it has been edited since.

use crate::Outputs;
use crate::target::Target;
use anyhow::{Context, Result, ensure};
use std::collections::BTreeSet;
use std::fs;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_64;

/// PNG's signature and its IHDR chunk, which has to come first.
const PNG_START: usize = 33;

pub struct Snapshots {
    path: PathBuf,
    outputs: Outputs,
    /// The frames that had a file at the start, and that have not been written since.
    earlier: BTreeSet<u64>,
}

fn file_name(frame: u64) -> String {
    format!("{frame:06}.png")
}

/// The tEXt chunk for a PNG that has these chunks after it. Its length is always the same.
fn stamp(rest: &[u8]) -> Vec<u8> {
    let body = format!("tEXtComment\0glreel snapshot {:016x}", xxh3_64(rest)).into_bytes();
    [&(body.len() as u32 - 4).to_be_bytes()[..], &body, &crc32fast::hash(&body).to_be_bytes()].concat()
}

fn is_stamped(png: &[u8]) -> bool {
    let parts = png.get(PNG_START..).and_then(|chunks| chunks.split_at_checked(stamp(&[]).len()));
    parts.is_some_and(|(first, rest)| first == stamp(rest))
}

impl Snapshots {
    pub(crate) fn open(path: &Path, frames: RangeInclusive<u64>, outputs: Outputs) -> Result<Snapshots> {
        let entries = fs::read_dir(path).with_context(|| format!("cannot read the folder {}", path.display()))?;
        let frame_of = |name: &str| name.strip_suffix(".png")?.parse().ok().filter(|&frame| file_name(frame) == name);
        let earlier = entries.flatten().filter_map(|entry| frame_of(entry.file_name().to_str()?)).collect();
        let snapshots = Snapshots { path: path.to_owned(), outputs, earlier };
        for &frame in snapshots.earlier.range(frames) {
            snapshots.target(frame)?;
        }
        Ok(snapshots)
    }

    /// Fails unless the frame's name is free, or has a snapshot.
    fn target(&self, frame: u64) -> Result<Target> {
        let target = Target::of(&self.path.join(file_name(frame)))?;
        self.outputs.check(&target)?;
        ensure!(
            target.is_vacant() || fs::read(&target.real).is_ok_and(|png| is_stamped(&png)),
            "cannot write {target}: it exists, and is not as this command left it; remove it, or choose another folder"
        );
        Ok(target)
    }

    pub fn write(&mut self, frame: u64, png: &[u8]) -> Result<()> {
        let (start, rest) = png.split_at_checked(PNG_START).context("a snapshot is not a PNG")?;
        self.earlier.remove(&frame);
        self.target(frame)?.write(&[start, &stamp(rest), rest].concat())
    }

    /// Removes the snapshots of earlier runs.
    pub fn finish(self) -> Result<()> {
        for target in self.earlier.iter().filter_map(|&frame| self.target(frame).ok()) {
            if !target.is_vacant() {
                fs::remove_file(&target.given).with_context(|| format!("cannot remove {target}"))?;
            }
        }
        Ok(())
    }
}
