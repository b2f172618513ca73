//! The three ways to share a frame among workers.
//!
//! Every worker replays the whole trace in contexts of its own, and draws only its share of the window. The first
//! is the player's own session: it gathers the others' pixels through shared memory, and shows the picture.

mod binning;
mod breakdown;
mod copier;
mod dealing;
mod pool;
mod scissor;
mod serve;
mod shared;
mod sync;
mod tiles;
mod worker;

pub use breakdown::{Breakdown, Run, breakdown};
pub(crate) use copier::PixelCopier;
pub(crate) use pool::{Script, WorkerPool};
pub use serve::{WORKER_COMMAND, serve};
pub use sync::Times;
pub use worker::Shares;
pub(crate) use worker::Trial;

use optimizer::PictureClass;
use optimizer::list::{Choice, Chosen, Entry, Kind};
use optimizer::split::Split;
use serde::{Deserialize, Serialize};

pub(crate) const MOST_WORKERS: usize = 16;
/// A triangle's tiles are the bits of one word.
const MOST_TILES: usize = 64;
const QUEUED_TILES_A_WORKER: usize = 3;

const THREADS: Choice = Choice {
    name: "threads",
    about: "how many workers",
    kind: Kind::Or("cores", &Kind::Whole(1..=MOST_WORKERS as u32)),
    default: "cores",
};
const WORKERS: Choice = Choice {
    name: "workers",
    about: "threads share one EGL display, and with it llvmpipe's one lock",
    kind: Kind::OneOf(&["processes", "threads"]),
    default: "processes",
};
const TIMING: Choice = Choice {
    name: "timing",
    about: "projected times each worker alone; with auto, bench does so for more workers than cores",
    kind: Kind::OneOf(&["auto", "real", "projected"]),
    default: "auto",
};
const PATIENCE: Choice = Choice {
    name: "patience",
    about: "seconds after which a silent worker counts as hung",
    kind: Kind::Whole(1..=3600),
    default: "120",
};
const TILES: Choice = Choice {
    name: "tiles",
    about: "columns and rows",
    kind: Kind::Or("auto", &Kind::Grid(1..=MOST_TILES as u32)),
    default: "auto",
};
const BALANCE: Choice = Choice {
    name: "balance",
    about: "a tile each, more tiles first come first served, or borders that follow the last frame's cost",
    kind: Kind::OneOf(&["static", "queue", "adaptive"]),
    default: "adaptive",
};

pub const SORT_FIRST: Entry = Entry {
    name: "sort-first",
    about: "workers take tiles of the screen, and whole draws go to the tiles that their bounds touch",
    class: PictureClass::Near,
    options: &[THREADS, TILES, BALANCE, WORKERS, TIMING, PATIENCE],
};
pub const SORT_MIDDLE: Entry = Entry {
    name: "sort-middle",
    about: "workers transform a share of the triangles each, and bin them to the tiles in order",
    class: PictureClass::Near,
    options: &[
        THREADS,
        TILES,
        BALANCE,
        Choice {
            name: "bin",
            about: "with none, every worker makes every draw",
            kind: Kind::OneOf(&["triangles", "none"]),
            default: "triangles",
        },
        WORKERS,
        TIMING,
        PATIENCE,
    ],
};
pub const SORT_LAST: Entry = Entry {
    name: "sort-last",
    about: "opaque draws are dealt out and merged by depth, and the rest is drawn in order, a strip each",
    class: PictureClass::Near,
    options: &[
        THREADS,
        Choice {
            name: "assign",
            about: "batches in turn, one run of them each, or first come first served",
            kind: Kind::OneOf(&["round-robin", "runs", "queue"]),
            default: "round-robin",
        },
        WORKERS,
        TIMING,
        PATIENCE,
    ],
};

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
    pub workers: usize,
    /// Whether the workers take turns, so that the time is that of a machine with a core for each.
    pub is_projected: bool,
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
    /// `None` for a schedule of another kind.
    pub fn of(chosen: &Chosen) -> Option<Result<(Settings, Split), String>> {
        [SORT_FIRST, SORT_MIDDLE, SORT_LAST].iter().find(|entry| entry.name == chosen.entry.name)?;
        Some(Settings::read(chosen))
    }

    fn read(chosen: &Chosen) -> Result<(Settings, Split), String> {
        let name = chosen.entry.name;
        let balance = match chosen.word("balance") {
            "queue" => Balance::Queue,
            "static" => Balance::Static,
            _ => Balance::Adaptive,
        };
        let assign = match chosen.word("assign") {
            "round-robin" => Some(Assign::RoundRobin),
            "runs" => Some(Assign::Runs),
            "queue" => Some(Assign::Queue),
            _ => None,
        };
        let sorting = match chosen.word("bin") {
            "triangles" => Sorting::Triangles,
            "none" => Sorting::Nothing,
            _ => Sorting::Draws,
        };
        let side = |text: &str| text.parse::<usize>().unwrap_or(1);
        let given = chosen.word("tiles").split_once('x').map(|(across, down)| [side(across), side(down)]);
        let one_each = given.filter(|_| balance != Balance::Queue).map(|[across, down]| across * down);
        let workers = chosen.number("threads").or(one_each).unwrap_or(cores().min(MOST_WORKERS));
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
        let (in_processes, patience) = (chosen.word("workers") == "processes", chosen.number("patience").unwrap_or(1));
        let is_projected = chosen.word("timing") == "projected";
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
