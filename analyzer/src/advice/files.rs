//! The files of the report.

use anyhow::Result;

use super::{Advice, Costs, page, words};
use crate::{Files, export};

/// The file of the report that the user opens.
pub const PAGE: &str = "index.html";
/// The frame that the findings are about, as `inspect` shows it.
pub(super) const FRAME_PAGE: &str = "inspect.html";

impl Advice {
    /// Every name that [`Advice::files`] can give, so that a folder can be checked before the work starts.
    pub fn file_names() -> Vec<String> {
        let tables = std::iter::once("changes").chain(Costs::TABLES);
        let tables = tables.flat_map(|table| [format!("{table}.csv"), format!("{table}.md")]);
        [PAGE, FRAME_PAGE, "advice.json", "results.json"].map(str::to_owned).into_iter().chain(tables).collect()
    }

    pub fn files(&self) -> Result<Files> {
        let mut files = vec![
            (PAGE.to_owned(), page::html(self)?.into()),
            ("advice.json".to_owned(), (serde_json::to_string(self)? + "\n").into()),
            ("results.json".to_owned(), self.results.to_json()?.into()),
        ];
        if let Some(inspection) = &self.inspection {
            files.push((FRAME_PAGE.to_owned(), crate::inspection::html(inspection)?.into()));
        }
        files.extend(export::files(&words::all_changes(self), "changes")?);
        for (name, grid, _) in self.costs.iter().flat_map(Costs::grids) {
            files.extend(export::files(&grid, name)?);
        }
        Ok(files)
    }
}
