//! Opens a file, whole or cut, and streams its frames.

use crate::blobs::{BlobCache, BlobPlace};
use crate::calls::Calls;
use crate::chunk::{self, END_MARK, FORMAT_VERSION, Kind, SIGNATURE, START};
use crate::encoding::Decoder;
use crate::index::{Header, Index, Tally};
use crate::limits::{MAX_SIDE, frame_fits};
use crate::range::FrameRange;
use crate::thumbnail::Thumbnail;
use anyhow::{Context, Result, anyhow, bail, ensure};
use bytes::Bytes;
use glapi::f;
use rustc_hash::FxHashSet;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub struct Reel {
    pub path: PathBuf,
    pub version: u32,
    pub bytes: u64,
    pub header: Header,
    pub index: Index,
    /// Why the file stops early, if it does.
    pub flaw: Option<String>,
    file: File,
}

fn stored_index(file: &File, length: u64) -> Option<Index> {
    let mut end = [0; 16];
    file.read_exact_at(&mut end, length.checked_sub(16)?).ok()?;
    let offset = u64::from_le_bytes(end.strip_suffix(END_MARK)?.try_into().ok()?);
    let index: Index = serde_json::from_slice(&chunk::contents(file, offset, Kind::Index).ok()?).ok()?;
    let lengths = [index.draws.len(), index.data_bytes.len(), index.nanoseconds.len()];
    (lengths == [index.calls.len(); 3]).then_some(index)
}

/// Feeds `tally` every chunk from `offset` until the file ends or one is damaged.
fn scan(file: &File, mut offset: u64, tally: &mut Tally) -> Result<()> {
    let mut blobs = BlobCache::default();
    while let Some(chunk) = chunk::read(file, offset)? {
        match chunk.kind {
            Kind::Blobs => tally.index.blob_chunks.push(offset),
            Kind::Calls => {
                let (mut decoder, mut calls) = (Decoder::new(chunk.decompress()?), Calls::default());
                while !decoder.is_finished() {
                    decoder.call(&mut calls, |place| blobs.get(file, &tally.index.blob_chunks, place))?;
                }
                tally.index.call_chunks.push((offset, tally.index.frames()));
                calls.iter().for_each(|call| call.with_args(|args| tally.call(call.func, args)));
            }
            Kind::Thumbnail => {
                tally.index.thumbnails.insert(Thumbnail::from_bytes(&chunk.decompress()?)?.frame, offset);
            }
            Kind::Header | Kind::Index => break,
        }
        offset = chunk.end;
    }
    Ok(())
}

