//! A schedule changes how frames are executed. This is all that the player knows of one.

use crate::execute::{Executor, Plain};
use crate::frame_file::FrameFile;
use crate::schedules::driver_settings::DriverSettings;
use crate::type_map::TypeMap;
use anyhow::Result;
use reel::marks::Marking;
use reel::{FrameRange, Reel};
use std::any::Any;
use std::sync::Arc;
use transform::{Chosen, Entry};

/// What a schedule is told when a play of the range starts.
pub struct Play<'a> {
    pub reel: &'a Reel,
    pub range: FrameRange,
    pub device: usize,
    pub no_raster: bool,
    /// Whether these frames will be played again.
    pub is_repeated: bool,
    /// The frames, if the schedule [needs them in a file](Schedule::needs_file).
    pub file: Option<&'a FrameFile>,
    /// State that lasts as long as the frames do.
    pub frames_state: &'a mut TypeMap,
    /// State that lasts until the player starts afresh, or a play fails.
    pub player_state: &'a mut TypeMap,
}

/// A schedule with its options.
pub trait Schedule: Any + Send + Sync {
    /// The executor for one play. `inner` is that of the schedules before it; one with marks takes its place.
    fn start(&self, play: &mut Play, inner: Box<dyn Executor>) -> Result<Box<dyn Executor>>;

    /// The marks that the optimizer has to put into its frames.
    fn marking(&self) -> Option<Marking> {
        None
    }

    /// Why it cannot run together with another.
    fn conflict(&self, _other: &dyn Schedule) -> Option<String> {
        None
    }

    fn needs_file(&self) -> bool {
        false
    }

    /// Whether it only waits for the clock, which changes no pixel.
    fn paces(&self) -> bool {
        false
    }

    /// Whether its times are worked out for a machine with more cores.
    fn is_projected(&self) -> bool {
        false
    }

    /// For a lossy schedule: the same marks and targets with settings that lose nothing, so that pictures can be checked.
    fn neutral(&self) -> Option<Arc<dyn Schedule>> {
        None
    }

    /// Its settings for a benchmark, if those differ.
    fn for_benchmark(&self) -> Option<Arc<dyn Schedule>> {
        None
    }
}

/// Gets those of a family's transforms that a list has, and the whole list as text.
type NewSchedule = fn(&[&Chosen], &str) -> Result<Arc<dyn Schedule>, String>;

/// Transforms that make up one schedule, or are alternatives for it.
pub struct Family {
    pub entries: &'static [Entry],
    pub(crate) new: NewSchedule,
}

/// The schedules of a list, from the innermost out.
#[derive(Clone, Default)]
pub struct Schedules(Vec<Arc<dyn Schedule>>);

fn conflict(a: &dyn Schedule, b: &dyn Schedule) -> Option<String> {
    a.conflict(b).or_else(|| b.conflict(a)).or_else(|| {
        let (a, b) = (a.marking()?.name(), b.marking()?.name());
        Some(format!("{a} and {b} each cut the frame up in their own way; measure them apart"))
    })
}

impl Schedules {
    /// Takes the schedules among `list`.
    pub fn new(families: &[Family], list: &[Chosen]) -> Result<Schedules, String> {
        let mut schedules = Vec::<Arc<dyn Schedule>>::new();
        for family in families {
            let own = Vec::from_iter(list.iter().filter(|chosen| family.entries.iter().any(|entry| chosen.is(entry))));
            if !own.is_empty() {
                let new = (family.new)(&own, &transform::spell(list))?;
                schedules.iter().find_map(|other| conflict(&**other, &*new)).map_or(Ok(()), Err)?;
                schedules.push(new);
            }
        }
        Ok(Schedules(schedules))
    }

    pub(crate) fn only(schedule: impl Schedule) -> Schedules {
        Schedules(vec![Arc::new(schedule)])
    }

    pub(crate) fn find<T: Schedule>(&self) -> Option<&T> {
        self.0.iter().find_map(|schedule| (&**schedule as &dyn Any).downcast_ref())
    }

    pub(crate) fn needs_file(&self) -> bool {
        self.0.iter().any(|schedule| schedule.needs_file())
    }

    pub(crate) fn start(&self, mut play: Play) -> Result<Box<dyn Executor>> {
        self.0.iter().try_fold(Box::new(Plain) as Box<dyn Executor>, |inner, schedule| schedule.start(&mut play, inner))
    }

    /// Whether frames are executed as with no schedule, if perhaps by a driver with other settings.
    pub fn are_plain(&self) -> bool {
        self.0.len() == usize::from(self.find::<DriverSettings>().is_some())
    }

    pub fn driver_settings(&self) -> DriverSettings {
        self.find().copied().unwrap_or_default()
    }

    pub fn marking(&self) -> Option<Marking> {
        self.0.iter().find_map(|schedule| schedule.marking())
    }

    pub fn is_projected(&self) -> bool {
        self.0.iter().any(|schedule| schedule.is_projected())
    }

    /// For a play that is not timed.
    pub fn unpaced(&self) -> Schedules {
        Schedules(self.0.iter().filter(|schedule| !schedule.paces()).cloned().collect())
    }

    /// `None` if no schedule has the other form.
    fn replacing(&self, form: impl Fn(&dyn Schedule) -> Option<Arc<dyn Schedule>>) -> Option<Schedules> {
        self.0.iter().find_map(|schedule| form(&**schedule))?;
        Some(Schedules(self.0.iter().map(|schedule| form(&**schedule).unwrap_or_else(|| schedule.clone())).collect()))
    }

    pub fn neutral(&self) -> Option<Schedules> {
        self.replacing(|schedule| schedule.neutral())
    }

    /// A paced list keeps to the real clock, and so stays as it is.
    pub fn for_benchmark(&self) -> Schedules {
        let is_paced = self.0.iter().any(|schedule| schedule.paces());
        self.replacing(|schedule| schedule.for_benchmark().filter(|_| !is_paced)).unwrap_or_else(|| self.clone())
    }
}
