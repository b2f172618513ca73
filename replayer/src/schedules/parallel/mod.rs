//! The three ways to share a frame among workers.
//!
//! Every worker replays the whole trace in contexts of its own, and draws only its share of each render pass. After
//! a pass to a framebuffer object, all exchange their pixels through shared memory. The first worker is the player's own
//! session: it also gathers the window, and shows the picture.

mod binning;
mod breakdown;
mod copier;
mod dealing;
mod exchange;
mod pool;
mod scissor;
mod serve;
mod shared;
mod sync;
mod tiles;
mod worker;

pub use breakdown::{Breakdown, Run, breakdown};
pub use serve::{WORKER_COMMAND, serve};
pub use sync::Times;
pub use worker::Shares;

use crate::execute::Executor;
use crate::schedule::{Family, Play, Schedule};
use anyhow::{Context, Result};
use pool::WorkerPool;
use reel::marks::{Marking, Split};
use serde::{Deserialize, Serialize};
use std::rc::Rc;
use std::sync::Arc;
use tiles::Tiling;
use transform::{Advice, Chosen, Entry, Findings, Kind, OptionSpec, PictureClass, Section, Side};
use worker::Trial;

/// The watchdog follows each.
const MOST_WORKERS: usize = crate::watchdog::TRACKS;
/// A triangle's tiles are the bits of one word.
const MOST_TILES: usize = 64;
const QUEUED_TILES_A_WORKER: usize = 3;

const THREADS: OptionSpec =
    OptionSpec::new("threads", "cores", Kind::Or("cores", &Kind::Whole(1..=MOST_WORKERS as u32)), "how many workers");
const WORKERS: OptionSpec = OptionSpec::new(
    "workers",
    "processes",
    Kind::OneOf(&["processes", "threads"]),
    "threads share one EGL display, and with it llvmpipe's one lock",
);
const TIMING: OptionSpec = OptionSpec::new(
    "timing",
    "auto",
    Kind::OneOf(&["auto", "real", "projected"]),
    "projected times each worker alone; with auto, bench does so for more workers than cores",
);
const PATIENCE: OptionSpec =
    OptionSpec::new("patience", "120", Kind::Whole(1..=3600), "seconds after which a silent worker counts as hung");
const TILES: OptionSpec =
    OptionSpec::new("tiles", "auto", Kind::Or("auto", &Kind::Grid(1..=MOST_TILES as u32)), "columns and rows");
const BALANCE: OptionSpec = OptionSpec::new(
    "balance",
    "adaptive",
    Kind::OneOf(&["static", "queue", "adaptive"]),
    "a tile each, more tiles first come first served, or borders that follow the last frame's cost",
);

const SORT_FIRST: Entry = Entry {
    name: "sort-first",
    about: "workers take tiles of the screen, and whole draws go to the tiles that their bounds touch",
    class: PictureClass::Near,
    options: &[THREADS, TILES, BALANCE, WORKERS, TIMING, PATIENCE],
    advice: &[Advice {
        name: "sort-first",
        order: 140,
        eases: Side::Drawing,
        needs: &["coalesce"],
        section: Section::Parallel,
        findings: Findings::None,
        title: "Share the screen by draws",
        remedy: "Give each renderer a part of the screen, and the draws whose bounds touch it.",
        also_costs: Some("a copy of every GL object for each renderer"),
    }],
};

const BIN: OptionSpec = OptionSpec::new(
    "bin",
    "triangles",
    Kind::OneOf(&["triangles", "none"]),
    "with none, every worker makes every draw",
);

const SORT_MIDDLE: Entry = Entry {
    name: "sort-middle",
    about: "workers transform a share of the triangles each, and bin them to the tiles in order",
    class: PictureClass::Near,
    options: &[THREADS, TILES, BALANCE, BIN, WORKERS, TIMING, PATIENCE],
    advice: &[Advice {
        name: "sort-middle",
        order: 170,
        eases: Side::Drawing,
        needs: &["coalesce"],
        section: Section::Parallel,
        findings: Findings::None,
        title: "Share the screen by triangles",
        remedy: "Transform positions once, and give each renderer the triangles of its part of the screen.",
        also_costs: Some("a copy of every GL object for each renderer"),
    }],
};

const ASSIGN: OptionSpec = OptionSpec::new(
    "assign",
    "round-robin",
    Kind::OneOf(&["round-robin", "runs", "queue"]),
    "batches in turn, one run of them each, or first come first served",
);

const SORT_LAST: Entry = Entry {
    name: "sort-last",
    about: "opaque draws are dealt out and merged by depth, and the rest is drawn in order, a strip each",
    class: PictureClass::Near,
    options: &[THREADS, ASSIGN, WORKERS, TIMING, PATIENCE],
    advice: &[Advice {
        name: "sort-last",
        order: 180,
        eases: Side::Drawing,
        needs: &["coalesce", "opaque"],
        section: Section::Parallel,
        findings: Findings::None,
        title: "Share the draws",
        remedy: "Deal the opaque draws out to the renderers, and merge their pictures by depth.",
        also_costs: Some("a copy of every GL object for each renderer"),
    }],
};

pub const FAMILY: Family = Family { entries: &[SORT_FIRST, SORT_MIDDLE, SORT_LAST], new: |own, _| Parallel::of(own) };

/// The transform without its number of workers and without how those are timed.
pub fn without_worker_count(chosen: &Chosen) -> Chosen {
    chosen.without(&THREADS).without(&TIMING)
}

