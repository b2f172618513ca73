//! What `inspect` found in a frame, and its table and page.

mod film;
mod model;
mod page;
mod states;
mod summary;
mod tables;

pub use film::{Film, picture};
pub use model::{
    CallState, Command, FORMAT, Inspection, Leak, Memory, Message, Pass, Program, Read, Resource, Source, Target,
};
pub use page::{PAGE, html};
pub use states::States;
pub use summary::summary;
