//! What `advise` found, and its report.

mod costs;
mod files;
mod frame;
pub(crate) mod images;
pub(crate) mod model;
mod page;
mod summary;
mod words;

pub use costs::{Costly, Costs, apportion};
pub use files::PAGE;
pub use frame::{FrameTime, Serial, Split};
pub use images::Tiles;
pub use model::{Advice, AtRate, Best, Change, FORMAT, Finding, NoHelp, Pattern, Stretch, Stutter, WarmUp, worth};
pub use summary::summary;
