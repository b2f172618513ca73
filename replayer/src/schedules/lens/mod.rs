//! The schedules that trade pixels for speed. They compose into one *lens*.
//!
//! The scene's draws go to an atlas and not to their target. It has a cell for each view and each ring around the
//! gaze, and a draw is made once in every cell that it touches. When a pass of the scene or of its post-processing ends,
//! the cells are painted into its target. The HUD is drawn over that as recorded.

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

use crate::execute::Executor;
use crate::schedule::{Family, Play, Schedule};
use anyhow::Result;
use executor::LensExecutor;
use gaze::Gaze;
use reel::marks::{self, Hud, Lens, Marking};
use std::sync::Arc;
use transform::PictureClass::Lossy;
use transform::{Advice, Chosen, Entry, Findings, Kind, OptionSpec, Section, Side};

const HUD: OptionSpec = OptionSpec::new(
    "hud",
    "auto",
    Kind::Or("auto", &Kind::Whole(0..=1_000_000)),
    "how many of the window's last draws are the HUD",
);
const FACTORS: Kind = Kind::Number(0.05..=4.0);

const FACTOR: OptionSpec =
    OptionSpec::new("factor", "0.5", FACTORS, "of the width and the height; above 1 it supersamples");
const FACTOR_X: OptionSpec = OptionSpec::new("x", "factor", Kind::Or("factor", &FACTORS), "of the width alone");
const FACTOR_Y: OptionSpec = OptionSpec::new("y", "factor", Kind::Or("factor", &FACTORS), "of the height alone");

pub const SCALE: Entry = Entry {
    name: "scale",
    about: "draw the scene at another resolution",
    class: Lossy,
    options: &[FACTOR, FACTOR_X, FACTOR_Y, HUD],
    advice: &[Advice {
        name: "scale:factor=0.7",
        order: 105,
        eases: Side::Drawing,
        needs: &[],
        section: Section::Lossy,
        findings: Findings::None,
        title: "Draw the scene smaller",
        remedy: "Draw the scene and its post-processing at 70% of the width and height, scale it up, and add the HUD.",
        also_costs: Some("a render target"),
    }],
};

const FPS: OptionSpec = OptionSpec::new("fps", "60", Kind::Number(0.1..=10_000.0), "the rate to hold");
const MIN: OptionSpec = OptionSpec::new("min", "0.6", FACTORS, "the least factor");
const MAX: OptionSpec = OptionSpec::new("max", "2", FACTORS, "the greatest factor");
const EVERY: OptionSpec = OptionSpec::new("every", "0.1", Kind::Number(0.001..=60.0), "seconds between corrections");
const CONTROLLER: OptionSpec = OptionSpec::new(
    "controller",
    "proportional",
    Kind::OneOf(&["proportional", "deadband"]),
    "deadband acts only when over 2 fps off",
);

pub const DYNAMIC_RES: Entry = Entry {
    name: "dynamic-res",
    about: "hold a frame rate by changing the scene's resolution",
    class: Lossy,
    options: &[FPS, MIN, MAX, EVERY, CONTROLLER, HUD],
    advice: &[],
};

const PERIPHERY: OptionSpec =
    OptionSpec::new("periphery", "0.3", Kind::Number(0.05..=1.0), "its part of the resolution");
const FOVEA: OptionSpec = OptionSpec::new("fovea", "0.3", Kind::Number(0.01..=1.0), "its part of the height");
const SHAPE: OptionSpec =
    OptionSpec::new("shape", "square", Kind::OneOf(&["square", "round"]), "of the fovea and the rings");
const EDGE: OptionSpec =
    OptionSpec::new("edge", "0", Kind::Number(0.0..=1.0), "the part of each one's radius that is blended");
const BLUR: OptionSpec = OptionSpec::new("blur", "off", Kind::OneOf(&["off", "on"]), "of the periphery");
const RINGS: OptionSpec = OptionSpec::new("rings", "0", Kind::Whole(0..=3), "how many steps of resolution lie between");
const GAZE: OptionSpec = OptionSpec::new(
    "gaze",
    "centre",
    Kind::File(&["centre", "center", "mouse"]),
    "a CSV file has a time or frame, x and y",
);
const GAZE_UNIT: OptionSpec = OptionSpec::new(
    "gaze-unit",
    "auto",
    Kind::OneOf(&["auto", "fraction", "percent", "pixels"]),
    "of the file's x and y; auto stops where its names and values leave that unclear",
);