#[derive(Clone, Copy)]
struct Parallel {
    settings: Settings,
    split: Split,
    /// Whether a benchmark may project the time of more workers than there are cores.
    may_project: bool,
    trial: Option<Trial>,
}

impl Parallel {
    fn of(own: &[&Chosen]) -> Result<Arc<dyn Schedule>, String> {
        if let [first, second, ..] = own {
            let (first, second) = (first.entry.name, second.entry.name);
            return Err(format!("{first} and {second} are two ways to share one frame; keep one"));
        }
        let (settings, split) = Settings::of(own[0])?;
        Ok(Arc::new(Parallel { settings, split, may_project: own[0].word(&TIMING) == "auto", trial: None }))
    }
}

impl Schedule for Parallel {
    fn start(&self, play: &mut Play, _: Box<dyn Executor>) -> Result<Box<dyn Executor>> {
        let pool =
            play.player_state.remove().map_or_else(|| WorkerPool::new(play.reel, play.range, play.device), Ok)?;
        let tiling: Rc<Tiling> = play.frames_state.remove().unwrap_or_default();
        play.player_state.insert(pool.clone());
        play.frames_state.insert(tiling.clone());
        let file = play.file.context("the workers' frames are in no file")?;
        Ok(Box::new(pool.start(play, file, tiling, self.settings, self.trial)?))
    }

    fn marking(&self) -> Option<Marking> {
        Some(Marking::Split(self.split))
    }

    fn conflict(&self, other: &dyn Schedule) -> Option<String> {
        let Marking::Uploads(uploads) = other.marking()? else { return None };
        Some(format!(
            "under {} every worker uploads for itself, so {} has no core to use",
            self.split.name, uploads.name
        ))
    }

    fn needs_file(&self) -> bool {
        true
    }

    fn is_projected(&self) -> bool {
        self.settings.is_projected
    }

    fn for_benchmark(&self) -> Option<Arc<dyn Schedule>> {
        let projected = Parallel { settings: Settings { is_projected: true, ..self.settings }, ..*self };
        (self.may_project && self.settings.workers > cores()).then(|| Arc::new(projected) as Arc<dyn Schedule>)
    }
}

/// How much of a draw a tile gets.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Sorting {
    Nothing,
    Draws,
    Triangles,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Balance {
    Static,
    Queue,
    Adaptive,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Assign {
    RoundRobin,
    Runs,
    Queue,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Settings {
    workers: usize,
    /// Whether the workers take turns, so that the time is that of a machine with a core for each.
    is_projected: bool,
    /// Columns and rows.
    grid: [usize; 2],
    sorting: Sorting,
    balance: Balance,
    assign: Option<Assign>,
    in_processes: bool,
    patience: u32,
}

pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// As square as can be, with no more rows than columns.
fn grid_of(tiles: usize) -> [usize; 2] {
    let rows = (1..=tiles.isqrt()).rfind(|&rows| tiles.is_multiple_of(rows)).unwrap_or(1);
    [tiles / rows, rows]
}

impl Settings {
    /// A render pass to a framebuffer object has one tile for each worker, since it is not drawn twice.
    fn grid_of_pass(&self) -> [usize; 2] {
        if self.balance == Balance::Queue { grid_of(self.workers) } else { self.grid }
    }

    fn of(chosen: &Chosen) -> Result<(Settings, Split), String> {
        let name = chosen.entry.name;
        let balance = match chosen.word(&BALANCE) {
            "queue" => Balance::Queue,
            "static" => Balance::Static,
            _ => Balance::Adaptive,
        };
        let assign = match chosen.word(&ASSIGN) {
            _ if !chosen.takes(&ASSIGN) => None,
            "runs" => Some(Assign::Runs),
            "queue" => Some(Assign::Queue),
            _ => Some(Assign::RoundRobin),
        };
        let sorting = match chosen.word(&BIN) {
            _ if !chosen.takes(&BIN) => Sorting::Draws,
            "none" => Sorting::Nothing,
            _ => Sorting::Triangles,
        };
        let side = |text: &str| text.parse::<usize>().unwrap_or(1);
        let given = chosen.word(&TILES).split_once('x').map(|(across, down)| [side(across), side(down)]);
        let one_each = given.filter(|_| balance != Balance::Queue).map(|[across, down]| across * down);
        let workers = chosen.number(&THREADS).or(one_each).unwrap_or(cores().min(MOST_WORKERS));
        let grid = given.unwrap_or(match balance {
            _ if assign.is_some() => [1, workers],
            Balance::Queue => grid_of(QUEUED_TILES_A_WORKER * workers),
            _ => grid_of(workers),
        });
        let tiles = grid[0] * grid[1];
        if tiles > MOST_TILES {
            return Err(format!("{name} takes at most {MOST_TILES} tiles, not {tiles}"));
        }
        if balance != Balance::Queue && (tiles != workers || workers > MOST_WORKERS) {
            return Err(format!(
                "{name} gives each worker one tile, and {tiles} tiles do not fit {} workers; add :balance=queue",
                workers.min(MOST_WORKERS)
            ));
        }
        let (in_processes, patience) = (chosen.word(&WORKERS) == "processes", chosen.number(&PATIENCE).unwrap_or(1));
        let is_projected = chosen.word(&TIMING) == "projected";
        let split = Split {
            name,
            sorts: sorting != Sorting::Nothing,
            bins: sorting == Sorting::Triangles,
            repeats: balance == Balance::Queue,
            deals: assign.is_some() && workers > 1,
        };
        Ok((Settings { workers, is_projected, grid, sorting, balance, assign, in_processes, patience }, split))
    }
}
