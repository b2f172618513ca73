//! What passes work on. This is the bottom of the optimizer: it imports nothing from the rest.

pub mod access;
pub mod edit;
pub mod effects;
pub mod facts;
pub mod footprint;
pub mod frame;
pub mod framebuffer;
pub mod graph;
pub mod liveness;
pub mod load;
pub mod matrix;
pub mod mesh;
pub mod part;
pub mod program;
pub mod reason;
pub mod region;
pub mod state;
pub mod texture;
pub mod track;
pub mod triangles;
pub mod variety;
pub mod verify;
pub mod wants;
