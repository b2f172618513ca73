//! A trace through all that needs no driver: the reader, the printers, the optimizer and trimming.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target, fuzzer_mutate};
use optimizer::Optimizer;
use reel::Reel;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

const START: usize = 12;
const GROWTH: usize = 256;

/// Each chunk's tag, contents and place, as far as the file is whole.
fn chunks(file: &[u8]) -> Vec<(&[u8], Vec<u8>, std::ops::Range<usize>)> {
    let mut start = START;
    let next = || {
        let stored = u32::from_le_bytes(*file.get(start + 8..)?.first_chunk()?) as usize;
        let place = start..start + 20 + stored;
        let contents = zstd::bulk::decompress(file.get(start + 20..place.end)?, 1 << 20).ok()?;
        start = place.end;
        Some((&file[place.start..][..4], contents, place))
    };
    std::iter::from_fn(next).collect()
}

/// Changes one chunk's contents and seals it again, or no change would get past its checksum.
fn resealed(file: &[u8], choice: usize) -> Option<Vec<u8>> {
    let mut chunks = chunks(file);
    let (tag, mut contents, place) = chunks.swap_remove(choice.checked_rem(chunks.len())?);
    let length = contents.len();
    contents.resize(length + GROWTH, 0);
    let length = fuzzer_mutate(&mut contents, length, length + GROWTH);
    let stored = zstd::bulk::compress(&contents[..length], 1).ok()?;
    let fields = [tag, &(length as u32).to_le_bytes(), &(stored.len() as u32).to_le_bytes()].concat();
    let check = xxh3_64_with_seed(&stored, xxh3_64(&fields)).to_le_bytes();
    Some([&file[..place.start], &fields, &check, &stored, &file[place.end..]].concat())
}

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    match resealed(&data[..size], seed as usize / 16).filter(|file| seed % 16 != 0 && file.len() <= max_size) {
        Some(file) => {
            data[..file.len()].copy_from_slice(&file);
            file.len()
        }
        None => fuzzer_mutate(data, size, max_size),
    }
});

fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    let Ok(reel) = Reel::open(file.path()) else { return };
    let (index, play) = (&reel.index, reel.index.frames_of_play());
    _ = (index.play(), index.stutters(&play), index.typical(&play, 3));
    let Ok(range) = reel.select(None) else { return };
    reel.frames(range).flatten().for_each(|calls| calls.iter().for_each(|call| _ = call.to_string()));
    optimizer::print(&reel, range, None).for_each(drop);
    let (pipeline, (facts, spared, suspects)) = ("coalesce,merge".parse().unwrap(), Default::default());
    Optimizer::new(&reel, range, &pipeline, facts, spared, suspects).into_iter().flatten().for_each(drop);
    let end = reel::FrameRange { first: range.middle(), ..range };
    _ = (trim::setup(&reel, end, &Default::default(), drop), trim::rewind(&reel, end, drop));
});