impl Reel {
    pub fn open(path: &Path) -> Result<Reel> {
        let name = path.display();
        // Asked first, since opening a pipe would wait for its writer.
        let metadata = path.metadata().with_context(|| format!("cannot open {name}"))?;
        ensure!(metadata.is_file(), "{name} is not a file, so not a trace");
        let file = File::open(path).with_context(|| format!("cannot open {name}"))?;
        let mut start = [0; START as usize];
        let length = file.read_at(&mut start, 0).with_context(|| format!("cannot read {name}"))?;
        match &start[..length.min(SIGNATURE.len())] {
            [] => bail!("{name} is empty, so not a trace; `glreel record` makes one"),
            [b'a', b't', ..] => bail!("{name} is not a glreel trace; if apitrace wrote it, use `glreel import`"),
            signature => {
                ensure!(SIGNATURE.starts_with(signature), "{name} is not a glreel trace; `glreel record` makes one")
            }
        }
        let version = u32::from_le_bytes([start[8], start[9], start[10], start[11]]);
        ensure!(
            version <= FORMAT_VERSION,
            "{name} has format version {version}, and this glreel reads up to {FORMAT_VERSION}; update glreel"
        );
        let head = (chunk::read(&file, START).with_context(|| format!("{name} is damaged"))?)
            .with_context(|| format!("{name} ends inside its header, before any frame"))?;
        let header =
            serde_json::from_slice(&head.decompress()?).with_context(|| format!("{name} has a damaged header"))?;

        let (index, flaw) = match stored_index(&file, metadata.len()) {
            Some(index) => (index, None),
            None => {
                let mut tally = Tally::default();
                let scanned = scan(&file, head.end, &mut tally);
                let frame = tally.index.frames();
                let flaw = match scanned {
                    Ok(()) => format!("{name} ends inside frame {frame} (was the recording killed?)"),
                    Err(cause) => format!("{name} is damaged in frame {frame}: {cause:#}"),
                };
                (tally.finish(), Some(flaw))
            }
        };
        Ok(Reel { path: path.to_owned(), version, bytes: metadata.len(), header, index, flaw, file })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn is_complete(&self) -> bool {
        self.flaw.is_none()
    }

    /// The small picture of a frame, if the recording kept one.
    pub fn thumbnail(&self, frame: u64) -> Result<Option<Thumbnail>> {
        let read = |&offset: &u64| Thumbnail::from_bytes(&chunk::contents(&self.file, offset, Kind::Thumbnail)?);
        let thumbnail = self.index.thumbnails.get(&frame).map(read).transpose();
        thumbnail.with_context(|| format!("the thumbnail of frame {frame} in {} is damaged", self.path.display()))
    }

    /// The frames that the user asked for, or all of them.
    pub fn select(&self, wanted: Option<FrameRange>) -> Result<FrameRange> {
        let cause =
            self.flaw.clone().unwrap_or_else(|| format!("{} has {} frames", self.path.display(), self.index.frames()));
        let last = self.index.frames().checked_sub(1).with_context(|| format!("{cause}: there is nothing to use"))?;
        let range = wanted.unwrap_or(FrameRange { first: 0, last });
        let first = if range.first <= last { range.first } else { last.saturating_sub(range.last - range.first) };
        ensure!(
            range.last <= last,
            "{cause}, so frames {range} are out of range: it has 0-{last}; try --frames {first}-{last}"
        );
        self.check_limits(range.last).map(|()| range)
    }

    /// Refuses at once what the index tells of. Reading checks again, since an index can be wrong.
    fn check_limits(&self, last: u64) -> Result<()> {
        let (Index { calls, data_bytes, surfaces, .. }, name) = (&self.index, self.path.display());
        if let Some(spec) = surfaces.iter().find(|spec| spec.width.max(spec.height) > MAX_SIDE) {
            bail!("{name} has a {spec}, which is over the limit of {MAX_SIDE} pixels a side");
        }
        (0..=last).zip(calls.iter().zip(data_bytes)).try_for_each(|(frame, (&calls, &data_bytes))| {
            // The index counts a blob each time that it is used.
            let fits = frame_fits(calls.into(), data_bytes).or_else(|_| {
                frame_fits(calls.into(), 0).and_then(|()| frame_fits(0, self.distinct_blob_bytes(frame)?))
            });
            fits.with_context(|| format!("frame {frame} of {name} cannot be used"))
        })
    }

    /// Reads no blob.
    fn distinct_blob_bytes(&self, frame: u64) -> Result<u64> {
        let mut places = FxHashSet::default();
        self.frames_from(frame).read(|_, place| {
            places.insert(place);
            Ok(Bytes::new())
        })?;
        Ok(places.iter().map(|place| u64::from(place.length)).sum())
    }

    /// The frames from `first` on and then, in a complete file, any calls after the last one.
    pub fn frames_from(&self, first: u64) -> Frames<'_> {
        // A frame starts in the last chunk that has fewer frames ending before it than come before the frame.
        let chunk = self.index.call_chunks.partition_point(|&(_, before)| before < first).saturating_sub(1);
        let next = self.index.call_chunks.get(chunk).map_or(0, |&(_, before)| before);
        Frames {
            reel: self,
            decoder: Decoder::default(),
            blobs: BlobCache::default(),
            chunk,
            next,
            first,
            failed: false,
        }
    }

