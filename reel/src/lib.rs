//! The `.reel` file. `docs/format.md` describes the bytes.

#![forbid(unsafe_code)]

mod blobs;
mod calls;
mod chunk;
mod encoding;
pub mod event;
mod index;
pub mod limits;
pub mod marks;
mod memory;
mod needs;
mod play;
mod range;
mod reader;
mod rectangle;
mod text;
mod thumbnail;
mod writer;

pub use bytes::Bytes;
pub use calls::{Arg, Call, Calls, Value};
pub use chunk::FORMAT_VERSION;
pub use index::{DrawCounter, DriverInfo, Header, Index};
pub use memory::Memory;
pub use range::{FrameRange, Selection};
pub use reader::{Frames, Reel};
pub use rectangle::{Rectangle, Size};
pub use thumbnail::Thumbnail;
pub use writer::Writer;
