//! What `advise` found, and its report.

mod costs;
mod files;
mod frame;
mod images;
pub(crate) mod model;
mod page;
mod summary;
mod words;

pub use costs::{Costly, Costs, apportion};
pub use files::PAGE;
pub use frame::{FrameTime, Serial, Split};
pub use images::Tiles;
pub use model::{Advice, Best, Change, FORMAT, Finding, NoHelp, Stretch, Stutter};
pub use summary::summary;
