//! The passes, in the order in which they run. A new one is a file here and a row in [`PASSES`].

mod coalesce;
mod cull;
mod dedup;
mod instance;
mod lod;
mod merge;
mod opaque;
pub(crate) mod order;
pub(crate) mod pass;
mod pretransform;
mod repeats;
pub(crate) mod rigid;
pub(crate) mod sighting;
mod sort_depth;
mod sort_state;
mod split_uniforms;
mod vertex_cache;

pub use coalesce::ENTRY as COALESCE;
pub use dedup::ENTRY as DEDUP;
pub use pass::Pass;
pub(crate) use split_uniforms::report_traffic;
pub(crate) use vertex_cache::FEWEST_TO_REORDER;

pub const PASSES: &[Pass] = &[
    dedup::PASS,
    opaque::PASS,
    cull::PASS,
    lod::PASS,
    vertex_cache::PASS,
    coalesce::PASS,
    sort_depth::PASS,
    pretransform::PASS,
    sort_state::PASS,
    merge::PASS,
    instance::PASS,
    split_uniforms::PASS,
];
