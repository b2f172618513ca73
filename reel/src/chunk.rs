//! The container: a signature, then checksummed zstd chunks.

use crate::limits::{MAX_BLOB_BYTES, MAX_CALL_CHUNK_BYTES, MAX_HEADER_BYTES, MAX_INDEX_BYTES, MAX_THUMBNAIL_BYTES};
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::FileExt;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};
use zstd::bulk::Compressor;
use zstd::zstd_safe::CParameter;

pub const FORMAT_VERSION: u32 = 2;
pub const SIGNATURE: &[u8; 8] = b"\x89glreel\n";
/// The signature and the version.
pub const START: u64 = 12;
pub const HEAD_BYTES: u64 = 20;
/// After the index: its offset, and this.
pub const END_MARK: &[u8; 8] = b"reel-end";

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Header,
    Calls,
    Blobs,
    Index,
    Thumbnail,
}

/// With the most that each may hold.
const TAGS: [(Kind, &[u8; 4], usize); 5] = [
    (Kind::Header, b"HEAD", MAX_HEADER_BYTES),
    (Kind::Calls, b"CALL", MAX_CALL_CHUNK_BYTES),
    (Kind::Blobs, b"BLOB", MAX_BLOB_BYTES),
    (Kind::Index, b"INDX", MAX_INDEX_BYTES),
    (Kind::Thumbnail, b"THMB", MAX_THUMBNAIL_BYTES),
];

pub struct Chunk {
    pub kind: Kind,
    /// Where the next chunk starts.
    pub end: u64,
    raw_bytes: usize,
    stored: Vec<u8>,
}

fn checksum(fields: &[u8], stored: &[u8]) -> [u8; 8] {
    xxh3_64_with_seed(stored, xxh3_64(fields)).to_le_bytes()
}

pub struct Packer(Compressor<'static>);

impl Packer {
    /// Compressing is most of what the launcher takes from a game's cores. The quickest strategy with a large table takes
    /// half the time of zstd's default, for files that are 4% larger.
    pub fn new() -> io::Result<Packer> {
        let mut zstd = Compressor::new(1)?;
        [CParameter::HashLog(16), CParameter::MinMatch(5)].into_iter().try_for_each(|each| zstd.set_parameter(each))?;
        Ok(Packer(zstd))
    }

    /// Writes one chunk, and returns its size in the file.
    pub fn write(&mut self, out: &mut impl Write, kind: Kind, raw: &[u8]) -> io::Result<u64> {
        let stored = self.0.compress(raw)?;
        let tag = TAGS[kind as usize].1;
        let fields = [*tag, (raw.len() as u32).to_le_bytes(), (stored.len() as u32).to_le_bytes()].concat();
        out.write_all(&[&fields[..], &checksum(&fields, &stored)].concat())?;
        out.write_all(&stored)?;
        Ok(HEAD_BYTES + stored.len() as u64)
    }
}

/// Reads and verifies the chunk at `offset`. `None` if the file ends first.
pub fn read(file: &File, offset: u64) -> Result<Option<Chunk>> {
    let room = file.metadata()?.len().saturating_sub(offset);
    let mut head = [0; HEAD_BYTES as usize];
    if room < HEAD_BYTES {
        return Ok(None);
    }
    file.read_exact_at(&mut head, offset)?;
    let number = |at: usize| u32::from_le_bytes([head[at], head[at + 1], head[at + 2], head[at + 3]]) as usize;
    let Some(&(kind, _, most)) = TAGS.iter().find(|(_, tag, _)| head.starts_with(*tag)) else {
        bail!("no chunk starts at byte {offset}");
    };
    if room - HEAD_BYTES < number(8) as u64 {
        return Ok(None);
    }
    let fits = number(4) <= most && number(8) <= zstd::zstd_safe::compress_bound(most);
    ensure!(fits, "the chunk at byte {offset} is over the limit of {} MiB", most >> 20);
    let mut stored = vec![0; number(8)];
    file.read_exact_at(&mut stored, offset + HEAD_BYTES)?;
    ensure!(checksum(&head[..12], &stored) == head[12..], "the chunk at byte {offset} fails its checksum");
    Ok(Some(Chunk { kind, end: offset + HEAD_BYTES + stored.len() as u64, raw_bytes: number(4), stored }))
}

/// The contents of the chunk at `offset`, which must be of this kind.
pub fn contents(file: &File, offset: u64, kind: Kind) -> Result<Vec<u8>> {
    let chunk = read(file, offset)?.with_context(|| format!("the file ends inside the chunk at byte {offset}"))?;
    ensure!(chunk.kind == kind, "the chunk at byte {offset} is not of the kind {kind:?}");
    chunk.decompress()
}

impl Chunk {
    pub fn decompress(&self) -> Result<Vec<u8>> {
        let raw = zstd::bulk::decompress(&self.stored, self.raw_bytes).context("a chunk does not decompress")?;
        ensure!(raw.len() == self.raw_bytes, "a chunk is shorter than it says");
        Ok(raw)
    }
}
