//! Why a transform leaves something as it is.

/// In words for the user that can follow a number, such as `instanced draws`.
pub type Reason = &'static str;

/// For draws, and for whole frames. The driver's log says more.
pub const UNLINKED: [Reason; 2] =
    ["draws whose rewritten shader did not link", "frames with a shader that did not link once it was rewritten"];