pub const FOVEATE: Entry = Entry {
    name: "foveate",
    about: "draw at full resolution only around the gaze",
    class: Lossy,
    options: &[PERIPHERY, FOVEA, SHAPE, EDGE, BLUR, RINGS, GAZE, GAZE_UNIT, HUD],
    advice: &[Advice {
        name: "foveate",
        order: 150,
        eases: Side::Drawing,
        needs: &[],
        section: Section::Lossy,
        findings: Findings::None,
        title: "Keep only the centre sharp",
        remedy: "Draw the scene at 30% of the resolution, and again in full where the player looks.",
        also_costs: Some("a render target"),
    }],
};

const COUNT: OptionSpec =
    OptionSpec::new("count", "auto", Kind::Or("auto", &Kind::Whole(1..=32)), "auto is 2, or 8 for lenticular");
const LAYOUT: OptionSpec = OptionSpec::new(
    "layout",
    "side-by-side",
    Kind::OneOf(&["side-by-side", "interlaced", "lenticular"]),
    "how they share the screen",
);
const SEPARATION: OptionSpec =
    OptionSpec::new("separation", "0.04", Kind::Number(0.0..=1e6), "between neighbours, in the scene's units");
const FOCUS: OptionSpec =
    OptionSpec::new("focus", "10", Kind::Number(1e-3..=1e9), "the distance at which the views agree");
const SLANT: OptionSpec = OptionSpec::new(
    "slant",
    "1",
    Kind::Number(-32.0..=32.0),
    "subpixels by which a lenticular pattern moves in each row",
);
const PHASE: OptionSpec = OptionSpec::new("phase", "0", Kind::Number(0.0..=32.0), "the view of the top left subpixel");

pub const VIEWS: Entry = Entry {
    name: "views",
    about: "draw the scene from several places, off-axis, each at the resolution that it shows",
    class: Lossy,
    options: &[COUNT, LAYOUT, SEPARATION, FOCUS, SLANT, PHASE, HUD],
    advice: &[],
};

const SPLIT: OptionSpec =
    OptionSpec::new("split", "30", Kind::Or("auto", &Kind::Number(1e-3..=1e9)), "the distance; auto goes by parallax");
const PARALLAX: OptionSpec =
    OptionSpec::new("parallax", "0.5", Kind::Number(0.01..=100.0), "with auto, the pixels by which a view may be off");
const OVERLAP: OptionSpec = OptionSpec::new("overlap", "0.02", Kind::Number(0.0..=0.5), "as a part of the distance");
const FAR_SCALE: OptionSpec =
    OptionSpec::new("far-scale", "1", Kind::Number(0.05..=1.0), "of the far part's resolution");
const FAR_EVERY: OptionSpec =
    OptionSpec::new("far-every", "1", Kind::Whole(1..=1000), "frames between drawings of the far part");

pub const DEPTH_REUSE: Entry = Entry {
    name: marks::DEPTH_REUSE,
    about: "draw what is far once and shift it for each view",
    class: Lossy,
    options: &[SPLIT, PARALLAX, OVERLAP, FAR_SCALE, FAR_EVERY, HUD],
    advice: &[],
};

pub const FAMILY: Family = Family {
    entries: &[SCALE, DYNAMIC_RES, FOVEATE, VIEWS, DEPTH_REUSE],
    new: |own, list| {
        let (settings, marks) = Settings::of(own)?;
        Ok(Arc::new(LensSchedule { settings, marks, list: list.to_owned() }))
    },
};

struct LensSchedule {
    settings: Settings,
    marks: Lens,
    /// Each list has a controller of its own.
    list: String,
}

impl Schedule for LensSchedule {
    fn start(&self, play: &mut Play, _: Box<dyn Executor>) -> Result<Box<dyn Executor>> {
        Ok(Box::new(LensExecutor::new(self.settings.clone(), self.list.clone(), play.reel, play.range)))
    }

    fn marking(&self) -> Option<Marking> {
        Some(Marking::Lens(self.marks))
    }

    fn conflict(&self, other: &dyn Schedule) -> Option<String> {
        let (name, other) = (self.marking()?.name(), other.marking()?.name());
        Some(format!("{name} draws to a target of its own, which {other} knows nothing of; measure them apart"))
    }

