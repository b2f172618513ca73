//! A frame as the JSON of `inspect` has it. Programs read that: add fields, and never rename one or change its meaning.

use serde::{Serialize, Serializer};

use super::{Film, States};
use crate::picture::Picture;
use crate::shaders::Shader;

pub const FORMAT: u32 = 1;

#[derive(Default, Serialize)]
pub struct Inspection {
    pub format: u32,
    /// Without its folders.
    pub file: String,
    pub program: String,
    /// What the times were measured on. With `--gpu` that draws nothing.
    pub renderer: String,
    pub device_draws: bool,
    /// The frame, and how many the recording has.
    pub frame: u64,
    pub frames: u64,
    /// From its first call until it is finished. It is measured apart from the passes, so their sum is a check on it.
    pub frame_ms: Option<f64>,
    pub draws: u64,
    pub passes: Vec<Pass>,
    /// What lies between the render passes: copies, dispatches, uploads, read-backs and the swap.
    pub operations: Vec<Pass>,
    pub commands: Vec<Command>,
    /// Each the most costly first.
    pub programs: Vec<Program>,
    pub textures: Vec<Resource>,
    pub renderbuffers: Vec<Resource>,
    pub buffers: Vec<Resource>,
    pub memory: Memory,
    pub leaks: Vec<Leak>,
    pub errors: Vec<Message>,
    /// The driver's, about performance.
    pub messages: Vec<Message>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<CallState>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub states: States,
}

impl Inspection {
    /// Passes and operations, in their order.
    pub fn nodes(&self) -> Vec<&Pass> {
        let mut nodes = Vec::from_iter(self.passes.iter().chain(&self.operations));
        nodes.sort_by_key(|pass| pass.node);
        nodes
    }
}

#[derive(Default, Serialize)]
pub struct Pass {
    /// Its place among the passes and operations, from 0.
    pub node: usize,
    /// Of a render pass, from 1.
    pub number: Option<usize>,
    pub name: String,
    pub first_call: usize,
    pub last_call: usize,
    pub ms: Option<f64>,
    pub draws: u64,
    /// The samples that passed the depth and stencil tests.
    pub fragments: Option<u64>,
    pub targets: Vec<Target>,
    pub reads: Vec<Read>,
    pub writes: Vec<String>,
    /// Of its first target.
    #[serde(skip)]
    pub film: Option<Film>,
}

#[derive(Default, Serialize)]
pub struct Target {
    /// `window`, `colour0`, `depth` or `stencil`.
    pub attachment: String,
    /// As in `texture 12`.
    pub object: String,
    pub level: u32,
    pub layer: Option<u32>,
    pub width: Option<u32>,
    pub height: Option<u32>,
    /// After the pass.
    #[serde(skip)]
    pub picture: Option<Picture>,
}

#[derive(Serialize)]
pub struct Read {
    pub object: String,
    /// The node that wrote it, if that was in this frame.
    pub from: Option<usize>,
}

/// A draw, a clear or an operation.
#[derive(Default, Serialize)]
pub struct Command {
    /// As `dump` counts.
    pub call: usize,
    pub function: &'static str,
    pub text: String,
    pub node: usize,
    /// Its place among the frame's draws, from 0.
    pub draw: Option<usize>,
    /// With the calls since the last command.
    pub ms: Option<f64>,
    pub triangles: Option<u64>,
    pub fragments: Option<u64>,
    /// Of a draw or dispatch; 0 for fixed function.
    pub program: Option<u32>,
    pub textures: Vec<u32>,
    /// The debug groups around it, outermost first, and the functions that made it, innermost first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub callers: Vec<String>,
    /// Its sections in [`Inspection::states`].
    #[serde(skip)]
    pub state: Vec<usize>,
    /// How many patches of its pass's film lead to the picture after it, if the film has that.
    #[serde(skip)]
    pub patches: Option<usize>,
}

#[derive(Default, Serialize)]
pub struct Program {
    /// 0 for fixed function.
    pub name: u32,
    pub label: Option<String>,
    pub ms: Option<f64>,
    /// With its dispatches.
    pub draws: u64,
    pub fragments: Option<u64>,
    pub sources: Vec<Source>,
    pub statistics: Vec<Shader>,
}

#[derive(Clone, Serialize)]
pub struct Source {
    pub stage: &'static str,
    pub text: String,
}

/// A texture, renderbuffer or buffer that exists in the frame.
#[derive(Clone, Default, Serialize)]
pub struct Resource {
    pub name: u32,
    pub label: Option<String>,
    /// Its size and format, or its usage.
    pub about: String,
    /// As the calls ask for. A driver may take more.
    pub bytes: u64,
    /// The frame that gave it storage, and the last of the recording that wrote to it or had it bound for a draw.
    pub first_frame: Option<u64>,
    pub last_use: Option<u64>,
    /// Of a texture: this frame's draws that sample it, and their time.
    pub draws: u64,
    pub ms: Option<f64>,
    #[serde(skip)]
    pub picture: Option<Picture>,
}

/// Bytes at the end of each frame of the recording. Renderbuffers count as textures.
#[derive(Default, Serialize)]
pub struct Memory {
    pub textures: Vec<u64>,
    pub buffers: Vec<u64>,
}

/// Objects of one kind that the program keeps making, and does not delete.
#[derive(Serialize)]
pub struct Leak {
    /// `texture`, `renderbuffer` or `buffer`.
    pub kind: &'static str,
    pub about: String,
    pub count: u64,
    pub bytes: u64,
    pub first_frame: u64,
    /// The call that gave the last of them its storage.
    pub frame: u64,
    pub call: usize,
    pub function: &'static str,
}

#[derive(Serialize)]
pub struct Message {
    pub call: usize,
    pub function: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<&'static str>,
    pub message: String,
}

/// What one call meets.
#[derive(Default, Serialize)]
pub struct CallState {
    pub call: usize,
    pub text: String,
    pub pass: Option<usize>,
    pub draw: Option<usize>,
    pub program: u32,
    pub groups: Vec<String>,
    pub callers: Vec<String>,
    pub sources: Vec<Source>,
    /// Each with its title, and its names and values.
    #[serde(flatten, serialize_with = "as_maps")]
    pub sections: Vec<(String, Vec<(String, String)>)>,
}

fn as_maps<S: Serializer>(sections: &[(String, Vec<(String, String)>)], to: S) -> Result<S::Ok, S::Error> {
    let map = |rows: &[(String, String)]| serde_json::Value::from_iter(rows.iter().cloned());
    to.collect_map(sections.iter().map(|(title, rows)| (title, map(rows))))
}
