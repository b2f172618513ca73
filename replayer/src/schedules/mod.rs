//! Schedules change how frames are executed. A new one is a file here and a row in [`SCHEDULES`].

pub mod lens;
pub mod limit;
pub mod parallel;
pub mod upload;

use crate::execute::{FrameRequest, PlayedFrame, Session};
use anyhow::Result;
use optimizer::list::Entry;

pub const SCHEDULES: &[Entry] = &[
    parallel::SORT_FIRST,
    parallel::SORT_MIDDLE,
    parallel::SORT_LAST,
    upload::ENTRY,
    lens::SCALE,
    lens::DYNAMIC_RES,
    lens::FOVEATE,
    lens::VIEWS,
    lens::DEPTH_REUSE,
    limit::ENTRY,
];

/// Stands between the player and the executor, for one play of a range.
pub(crate) trait Schedule {
    fn frame(&mut self, session: &mut Session, request: FrameRequest) -> Result<PlayedFrame>;
}

/// Every call in its order, on this thread, as fast as it goes.
pub(crate) struct Plain;

impl Schedule for Plain {
    fn frame(&mut self, session: &mut Session, request: FrameRequest) -> Result<PlayedFrame> {
        session.timed(request, |session, clock| session.execute(request, request.frame.ops.clone(), clock))
    }
}
