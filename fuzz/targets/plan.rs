//! A benchmark plan.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A plan can name a gaze file, and only the fuzzer's own folder is to be looked at.
    if !bytes.windows(4).any(|word| word.eq_ignore_ascii_case(b"gaze")) {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        _ = profiler::Plan::load(file.path());
    }
});
