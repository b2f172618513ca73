//! Which of the hidden extensions a program wanted.
//!
//! The shim sees it look up their functions. Most programs first search the list of extensions, which nobody can see, and
//! stop there. So the names that their files hold count too.

use object::{Object, ObjectSection, ReadCache};
use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;

/// A file that names more extensions is a driver or a loader such as GLEW, which lists all that there are.
const MOST_NAMES: usize = 250;
/// Libraries here are the system's, and too large to search for nothing.
const SYSTEM: [&str; 4] = ["/usr/lib", "/lib", "/run/host/", "/nix/"];

#[derive(Default)]
pub struct Hidden {
    /// Those that the driver has.
    pub extensions: BTreeSet<String>,
    pub looked_up: BTreeSet<String>,
    files: BTreeMap<String, File>,
}

/// The words like `GL_ARB_sync` among a file's constants.
fn names_in(file: File) -> Option<BTreeSet<String>> {
    let cache = ReadCache::new(file);
    let bytes = object::File::parse(&cache).ok()?.section_by_name(".rodata")?.data().ok()?;
    let is_of_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_';
    let words = memchr::memmem::find_iter(bytes, "GL_").filter_map(|at| bytes[at..].split(|b| !is_of_word(b)).next());
    let names = words.filter(|word| word.iter().any(u8::is_ascii_lowercase));
    Some(names.map(|name| String::from_utf8_lossy(name).into_owned()).collect())
}

impl Hidden {
    /// Opens the program's file and its own libraries, while the process is there to show where its sandbox has them.
    pub fn note_files_of(&mut self, pid: u32) {
        let process = Path::new("/proc").join(pid.to_string());
        let program = process.join("exe").read_link().unwrap_or_default();
        let maps = std::fs::read_to_string(process.join("maps")).unwrap_or_default();
        let code =
            maps.lines().filter(|line| line.contains(" r-xp ")).filter_map(|line| Some(&line[line.find('/')?..]));
        for path in
            code.filter(|path| program == Path::new(path) || !SYSTEM.iter().any(|start| path.starts_with(start)))
        {
            let file = process.join("root").join(&path[1..]);
            if !self.files.contains_key(path) && file.is_file() {
                self.files.extend(File::open(file).ok().map(|file| (path.to_owned(), file)));
            }
        }
    }

    pub fn wanted(mut self) -> Vec<String> {
        let named = self.files.into_values().filter_map(names_in).filter(|names| names.len() <= MOST_NAMES);
        self.looked_up.extend(named.flatten());
        self.extensions.intersection(&self.looked_up).cloned().collect()
    }
}
