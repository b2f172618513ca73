//! The files that a list of transforms reads, which no output may replace.

use optimizer::list::Kind;
use replayer::Transforms;
use std::path::Path;

pub fn of(transforms: &Transforms) -> Vec<&Path> {
    let mut files = Vec::new();
    for chosen in transforms.passes.list().chain(transforms.schedules()) {
        for option in chosen.entry.options {
            let value = chosen.word(option.name);
            if matches!(option.kind, Kind::File(words) if !words.contains(&value)) {
                files.push(Path::new(value));
            }
        }
    }
    files
}
