//! The passes, in the order in which they run. A new one is a file here and a row in [`PASSES`].

mod atlas;
mod coalesce;
mod cull;
mod dead_work;
mod dedup;
mod filtering;
mod instance;
mod lod;
mod merge;
mod mipmap;
mod opaque;
pub(crate) mod order;
pub(crate) mod pass;
mod pass_scale;
mod prepass;
mod pretransform;
mod repeats;
mod replace;
mod reuse;
pub(crate) mod rigid;
mod samples;
mod sampling;
pub(crate) mod sighting;
mod skip;
mod sort_depth;
mod sort_state;
mod specialize;
mod split_uniforms;
mod stand_ins;
mod surfaces;
mod tighten;
mod unstall;
mod vertex_cache;
mod waste;

pub(crate) use atlas::ENTRY as ATLAS;
pub use coalesce::ENTRY as COALESCE;
pub use dedup::ENTRY as DEDUP;
pub(crate) use merge::ENTRY as MERGE;
pub use pass::Pass;
pub use replace::{ENTRY as REPLACE, STAGES};
pub(crate) use split_uniforms::report_traffic;
pub(crate) use vertex_cache::FEWEST_TO_REORDER;

pub const PASSES: &[Pass] = &[
    dedup::PASS,
    skip::PASS,
    replace::PASS,
    unstall::PASS,
    dead_work::PASS,
    reuse::PASS,
    opaque::PASS,
    cull::PASS,
    lod::PASS,
    samples::PASS,
    pass_scale::PASS,
    filtering::PASS,
    mipmap::PASS,
    tighten::PASS,
    vertex_cache::PASS,
    coalesce::PASS,
    atlas::PASS,
    sort_depth::PASS,
    pretransform::PASS,
    sort_state::PASS,
    merge::PASS,
    instance::PASS,
    prepass::PASS,
    specialize::PASS,
    split_uniforms::PASS,
];
