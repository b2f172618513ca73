//! A compiler's statistics for each shader.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::report::{ABSENT, Align, Grid};
use crate::table::aligned;

/// Those of radeonsi's and nouveau's figures that bear on speed, and their headings.
const COLUMNS: [(&str, &str); 11] = [
    ("VGPRS", "VGPRs"),
    ("SGPRS", "SGPRs"),
    ("Max Waves", "waves"),
    ("Code Size", "code bytes"),
    ("Spilled VGPRs", "spilled VGPRs"),
    ("Scratch", "scratch"),
    ("gpr", "registers"),
    ("inst", "instructions"),
    ("bytes", "code bytes"),
    ("local", "local memory"),
    ("shared", "shared memory"),
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shader {
    /// Its recorded name; 0 for fixed function.
    pub program: u32,
    /// A stage comes up again for each variant that the driver compiled.
    pub stage: String,
    /// As the compiler names them.
    pub statistics: BTreeMap<String, u64>,
}

/// `None` without shaders.
pub(crate) fn grid(shaders: &[Shader]) -> Option<Grid> {
    let first = shaders.first()?;
    let known = Vec::from_iter(COLUMNS.into_iter().filter(|(name, _)| first.statistics.contains_key(*name)));
    let row = |Shader { program, stage, statistics }: &Shader| {
        let name = if *program == 0 { "fixed function".to_owned() } else { format!("program {program}") };
        let figures = known.iter().map(|(name, _)| statistics.get(*name).map_or(ABSENT.to_owned(), u64::to_string));
        [name, stage.clone()].into_iter().chain(figures).collect()
    };
    let mut grid = Grid::new(&["shader", "stage"], shaders.iter().map(row));
    grid.columns.extend(known.iter().map(|(_, heading)| ((*heading).to_owned(), Align::Right)));
    Some(grid)
}

/// For a terminal.
pub fn lines(shaders: &[Shader]) -> Vec<String> {
    aligned(grid(shaders).as_slice()).concat()
}
