//! A gaze file.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    _ = format!("foveate:gaze={}", file.path().display()).parse::<replayer::Transforms>();
});
