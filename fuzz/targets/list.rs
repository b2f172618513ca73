//! What `-t` takes. A list that is accepted has to read back as it is printed.
#![no_main]

use profiler::Transforms;

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A list can name a gaze file, and only the fuzzer's own folder is to be looked at.
    let Some(Ok(list)) = (!text.contains('/')).then(|| text.parse::<Transforms>()) else { return };
    let printed = list.to_string();
    assert_eq!(printed.parse::<Transforms>().map(|again| again.to_string()), Ok(printed));
    _ = (list.class(), list.reference(), list.schedules.unpaced(), list.sweep(), list.for_benchmark());
});