    fn neutral(&self) -> Option<Arc<dyn Schedule>> {
        Some(Arc::new(LensSchedule { settings: self.settings.neutral(), marks: self.marks, list: self.list.clone() }))
    }
}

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

fn number(chosen: &Chosen, option: &OptionSpec) -> f32 {
    chosen.number(option).unwrap_or_default()
}

impl Views {
    fn of(chosen: Option<&Chosen>) -> Views {
        let (is_mono, default) = (chosen.is_none(), VIEWS.into());
        let chosen = chosen.unwrap_or(&default);
        let (layout, usual) = match chosen.word(&LAYOUT) {
            "interlaced" => (Layout::Interlaced, 2),
            "lenticular" => (Layout::Lenticular, 8),
            _ => (Layout::SideBySide, if is_mono { 1 } else { 2 }),
        };
        let [separation, focus, slant, phase] =
            [&SEPARATION, &FOCUS, &SLANT, &PHASE].map(|option| number(chosen, option));
        Views { count: chosen.number(&COUNT).unwrap_or(usual), layout, separation, focus, slant, phase }
    }

    /// How far to the right of the recorded camera a view is.
    fn eye(&self, view: usize) -> f32 {
        (view as f32 - (self.count - 1) as f32 / 2.0) * self.separation
    }
}

impl Settings {
    fn of(schedules: &[&Chosen]) -> Result<(Settings, Lens), String> {
        let find = |entry: Entry| schedules.iter().copied().find(|chosen| chosen.is(&entry));
        let all @ [scale, dynamic, foveate, views, reuse] = [SCALE, DYNAMIC_RES, FOVEATE, VIEWS, DEPTH_REUSE].map(find);
        if scale.is_some() && dynamic.is_some() {
            return Err("scale and dynamic-res both set the resolution; keep one".to_owned());
        }
        let fovea = |chosen: &Chosen| {
            let [periphery, size, edge, rings] =
                [&PERIPHERY, &FOVEA, &EDGE, &RINGS].map(|option| number(chosen, option));
            let (is_round, blurs) = (chosen.word(&SHAPE) == "round", chosen.word(&BLUR) == "on");
            Gaze::of(chosen.word(&GAZE), chosen.word(&GAZE_UNIT)).map(|gaze| Fovea {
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
            scale: [&FACTOR_X, &FACTOR_Y]
                .map(|axis| scale.map_or(1.0, |scale| scale.number(axis).unwrap_or(number(scale, &FACTOR)))),
            control: dynamic.map(control::Settings::of).transpose()?,
            fovea: foveate.map(fovea).transpose()?,
            views: Views::of(views),
            reuse: reuse.map(|chosen| {
                let [overlap, scale, every] = [&OVERLAP, &FAR_SCALE, &FAR_EVERY].map(|option| number(chosen, option));
                Reuse { overlap, scale, every: every as u64 }
            }),
        };
        let lens = Lens {
            schedules: all.map(|chosen| chosen.map(|chosen| chosen.entry.name)),
            hud: all.into_iter().flatten().find_map(|chosen| chosen.number(&HUD)).map_or(Hud::Auto, Hud::Last),
            shifts: views.or(reuse).is_some(),
            has_rings: foveate.is_some(),
            reuse: reuse.map(|chosen| settings.reuse_for_optimizer(chosen)),
        };
        Ok((settings, lens))
    }

    fn reuse_for_optimizer(&self, chosen: &Chosen) -> marks::Reuse {
        let most = self.control.map_or(1.0, |control| control.range[1] as f32);
        let view_width = cells::shown(self).x * self.scale[0] * most;
        marks::Reuse {
            split: chosen.number(&SPLIT),
            // Shifted as if it were at twice the split, nothing beyond that is off by more than that distance's parallax.
            distance_per_pixel: view_width * self.views.eye(0).abs() / (2.0 * number(chosen, &PARALLAX)),
            cost: number(chosen, &FAR_SCALE).powi(2) / (number(chosen, &FAR_EVERY) * self.views.count as f32),
        }
    }

    /// With the same rings and passes, but one view and all at full resolution.
    fn neutral(&self) -> Settings {
        Settings {
            scale: [1.0; 2],
            control: None,
            fovea: self.fovea.clone().map(|fovea| Fovea { periphery: 1.0, blurs: false, ..fovea }),
            views: Views::of(None),
            reuse: self.reuse.map(|_| Reuse { overlap: 0.0, scale: 1.0, every: 1 }),
        }
    }
}