    pub fn frames(&self, range: FrameRange) -> impl Iterator<Item = Result<Calls>> {
        self.frames_from(range.first).take(range.count() as usize)
    }
}

pub struct Frames<'a> {
    reel: &'a Reel,
    decoder: Decoder,
    blobs: BlobCache,
    chunk: usize,
    next: u64,
    first: u64,
    failed: bool,
}

impl Frames<'_> {
    fn read(&mut self, mut load: impl FnMut(&mut BlobCache, BlobPlace) -> Result<Bytes>) -> Result<Option<Calls>> {
        let Reel { file, index, .. } = self.reel;
        let (mut calls, loaded_before) = (Calls::default(), self.blobs.loaded);
        loop {
            while self.decoder.is_finished() {
                let Some(&(offset, _)) = index.call_chunks.get(self.chunk) else {
                    ensure!(self.next >= index.frames(), "the index counts more frames than there are");
                    return Ok((self.reel.is_complete() && !calls.is_empty()).then_some(calls));
                };
                self.decoder = Decoder::new(chunk::contents(file, offset, Kind::Calls)?);
                self.chunk += 1;
            }
            let skipping = self.next < self.first;
            let load = |place| if skipping { Ok(Bytes::new()) } else { load(&mut self.blobs, place) };
            if self.decoder.call(&mut calls, load)? == f::reelSwap {
                self.next += 1;
                if !skipping {
                    return Ok(Some(calls));
                }
                calls = Calls::default();
            }
            frame_fits(calls.len() as u64, self.blobs.loaded - loaded_before)?;
        }
    }
}

impl Iterator for Frames<'_> {
    type Item = Result<Calls>;

    fn next(&mut self) -> Option<Result<Calls>> {
        if self.failed {
            return None;
        }
        let Reel { file, index, .. } = self.reel;
        let result = self.read(|blobs, place| blobs.get(file, &index.blob_chunks, place)).map_err(|cause| {
            self.failed = true;
            let whole =
                self.next.checked_sub(1).map(|last| format!("; the frames before it are usable: --frames 0-{last}"));
            anyhow!(
                "{} is damaged in frame {}: {cause:#}{}",
                self.reel.path.display(),
                self.next,
                whole.unwrap_or_default()
            )
        });
        result.transpose()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::encoding::Encoder;
    use crate::{Value, Writer};

    /// A frame that uploads 1 GiB from each of these chunks, which are missing: they must not be read.
    fn select_uploads_from(chunks: impl Iterator<Item = u32>) -> Result<FrameRange> {
        let (mut encoder, mut file) = (Encoder::default(), tempfile::NamedTempFile::new()?);
        let upload = [Value::Word(0), Value::Word(0), Value::Data(&[0; 100][..]), Value::Word(0)];
        for chunk in chunks {
            encoder.call(f::glBufferData, &upload, |_| Ok(BlobPlace { chunk, offset: 0, length: 1 << 30 }))?;
        }
        encoder.call(f::reelSwap, &[Value::Word(0); 2], |_| unreachable!())?;
        Writer::new(&mut file, &Header::default())?.finish(None)?;
        let mut reel = Reel::open(file.path())?;
        chunk::Packer::new()?.write(&mut file, Kind::Calls, &encoder.bytes)?;
        reel.index =
            Index { calls: vec![20], data_bytes: vec![20 << 30], call_chunks: vec![(reel.bytes, 0)], ..reel.index };
        reel.select(None)
    }

    #[test]
    fn a_blob_that_a_frame_repeats_counts_once_toward_its_limit() {
        select_uploads_from([0; 20].into_iter()).unwrap();
        assert!(format!("{:#}", select_uploads_from(0..20).unwrap_err()).contains("limit of 16 GiB"));
    }
}
