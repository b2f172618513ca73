//! A list of passes and schedules, as `-t` takes it.

use crate::schedules::{SCHEDULES, lens, limit, parallel, upload};
use optimizer::list::{self, Chosen, Entry};
use optimizer::{PASSES, Pass, PictureClass, Pipeline, Staging};

#[derive(Clone, Default)]
pub struct Transforms {
    pub passes: Pipeline,
    schedules: Vec<Chosen>,
    pub parallel: Option<parallel::Settings>,
    pub(crate) uploads: Option<upload::Settings>,
    pub(crate) lens: Option<lens::Settings>,
    pub(crate) limit: Option<limit::Settings>,
    /// Its lens is set to lose nothing, whatever its options say.
    is_neutral: bool,
}

fn class(chosen: &Chosen) -> PictureClass {
    if chosen.number("late").is_some_and(|frames: u32| frames > 0) { PictureClass::Lossy } else { chosen.entry.class }
}

impl Transforms {
    fn new(list: Vec<Chosen>) -> Result<Transforms, String> {
        let is_schedule = |chosen: &&Chosen| SCHEDULES.iter().any(|entry| entry.name == chosen.entry.name);
        let schedules = Vec::from_iter(list.iter().filter(is_schedule).cloned());
        let find = |entry: Entry| schedules.iter().find(|chosen| chosen.entry.name == entry.name);
        let parallel = schedules.iter().filter_map(parallel::Settings::of).collect::<Result<Vec<_>, _>>()?;
        let (uploads, limit) =
            (find(upload::ENTRY).map(upload::Settings::of), find(limit::ENTRY).map(limit::Settings::of));
        let (lens, lens_marks) = lens::Settings::of(&schedules)?.unzip();
        let other = parallel.first().map(|(_, split)| split.name).or(uploads.map(|_| upload::ENTRY.name));
        if let Some((name, other)) = lens_marks.and_then(|lens_marks| lens_marks.names().next()).zip(other) {
            return Err(format!(
                "{name} draws to a target of its own, which {other} knows nothing of; measure them apart"
            ));
        }
        match parallel[..] {
            [(_, first), (_, second), ..] => {
                return Err(format!("{} and {} are two ways to share one frame; keep one", first.name, second.name));
            }
            [(_, split)] if uploads.is_some() => {
                return Err(format!(
                    "under {} every worker uploads for itself, so async-upload has no core to use",
                    split.name
                ));
            }
            [(settings, _)] if limit.is_some() && settings.is_projected => {
                return Err("limit keeps to the real clock, so it does not go with timing=projected".to_owned());
            }
            _ => {}
        }
        let (parallel, split) = parallel.first().copied().unzip();
        let staging = split.map(Staging::Split).or(lens_marks.map(Staging::Lens));
        Ok(Transforms {
            passes: Pipeline::new(&list, staging),
            schedules,
            parallel,
            uploads,
            lens,
            limit,
            is_neutral: false,
        })
    }

    pub fn dedup() -> Transforms {
        Transforms { passes: Pipeline::new(&[PASSES[0].entry().into()], None), ..Transforms::default() }
    }

    fn list(&self) -> impl Iterator<Item = &Chosen> {
        self.passes.list().chain(&self.schedules)
    }

    pub fn schedules(&self) -> &[Chosen] {
        &self.schedules
    }

    pub fn is_empty(&self) -> bool {
        self.list().next().is_none()
    }

    /// The weakest promise among them.
    pub fn class(&self) -> PictureClass {
        if self.is_neutral {
            return PictureClass::Near;
        }
        self.list().map(class).max().unwrap_or(PictureClass::Exact)
    }

    /// Those that promise anything.
    pub(crate) fn without_lossy(&self) -> Transforms {
        // A lossy transform leaves behind the passes that it brought along, so that those are checked too.
        let all = if self.list().any(|chosen| chosen.entry.class == PictureClass::Lossy) {
            Vec::from_iter(self.list())
        } else {
            self.passes.named().chain(&self.schedules).collect()
        };
        let kept = all.into_iter().filter(|chosen| chosen.entry.class != PictureClass::Lossy);
        let list = kept.map(|chosen| chosen.without("late")).collect();
        Transforms::new(list).expect("a part of a list that makes sense makes sense")
    }

    /// For a list with a lens: the same calls and targets, at full resolution and from the recorded place. These have to
    /// keep the picture.
    pub(crate) fn neutral(&self) -> Option<Transforms> {
        let lens = Some(self.lens.as_ref()?.neutral());
        Some(Transforms { passes: self.passes.lossless(), lens, is_neutral: true, ..self.clone() })
    }

    /// Several views are meant to differ from the recorded picture. So where a list loses more than that, it is compared
    /// with these: its views alone.
    pub fn reference(&self) -> Option<Transforms> {
        let is_views = |chosen: &&Chosen| chosen.entry.name == lens::VIEWS.name;
        self.list().find(|chosen| !is_views(chosen) && class(chosen) == PictureClass::Lossy)?;
        Transforms::new(vec![self.list().find(is_views)?.clone()]).ok()
    }

    /// For a play that is not timed. Waiting changes no pixel.
    pub fn unpaced(&self) -> Transforms {
        Transforms { limit: None, ..self.clone() }
    }

    /// Projects the time of more workers than there are cores, unless the list says otherwise.
    pub fn for_benchmark(mut self) -> Transforms {
        let is_open = self.limit.is_none() && self.schedules.iter().any(|chosen| chosen.word("timing") == "auto");
        self.parallel
            .iter_mut()
            .for_each(|settings| settings.is_projected |= is_open && settings.workers > parallel::cores());
        self
    }

    /// Equal for lists that differ only in their number of workers and in how those are timed.
    pub fn sweep(&self) -> String {
        list::spell(&Vec::from_iter(self.list().map(|chosen| chosen.without("threads").without("timing"))))
    }
}

impl std::str::FromStr for Transforms {
    type Err = String;

    fn from_str(text: &str) -> Result<Transforms, String> {
        let known = Vec::from_iter(PASSES.iter().map(Pass::entry).chain(SCHEDULES.iter().copied()));
        Transforms::new(list::parse(text, &known)?)
    }
}

impl std::fmt::Display for Transforms {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&list::spell(self.list()))
    }
}
