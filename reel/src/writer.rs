//! Writes a file front to back, so that whatever has been written can be read.

use crate::blobs::{BlobPlace, Stored};
use crate::calls::{Arg, Calls};
use crate::chunk::{END_MARK, FORMAT_VERSION, Kind, Packer, SIGNATURE, START};
use crate::encoding::Encoder;
use crate::index::{Header, Index, Tally};
use crate::limits::MAX_BLOB_BYTES;
use crate::thumbnail::Thumbnail;
use anyhow::{Result, ensure};
use glapi::{Func, f};
use std::io::Write;

const CALL_CHUNK_BYTES: usize = 4 << 20;
const BLOB_CHUNK_BYTES: usize = 1 << 20;
const CHUNK_FRAMES: u64 = 256;

/// The file, and the blob chunk that is being filled.
struct Output<W> {
    out: W,
    offset: u64,
    packer: Packer,
    blobs: Vec<u8>,
    blob_chunks: Vec<u64>,
}

impl<W: Write> Output<W> {
    /// Returns the chunk's offset.
    fn chunk(&mut self, kind: Kind, raw: &[u8]) -> Result<u64> {
        let start = self.offset;
        self.offset += self.packer.write(&mut self.out, kind, raw)?;
        Ok(start)
    }

    fn flush_blobs(&mut self) -> Result<()> {
        if !self.blobs.is_empty() {
            let mut blobs = std::mem::take(&mut self.blobs);
            let offset = self.chunk(Kind::Blobs, &blobs)?;
            self.blob_chunks.push(offset);
            blobs.clear();
            blobs.shrink_to(BLOB_CHUNK_BYTES);
            self.blobs = blobs;
        }
        Ok(())
    }

    fn blob(&mut self, data: &[u8]) -> Result<BlobPlace> {
        ensure!(data.len() <= MAX_BLOB_BYTES, "an argument of {} bytes is over the limit of 1 GiB", data.len());
        if self.blobs.len() + data.len() > BLOB_CHUNK_BYTES {
            self.flush_blobs()?;
        }
        let (chunk, offset) = (self.blob_chunks.len() as u32, self.blobs.len() as u32);
        self.blobs.extend_from_slice(data);
        Ok(BlobPlace { chunk, offset, length: data.len() as u32 })
    }
}

pub struct Writer<W> {
    output: Output<W>,
    encoder: Encoder,
    stored: Stored,
    tally: Tally,
    /// The frames that end in chunks already written.
    written_frames: u64,
}

impl<W: Write> Writer<W> {
    pub fn new(mut out: W, header: &Header) -> Result<Writer<W>> {
        out.write_all(&[&SIGNATURE[..], &FORMAT_VERSION.to_le_bytes()].concat())?;
        let mut output =
            Output { out, offset: START, packer: Packer::new()?, blobs: Vec::new(), blob_chunks: Vec::new() };
        let header = Header { glreel: env!("CARGO_PKG_VERSION").to_owned(), ..header.clone() };
        output.chunk(Kind::Header, &serde_json::to_vec(&header)?)?;
        let stored = Stored::default();
        Ok(Writer { output, encoder: Encoder::default(), stored, tally: Tally::default(), written_frames: 0 })
    }

    pub fn frames(&self) -> u64 {
        self.tally.index.frames()
    }

    /// The frames that a reader would find if the file ended now.
    pub fn written_frames(&self) -> u64 {
        self.written_frames
    }

    /// Appends a call with an argument for each slot of `func`.
    pub fn call(&mut self, func: Func, args: &[Arg]) -> Result<()> {
        ensure!(args.len() == func.slots.len(), "{func:?} takes {} values", func.slots.len());
        self.encoder.call(func, args, |data| self.stored.place(data, || self.output.blob(data)))?;
        self.tally.call(func, args);
        // Chunks start at one frame and double, so that a cut loses little of even a short file.
        let due = func == f::reelSwap && self.frames() - self.written_frames >= self.written_frames.min(CHUNK_FRAMES);
        if due || self.encoder.bytes.len() >= CALL_CHUNK_BYTES { self.flush() } else { Ok(()) }
    }

    pub fn calls(&mut self, calls: &Calls) -> Result<()> {
        calls.iter().try_for_each(|call| call.with_args(|args| self.call(call.func, args)))
    }

    /// Its frame may have been written already, or be yet to come.
    pub fn thumbnail(&mut self, thumbnail: &Thumbnail) -> Result<()> {
        let offset = self.output.chunk(Kind::Thumbnail, &thumbnail.to_bytes())?;
        self.tally.index.thumbnails.insert(thumbnail.frame, offset);
        Ok(())
    }

    /// Writes out everything so far.
    pub fn flush(&mut self) -> Result<()> {
        if !self.encoder.bytes.is_empty() {
            self.output.flush_blobs()?;
            let offset = self.output.chunk(Kind::Calls, &std::mem::take(&mut self.encoder).bytes)?;
            self.tally.index.call_chunks.push((offset, self.written_frames));
            self.written_frames = self.frames();
        }
        Ok(self.output.out.flush()?)
    }

    /// Writes the index, which marks the file as complete.
    pub fn finish(mut self, ending: Option<String>) -> Result<Index> {
        self.flush()?;
        let index = Index { blob_chunks: std::mem::take(&mut self.output.blob_chunks), ending, ..self.tally.finish() };
        let offset = self.output.chunk(Kind::Index, &serde_json::to_vec(&index)?)?;
        self.output.out.write_all(&[offset.to_le_bytes(), *END_MARK].concat())?;
        self.output.out.flush()?;
        Ok(index)
    }
}
