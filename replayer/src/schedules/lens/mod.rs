//! The schedules that trade pixels for speed. They compose into one *lens*.
//!
//! The scene's draws go to an atlas and not to their target. It has a cell for each view and each ring around the
//! gaze, and a draw is made once in every cell that it touches. When the scene ends, the cells are painted into the
//! target, and the HUD is drawn over that as recorded.

mod aim;
mod atlas;
mod cells;
mod control;
mod executor;
mod gaze;
mod gaze_file;
mod painter;
mod scene_pass;

pub use control::Adjustment;
pub(crate) use executor::{LensExecutor, LensResources};

use gaze::Gaze;
use optimizer::PictureClass::Lossy;
use optimizer::lens::{self, Hud, Lens};
use optimizer::list::{Choice, Chosen, Entry, Kind};

const fn choice(name: &'static str, default: &'static str, kind: Kind, about: &'static str) -> Choice {
    Choice { name, about, kind, default }
}

const HUD: Choice = choice(
    "hud",
    "auto",
    Kind::Or("auto", &Kind::Whole(0..=1_000_000)),
    "how many of the window's last draws are the HUD",
);
const FACTOR: Kind = Kind::Number(0.05..=4.0);

pub const SCALE: Entry = Entry {
    name: "scale",
    about: "draw the scene at another resolution",
    class: Lossy,
    options: &[
        choice("factor", "0.5", FACTOR, "of the width and the height; above 1 it supersamples"),
        choice("x", "factor", Kind::Or("factor", &FACTOR), "of the width alone"),
        choice("y", "factor", Kind::Or("factor", &FACTOR), "of the height alone"),
        HUD,
    ],
};
pub const DYNAMIC_RES: Entry = Entry {
    name: "dynamic-res",
    about: "hold a frame rate by changing the scene's resolution",
    class: Lossy,
    options: &[
        choice("fps", "60", Kind::Number(0.1..=10_000.0), "the rate to hold"),
        choice("min", "0.6", FACTOR, "the least factor"),
        choice("max", "2", FACTOR, "the greatest factor"),
        choice("every", "0.1", Kind::Number(0.001..=60.0), "seconds between corrections"),
        choice(
            "controller",
            "proportional",
            Kind::OneOf(&["proportional", "deadband"]),
            "deadband acts only when over 2 fps off",
        ),
        HUD,
    ],
};
pub const FOVEATE: Entry = Entry {
    name: "foveate",
    about: "draw at full resolution only around the gaze",
    class: Lossy,
    options: &[
        choice("periphery", "0.3", Kind::Number(0.05..=1.0), "its part of the resolution"),
        choice("fovea", "0.3", Kind::Number(0.01..=1.0), "its part of the height"),
        choice("shape", "square", Kind::OneOf(&["square", "round"]), "of the fovea and the rings"),
        choice("edge", "0", Kind::Number(0.0..=1.0), "the part of each one's radius that is blended"),
        choice("blur", "off", Kind::OneOf(&["off", "on"]), "of the periphery"),
        choice("rings", "0", Kind::Whole(0..=3), "how many steps of resolution lie between"),
        choice("gaze", "centre", Kind::File(&["centre", "center", "mouse"]), "a CSV file has a time or frame, x and y"),
        choice(
            "gaze-unit",
            "auto",
            Kind::OneOf(&["auto", "fraction", "percent", "pixels"]),
            "of the file's x and y; auto stops where its names and values leave that unclear",
        ),
        HUD,
    ],
};
pub const VIEWS: Entry = Entry {
    name: "views",
    about: "draw the scene from several places, off-axis, each at the resolution that it shows",
    class: Lossy,
    options: &[
        choice("count", "auto", Kind::Or("auto", &Kind::Whole(1..=32)), "auto is 2, or 8 for lenticular"),
        choice(
            "layout",
            "side-by-side",
            Kind::OneOf(&["side-by-side", "interlaced", "lenticular"]),
            "how they share the screen",
        ),
        choice("separation", "0.04", Kind::Number(0.0..=1e6), "between neighbours, in the scene's units"),
        choice("focus", "10", Kind::Number(1e-3..=1e9), "the distance at which the views agree"),
        choice("slant", "1", Kind::Number(-32.0..=32.0), "subpixels by which a lenticular pattern moves in each row"),
        choice("phase", "0", Kind::Number(0.0..=32.0), "the view of the top left subpixel"),
        HUD,
    ],
};
pub const DEPTH_REUSE: Entry = Entry {
    name: lens::DEPTH_REUSE,
    about: "draw what is far once and shift it for each view",
    class: Lossy,
    options: &[
        choice("split", "30", Kind::Or("auto", &Kind::Number(1e-3..=1e9)), "the distance; auto goes by parallax"),
        choice("parallax", "0.5", Kind::Number(0.01..=100.0), "with auto, the pixels by which a view may be off"),
        choice("overlap", "0.02", Kind::Number(0.0..=0.5), "as a part of the distance"),
        choice("far-scale", "1", Kind::Number(0.05..=1.0), "of the far part's resolution"),
        choice("far-every", "1", Kind::Whole(1..=1000), "frames between drawings of the far part"),
        HUD,
    ],
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Layout {
    SideBySide,
    Interlaced,
    Lenticular,
}

#[derive(Clone)]
struct Views {
    count: usize,
    layout: Layout,
    separation: f32,
    focus: f32,
    slant: f32,
    phase: f32,
}

#[derive(Clone)]
struct Fovea {
    periphery: f32,
    size: f32,
    is_round: bool,
    edge: f32,
    blurs: bool,
    rings: usize,
    gaze: Gaze,
}

#[derive(Clone, Copy)]
struct Reuse {
    overlap: f32,
    scale: f32,
    every: u64,
}

#[derive(Clone)]
pub struct Settings {
    scale: [f32; 2],
    control: Option<control::Settings>,
    fovea: Option<Fovea>,
    views: Views,
    reuse: Option<Reuse>,
}

fn number(chosen: &Chosen, option: &str) -> f32 {
    chosen.number(option).unwrap_or_default()
}

impl Views {
    fn of(chosen: Option<&Chosen>) -> Views {
        let (is_mono, default) = (chosen.is_none(), VIEWS.into());
        let chosen = chosen.unwrap_or(&default);
        let (layout, usual) = match chosen.word("layout") {
            "interlaced" => (Layout::Interlaced, 2),
            "lenticular" => (Layout::Lenticular, 8),
            _ => (Layout::SideBySide, if is_mono { 1 } else { 2 }),
        };
        let [separation, focus, slant, phase] =
            ["separation", "focus", "slant", "phase"].map(|option| number(chosen, option));
        Views { count: chosen.number("count").unwrap_or(usual), layout, separation, focus, slant, phase }
    }

    /// How far to the right of the recorded camera a view is.
    fn eye(&self, view: usize) -> f32 {
        (view as f32 - (self.count - 1) as f32 / 2.0) * self.separation
    }
}

impl Settings {
    /// `None` if no schedule of the list is a lens.
    pub fn of(schedules: &[Chosen]) -> Result<Option<(Settings, Lens)>, String> {
        let find = |entry: Entry| schedules.iter().find(|chosen| chosen.entry.name == entry.name);
        let all @ [scale, dynamic, foveate, views, reuse] = [SCALE, DYNAMIC_RES, FOVEATE, VIEWS, DEPTH_REUSE].map(find);
        if all.iter().all(Option::is_none) {
            return Ok(None);
        }
        if scale.is_some() && dynamic.is_some() {
            return Err("scale and dynamic-res both set the resolution; keep one".to_owned());
        }
        let fovea = |chosen: &Chosen| {
            let [periphery, size, edge, rings] =
                ["periphery", "fovea", "edge", "rings"].map(|option| number(chosen, option));
            let (is_round, blurs) = (chosen.word("shape") == "round", chosen.word("blur") == "on");
            Gaze::of(chosen.word("gaze"), chosen.word("gaze-unit")).map(|gaze| Fovea {
                periphery,
                size,
                is_round,
                edge,
                blurs,
                rings: rings as usize,
                gaze,
            })
        };
        let settings = Settings {
            scale: ["x", "y"]
                .map(|axis| scale.map_or(1.0, |scale| scale.number(axis).unwrap_or(number(scale, "factor")))),
            control: dynamic.map(control::Settings::of).transpose()?,
            fovea: foveate.map(fovea).transpose()?,
            views: Views::of(views),
            reuse: reuse.map(|chosen| {
                let [overlap, scale, every] =
                    ["overlap", "far-scale", "far-every"].map(|option| number(chosen, option));
                Reuse { overlap, scale, every: every as u64 }
            }),
        };
        let lens = Lens {
            schedules: all.map(|chosen| chosen.map(|chosen| chosen.entry.name)),
            hud: all.into_iter().flatten().find_map(|chosen| chosen.number("hud")).map_or(Hud::Auto, Hud::Last),
            shifts: views.or(reuse).is_some(),
            has_rings: foveate.is_some(),
            reuse: reuse.map(|chosen| settings.reuse_for_optimizer(chosen)),
        };
        Ok(Some((settings, lens)))
    }

    fn reuse_for_optimizer(&self, chosen: &Chosen) -> lens::Reuse {
        let most = self.control.map_or(1.0, |control| control.range[1] as f32);
        let view_width = cells::shown(self).x * self.scale[0] * most;
        lens::Reuse {
            split: chosen.number("split"),
            // Shifted as if it were at twice the split, nothing beyond that is off by more than that distance's parallax.
            distance_per_pixel: view_width * self.views.eye(0).abs() / (2.0 * number(chosen, "parallax")),
            cost: number(chosen, "far-scale").powi(2) / (number(chosen, "far-every") * self.views.count as f32),
        }
    }

    /// With the same rings and passes, but one view and all at full resolution.
    pub(crate) fn neutral(&self) -> Settings {
        Settings {
            scale: [1.0; 2],
            control: None,
            fovea: self.fovea.clone().map(|fovea| Fovea { periphery: 1.0, blurs: false, ..fovea }),
            views: Views::of(None),
            reuse: self.reuse.map(|_| Reuse { overlap: 0.0, scale: 1.0, every: 1 }),
        }
    }
}
