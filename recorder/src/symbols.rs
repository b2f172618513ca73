//! Names the places in a program that the shim reports: by debug information, by symbol, or else by file and offset.

use addr2line::Loader;
use object::{Object, ObjectSymbol, ReadCache};
use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

#[derive(Default)]
struct Module {
    debug: Option<Loader>,
    functions: Vec<(Range<u64>, String)>,
}

#[derive(Default)]
pub struct Symbols {
    modules: HashMap<PathBuf, Module>,
    named: HashMap<Vec<u8>, String>,
}

fn file_name(path: &Path) -> impl std::fmt::Display {
    path.file_name().unwrap_or_default().display()
}

impl Module {
    fn open(path: &Path) -> Option<Module> {
        let cache = ReadCache::new(File::open(path).ok()?);
        let file = object::File::parse(&cache).ok()?;
        // Where distributions install the debug information that they strip.
        let apart = file.build_id().ok().flatten().and_then(|id| {
            let hex = String::from_iter(id.iter().map(|byte| format!("{byte:02x}")));
            Loader::new(format!("/usr/lib/debug/.build-id/{}/{}.debug", hex.get(..2)?, hex.get(2..)?)).ok()
        });
        let functions = file.symbols().chain(file.dynamic_symbols()).filter_map(|symbol| {
            Some((symbol.address()..symbol.address().checked_add(symbol.size())?, symbol.name().ok()?.to_owned()))
        });
        Some(Module { functions: functions.collect(), debug: apart.or_else(|| Loader::new(path).ok()) })
    }

    /// More than one where functions were inlined.
    fn lines(&self, address: u64) -> Option<Vec<String>> {
        let (mut frames, mut lines) = (self.debug.as_ref()?.find_frames(address).ok()?, Vec::new());
        while let Some(frame) = frames.next().ok()? {
            let (function, place) = (frame.function?, frame.location?);
            lines.push(format!("{} ({}:{})", function.demangle().ok()?, file_name(place.file?.as_ref()), place.line?));
        }
        Some(lines).filter(|lines| !lines.is_empty())
    }

    fn name(&self, path: &Path, address: u64) -> Vec<String> {
        self.lines(address).unwrap_or_else(|| {
            vec![match self.functions.iter().find(|(range, _)| range.contains(&address)) {
                Some((_, name)) => format!("{} ({})", addr2line::demangle_auto(name.into(), None), file_name(path)),
                None => format!("{}+{address:#x}", file_name(path)),
            }]
        })
    }
}

impl Symbols {
    /// A line for each function, innermost first.
    pub fn name(&mut self, stack: &[u8]) -> &str {
        if !self.named.contains_key(stack) {
            let (mut rest, mut lines) = (stack, Vec::new());
            while let Some((address, tail)) = rest.split_first_chunk() {
                let mut parts = tail.splitn(2, |&byte| byte == 0);
                let path = Path::new(OsStr::from_bytes(parts.next().unwrap_or_default()));
                rest = parts.next().unwrap_or_default();
                let module =
                    self.modules.entry(path.to_owned()).or_insert_with(|| Module::open(path).unwrap_or_default());
                lines.extend(module.name(path, u64::from_le_bytes(*address)));
            }
            self.named.insert(stack.to_owned(), lines.join("\n"));
        }
        &self.named[stack]
    }
}
