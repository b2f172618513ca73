//! What `advise` found, and its report.

mod costs;
mod files;
mod images;
pub(crate) mod model;
mod page;
mod summary;
mod words;

pub use costs::{Costly, Costs, apportion};
pub use files::PAGE;
pub use images::Tiles;
pub use model::{Advice, Best, Change, FORMAT, Finding, NoHelp, Split, Stutter};
pub use summary::summary;
