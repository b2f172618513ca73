use glapi::{Func, f};
use glreel_reel::{Calls, FrameRange, Header, Memory, Reel, Value, Writer};
use std::path::Path;
use tempfile::NamedTempFile;

/// Frames of calls to any function with any values, in which blobs repeat.
fn random_frames(seed: u64, count: usize) -> Vec<Calls> {
    let mut random = fastrand::Rng::with_seed(seed);
    let blobs: Vec<Vec<u8>> = (0..12).map(|size| (0..size * size * 3).map(|_| random.u8(..)).collect()).collect();
    let funcs: Vec<_> = Func::all().filter(|&func| func != f::reelSwap).collect();
    let mut frame = |number: u64| {
        let mut calls = Calls::default();
        for _ in 0..random.usize(0..12) {
            let func = funcs[random.usize(..funcs.len())];
            let mut value =
                |param: &glapi::Param| match (param.pointer, random.u8(..4), random.u64(..) >> random.u32(..64)) {
                    (None, _, word) => Value::Word(param.ty.word(word)),
                    (_, 0, word) => Value::Word(word),
                    (_, 1, word) => Value::Address(word),
                    _ => Value::Data(blobs[random.usize(..blobs.len())].clone().into()),
                };
            calls.push(func, func.slots.iter().map(&mut value).collect::<Vec<_>>());
        }
        calls.push_words(f::reelSwap, &[1, number * 1000]);
        calls
    };
    (0..count as u64).map(&mut frame).collect()
}

fn written(frames: &[Calls]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes, &Header { command: vec!["game".into()], ..Header::default() }).unwrap();
    frames.iter().for_each(|frame| writer.calls(frame).unwrap());
    writer.finish(None).unwrap();
    bytes
}

fn open(bytes: &[u8]) -> anyhow::Result<Reel> {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(file.path(), bytes).unwrap();
    Reel::open(file.path())
}

fn is_prefix(read: &[Calls], frames: &[Calls]) -> bool {
    read.len() <= frames.len() && read.iter().zip(frames).all(|(read, frame)| read.iter().eq(frame.iter()))
}

#[test]
fn every_frame_comes_back_as_written_from_any_start() {
    for seed in 0..20 {
        let frames = random_frames(seed, 40);
        let reel = open(&written(&frames)).unwrap();
        assert!(reel.is_complete());
        assert_eq!(reel.header.program(), "game");
        for first in 0..=frames.len() {
            let read: Vec<_> = reel.frames_from(first as u64).map(Result::unwrap).collect();
            assert!(
                read.len() == frames.len() - first && is_prefix(&read, &frames[first..]),
                "seed {seed}, from {first}"
            );
        }
    }
}

#[test]
fn a_file_cut_anywhere_keeps_its_whole_frames() {
    let frames = random_frames(1, 20);
    let (bytes, mut found) = (written(&frames), 0);
    let header_end = (0..bytes.len()).find(|&length| open(&bytes[..length]).is_ok()).unwrap();
    assert!(header_end < 150);
    for length in (header_end..bytes.len()).step_by(3) {
        let reel = open(&bytes[..length]).unwrap();
        let read: Vec<_> = reel.frames_from(0).map(Result::unwrap).collect();
        assert!(!reel.is_complete() && read.len() as u64 == reel.index.frames() && is_prefix(&read, &frames));
        assert!(read.len() >= found, "a longer cut has fewer frames");
        found = read.len();
    }
    assert_eq!(found, frames.len());
}

#[test]
fn a_changed_byte_never_gives_a_changed_call() {
    let frames = random_frames(2, 10);
    let bytes = written(&frames);
    for at in (12..bytes.len()).step_by(5) {
        let mut damaged = bytes.clone();
        damaged[at] ^= 0x10;
        let Ok(reel) = open(&damaged) else { continue };
        let read: Vec<_> = reel.frames_from(0).collect();
        let is_noticed = !reel.is_complete() || read.iter().any(Result::is_err);
        assert!(
            is_noticed && is_prefix(&read.into_iter().map_while(Result::ok).collect::<Vec<_>>(), &frames),
            "byte {at}"
        );
    }
}

