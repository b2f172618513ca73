//! The one list of passes and schedules, and a choice from it as `-t` takes it.

use optimizer::{DEDUP, PASSES, Pipeline, REPLACE};
use reel::Reel;
use replayer::Schedules;
use replayer::schedules::{SCHEDULES, lens, parallel};
use std::path::Path;
use transform::{Chosen, Entry, PictureClass};

const SHADER_BYTES: u64 = 16 << 20;

/// In the order in which they run.
pub fn passes() -> impl Iterator<Item = Entry> {
    PASSES.iter().map(|pass| pass.entry)
}

pub fn schedules() -> impl Iterator<Item = Entry> {
    SCHEDULES.iter().flat_map(|family| family.entries).copied()
}

#[derive(Clone, Default)]
pub struct Transforms {
    pub passes: Pipeline,
    pub schedules: Schedules,
    chosen_schedules: Vec<Chosen>,
    /// Its schedules are set to lose nothing, whatever their options say.
    is_neutral: bool,
}

/// The weakest promise of the passes that `optimize` has applied to the trace.
pub(crate) fn applied_class(reel: &Reel) -> PictureClass {
    let lists = reel.header.history.iter().filter_map(|step| step.strip_prefix("optimize -t ")?.split(' ').next());
    let class = |list: &str| list.parse().map_or(PictureClass::Lossy, |list: Transforms| list.class());
    lists.map(class).max().unwrap_or(PictureClass::Exact)
}

impl Transforms {
    fn new(mut list: Vec<Chosen>) -> Result<Transforms, String> {
        let made = Schedules::new(SCHEDULES, &list)?;
        let passes = Pipeline::new(&list, made.marking());
        list.retain(|chosen| schedules().any(|entry| chosen.is(&entry)));
        Ok(Transforms { passes, schedules: made, chosen_schedules: list, is_neutral: false })
    }

    pub fn dedup() -> Transforms {
        Transforms { passes: Pipeline::new(&[DEDUP.into()], None), ..Transforms::default() }
    }

    fn list(&self) -> impl Iterator<Item = &Chosen> {
        self.passes.list().iter().chain(&self.chosen_schedules)
    }

    pub fn schedule_names(&self) -> impl Iterator<Item = &'static str> {
        self.chosen_schedules.iter().map(|chosen| chosen.entry.name)
    }

    /// The files that it reads, which no output may replace.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.list().flat_map(Chosen::files)
    }

    pub fn is_empty(&self) -> bool {
        self.list().next().is_none()
    }

    pub(crate) fn is_dedup(&self) -> bool {
        self.list().map(|chosen| chosen.entry.name).eq([DEDUP.name])
    }

    /// The weakest promise among them.
    pub fn class(&self) -> PictureClass {
        if self.is_neutral {
            return PictureClass::Near;
        }
        self.list().map(Chosen::class).max().unwrap_or(PictureClass::Exact)
    }

    /// Those that promise anything.
    pub(crate) fn without_lossy(&self) -> Transforms {
        // A lossy transform leaves behind the passes that it brought along, so that those are checked too.
        let all = if self.list().any(|chosen| chosen.entry.class == PictureClass::Lossy) {
            Vec::from_iter(self.list())
        } else {
            self.passes.named().chain(&self.chosen_schedules).collect()
        };
        let list = all.into_iter().filter_map(Chosen::lossless).collect();
        Transforms::new(list).expect("a part of a list that makes sense makes sense")
    }

    /// For a list with a lens: the same calls and targets, at full resolution and from the recorded place. These have to
    /// keep the picture.
    pub(crate) fn neutral(&self) -> Option<Transforms> {
        let schedules = self.schedules.neutral()?;
        Some(Transforms { passes: self.passes.lossless(), schedules, is_neutral: true, ..self.clone() })
    }

    /// Several views are meant to differ from the recorded picture. So where a list loses more than that, it is compared
    /// with these: its views alone.
    pub fn reference(&self) -> Option<Transforms> {
        self.list().find(|chosen| !chosen.is(&lens::VIEWS) && chosen.class() == PictureClass::Lossy)?;
        Transforms::new(vec![self.list().find(|chosen| chosen.is(&lens::VIEWS))?.clone()]).ok()
    }

    /// Projects the time of more workers than there are cores, unless the list says otherwise.
    pub fn for_benchmark(&self) -> Transforms {
        Transforms { schedules: self.schedules.for_benchmark(), ..self.clone() }
    }

    /// Equal for lists that differ only in their number of workers and in how those are timed.
    pub fn sweep(&self) -> String {
        transform::spell(&Vec::from_iter(self.list().map(parallel::without_worker_count)))
    }
}

/// A trace's history can name any file, so nothing is read that may not end.
fn read_shader(path: &Path) -> Result<String, String> {
    let fail = |cause: std::io::Error| format!("cannot read {}: {cause}", path.display());
    match path.metadata().map_err(fail)? {
        file if file.is_file() && file.len() <= SHADER_BYTES => std::fs::read_to_string(path).map_err(fail),
        _ => Err(format!("{} is not a file with a shader's source", path.display())),
    }
}

impl std::str::FromStr for Transforms {
    type Err = String;

    fn from_str(text: &str) -> Result<Transforms, String> {
        let mut list = transform::parse(text, &Vec::from_iter(passes().chain(schedules())))?;
        for chosen in list.iter_mut().filter(|chosen| chosen.is(&REPLACE)) {
            if chosen.files().next().is_none() {
                return Err("replace needs a shader's file, as in replace:program=3:fragment=blur.glsl".to_owned());
            }
            chosen.load(read_shader)?;
        }
        Transforms::new(list)
    }
}

impl std::fmt::Display for Transforms {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&transform::spell(self.list()))
    }
}
