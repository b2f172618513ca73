//! A gaze file.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    for unit in ["auto", "pixels"] {
        _ = format!("foveate:gaze={}:gaze-unit={unit}", file.path().display()).parse::<profiler::Transforms>();
    }
});