#[test]
fn equal_blobs_are_stored_once_across_chunks() {
    let mut random = fastrand::Rng::with_seed(3);
    let mut frames = Vec::new();
    let shared: Vec<u8> = (0..200_000).map(|_| random.u8(..)).collect();
    for _ in 0..10 {
        // More than a chunk of other data comes between the uses, too far for the compressor to see.
        let other: Vec<u8> = (0..1_100_000).map(|_| random.u8(..)).collect();
        let mut calls = Calls::default();
        for data in [shared.clone(), other] {
            calls.push(f::reelClientMemory, [Value::Word(4096), Value::Data(data.into())]);
        }
        calls.push_words(f::reelSwap, &[1u64, 0]);
        frames.push(calls);
    }
    assert!(written(&frames).len() < 10 * 1_100_000 + 220_000);
}

#[test]
fn what_is_past_a_limit_is_refused_before_it_is_read() {
    let mut bytes = written(&random_frames(4, 2));
    let offset = open(&bytes).unwrap().index.call_chunks[1].0 as usize;
    bytes[offset + 4..][..4].copy_from_slice(&(9u32 << 20).to_le_bytes());
    let error = open(&bytes).unwrap().frames_from(0).nth(1).unwrap().err().unwrap().to_string();
    assert!(error.contains(&format!("byte {offset} is over the limit of 8 MiB")) && error.contains("0-0"), "{error}");

    let mut reel = open(&written(&random_frames(4, 2))).unwrap();
    reel.index.surfaces.clear();
    reel.index.calls[1] = 50_000_001;
    assert!(format!("{:#}", reel.select(None).unwrap_err()).contains("50000000 calls"));
    assert!(reel.select(Some(FrameRange { first: 0, last: 0 })).is_ok());
}

#[test]
fn a_newer_format_is_refused_by_name() {
    let mut bytes = written(&random_frames(4, 1));
    bytes[8] = 3;
    assert!(open(&bytes).err().unwrap().to_string().contains("format version 3"));
}

#[test]
fn the_sample_of_format_1_still_opens_whole() {
    let reel = Reel::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../traces/samples/format-1.reel")).unwrap();
    assert!(reel.is_complete());
    let frames: Vec<_> = reel.frames(FrameRange { first: 0, last: 3 }).map(Result::unwrap).collect();
    let calls: Vec<_> =
        frames.iter().map(|frame| frame.iter().filter(|call| !call.func.is_event()).count() as u32).collect();
    assert_eq!((reel.version, &calls), (1, &reel.index.calls));
    assert!(frames[3].iter().any(|call| call.to_string() == "glClear(GL_DEPTH_BUFFER_BIT | GL_COLOR_BUFFER_BIT)"));
}

#[test]
fn the_sample_of_format_2_still_opens_whole() {
    let reel = Reel::open(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../traces/samples/format-2.reel")).unwrap();
    assert!(reel.is_complete() && reel.version == 2 && reel.header.checksums);
    assert_eq!(reel.header.settings["mesa_glthread"], "false");
    assert_eq!(reel.frames(FrameRange { first: 0, last: 3 }).map(Result::unwrap).count(), 4);
    let thumbnail = reel.thumbnail(2).unwrap().unwrap();
    assert_eq!((thumbnail.frame, thumbnail.full_size, thumbnail.size), (2, [64, 64], [16, 16]));
    assert!(thumbnail.rgb.iter().any(|&channel| channel != thumbnail.rgb[0]));
}

#[test]
fn memory_agrees_with_a_plain_array() {
    let mut random = fastrand::Rng::with_seed(5);
    let (mut memory, mut plain) = (Memory::default(), [None; 200]);
    for step in 0..3000 {
        let (start, length) = (random.usize(..170), random.usize(1..30));
        let expected: Option<Vec<u8>> = plain[start..start + length].iter().copied().collect();
        assert_eq!(memory.read(start as u64..(start + length) as u64).map(Vec::from), expected);
        if step % 100 == 0 {
            (memory, plain) = (Memory::default(), [None; 200]);
        } else if step % 3 == 0 {
            let bytes: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
            plain[start..].iter_mut().zip(&bytes).for_each(|(to, &byte)| *to = Some(byte));
            memory.write(start as u64, bytes.into());
        }
    }
}

#[test]
fn the_suggested_frames_are_neither_menus_nor_loading() {
    // Each stretch: its frames, their calls, and whether every fifth brings a level's worth of data.
    let mut index = glreel_reel::Index::default();
    for (frames, calls, loads) in [(200, 50, false), (70, 9000, true), (60, 3000, false), (200, 50, false)] {
        for frame in 0..frames {
            index.calls.push(calls);
            index.draws.push(calls / 10);
            index.data_bytes.push(if loads && frame % 5 == 4 { 20 << 20 } else { 1000 });
        }
    }
    assert_eq!(index.play().unwrap().to_string(), "270-329");
}
