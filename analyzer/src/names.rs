//! Keeps the user's folders out of results and reports, which get sent to other people.

use std::path::Path;

use crate::results::Results;

/// What stands in place of a variable's value where that is a path.
pub(crate) const PATH: &str = "(a path)";

/// A file's name without its folders.
pub fn file(path: &Path) -> String {
    path.file_name().unwrap_or_default().display().to_string()
}

/// A list of transforms in which each option that names a file has only the file's name.
pub fn list(list: &str) -> String {
    let item = |item: &str| match item.split_once('=') {
        Some((option, value)) => format!("{option}={}", value.rsplit('/').next().unwrap_or_default()),
        None => item.to_owned(),
    };
    list.split_inclusive([',', ':']).map(item).collect()
}

/// The value of an environment variable. Not even the end of a path is kept, since that may be a folder too.
pub(crate) fn variable(name: &str, value: &str) -> String {
    let is_path = value.contains('/') || ["_DIR", "_PATH", "_FILE"].iter().any(|end| name.ends_with(end));
    if is_path { PATH } else { value }.to_owned()
}

impl Results {
    /// Version 0.1.0 stored paths as they were given, and a report made from its results must not show them.
    pub(crate) fn remove_folders(&mut self) {
        for (name, value) in &mut self.machine.environment {
            *value = variable(name, value);
        }
        for trace in &mut self.traces {
            let name = file(trace.file.as_ref());
            let path = std::mem::replace(&mut trace.file, name);
            for warning in &mut trace.warnings {
                *warning = warning.replace(&path, &trace.file);
                if let Some((crashed, cause)) = warning.split_once(" was not measured: ") {
                    *warning = format!("{} was not measured: {cause}", list(crashed));
                }
            }
            for variant in &mut trace.variants {
                variant.transforms = list(&variant.transforms);
            }
        }
    }
}
