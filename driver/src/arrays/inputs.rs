//! Which of the enabled arrays a draw reads. Programs leave others enabled, and those may point anywhere.
//!
//! Where the driver cannot say, an array counts as read: one that is wrongly left out changes the picture.

use super::programs::{Answers, Variable};
use crate::Live;
use glapi::{Func, Slot, f, gl};

const ALL: u64 = u64::MAX;

fn position() -> u64 {
    Slot::VERTEX.bit() | Slot::GENERIC0.bit()
}

/// The arrays that a draw reads, as one bit for each [`Slot`].
#[derive(Clone, Copy)]
pub struct Inputs {
    /// Those that any driver has to read.
    pub certain: u64,
    /// Those that the picture may depend on.
    pub possible: u64,
    /// Whether it is GL's own code that reads them, element by element, and so follows even a null pointer.
    pub are_copied: bool,
}

#[derive(Clone, Copy)]
enum VertexStage {
    Reads(u64),
    /// Either there is none, or it has no inputs: GL gives the same answers for both.
    Absent,
    Unknown,
}

/// What the context has that decides its inputs, and the programs that have been asked about.
#[derive(Default)]
pub struct Stages {
    has_glsl: bool,
    has_pipelines: bool,
    has_assembly: bool,
    /// Programs can be put to use in a way that is not asked about here.
    is_opaque: bool,
    /// Generic attributes and those of fixed function are the same inputs.
    has_aliases: bool,
    texture_units: u32,
    texture_targets: Vec<u32>,
    /// The switches that replace the fixed fragment stage.
    fragment_switches: Vec<u32>,
    glsl: Answers<VertexStage>,
    assembly: Answers<VertexStage>,
}

impl Stages {
    pub fn new(live: &Live) -> Stages {
        let is_desktop = live.fixed_function && !live.version.es;
        let (has_glsl, has_pipelines) =
            (live.version.at_least(20, 20), live.offers(41, 31, "GL_ARB_separate_shader_objects"));
        let texture_targets = [
            (gl::TEXTURE_2D, true),
            (gl::TEXTURE_1D, is_desktop),
            (gl::TEXTURE_3D, live.version.at_least(12, 0)),
            (gl::TEXTURE_CUBE_MAP, live.offers(13, 0, "GL_OES_texture_cube_map")),
            (gl::TEXTURE_RECTANGLE, live.offers(31, 0, "GL_ARB_texture_rectangle")),
        ];
        let fragment_switches = [
            (gl::FRAGMENT_PROGRAM_ARB, live.has("GL_ARB_fragment_program")),
            (gl::FRAGMENT_SHADER_ATI, live.has("GL_ATI_fragment_shader")),
            (gl::FRAGMENT_PROGRAM_NV, live.has("GL_NV_fragment_program")),
            (gl::TEXTURE_SHADER_NV, live.has("GL_NV_texture_shader")),
            (gl::REGISTER_COMBINERS_NV, live.has("GL_NV_register_combiners")),
        ];
        let existing = |caps: &[(u32, bool)]| caps.iter().filter(|(_, exists)| *exists).map(|(cap, _)| *cap).collect();
        Stages {
            has_glsl,
            has_pipelines,
            has_assembly: is_desktop && live.has("GL_ARB_vertex_program"),
            is_opaque: !has_glsl && live.has("GL_ARB_shader_objects")
                || !has_pipelines && live.has("GL_EXT_separate_shader_objects")
                || is_desktop && !live.version.at_least(14, 0),
            has_aliases: live.has("GL_NV_vertex_program"),
            texture_units: if live.fixed_function { live.integer(gl::MAX_TEXTURE_UNITS) } else { 0 },
            texture_targets: existing(&texture_targets),
            fragment_switches: existing(&fragment_switches),
            glsl: Answers::default(),
            assembly: Answers::default(),
        }
    }
}

/// Adds the other name of each input, where drivers have one (`ARB_vertex_program`, table X.1).
fn with_aliases(slots: u64) -> u64 {
    let fixed =
        [(0, Slot::VERTEX), (2, Slot::NORMAL), (3, Slot::COLOR), (4, Slot::SECONDARY_COLOR), (5, Slot::FOG_COORD)];
    let pairs = fixed.into_iter().chain((0..8).filter_map(|unit| Some((8 + unit, Slot::tex_coord(unit)?))));
    let pairs = pairs.filter_map(|(index, slot)| Some(Slot::generic(index)?.bit() | slot.bit()));
    pairs.filter(|pair| slots & pair != 0).fold(slots, |slots, pair| slots | pair)
}

/// The slot of a GLSL built-in. `None` for one that no array feeds, such as `gl_VertexID`.
fn built_in(name: &str) -> Option<Slot> {
    match name {
        "gl_Vertex" => Some(Slot::VERTEX),
        "gl_Normal" => Some(Slot::NORMAL),
        "gl_Color" => Some(Slot::COLOR),
        "gl_SecondaryColor" => Some(Slot::SECONDARY_COLOR),
        "gl_FogCoord" => Some(Slot::FOG_COORD),
        _ => Slot::tex_coord(name.strip_prefix("gl_MultiTexCoord")?.parse().ok()?),
    }
}

/// How many attributes an input of this type takes: one for each column.
fn columns(ty: u32) -> u32 {
    // The types that are not square, such as `GL_FLOAT_MAT2x3`, have no Rust names.
    match ty {
        gl::FLOAT_MAT2 | 0x8b65 | 0x8b66 | gl::DOUBLE_MAT2 | 0x8f49 | 0x8f4a => 2,
        gl::FLOAT_MAT3 | 0x8b67 | 0x8b68 | gl::DOUBLE_MAT3 | 0x8f4b | 0x8f4c => 3,
        gl::FLOAT_MAT4 | 0x8b69 | 0x8b6a | gl::DOUBLE_MAT4 | 0x8f4d | 0x8f4e => 4,
        _ => 1,
    }
}

/// The slots that an `ARB_vertex_program` names. `None` if it names one in a way that is not understood.
fn assembly_inputs(source: &str) -> Option<u64> {
    let code = source.strip_prefix("!!ARBvp1.0")?.lines().flat_map(|line| line.split('#').next()).flat_map(str::chars);
    let code: String = code.filter(|letter| !letter.is_whitespace()).collect();
    let index = |rest: &str| rest.strip_prefix('[')?.split_once(']')?.0.parse().ok();
    let slot = |binding: &str| {
        let (name, rest) = binding.split_at(binding.find(|letter: char| !letter.is_ascii_lowercase())?);
        match name {
            "position" => Some(Slot::VERTEX),
            "normal" => Some(Slot::NORMAL),
            "color" if rest.starts_with(".secondary") => Some(Slot::SECONDARY_COLOR),
            "color" => Some(Slot::COLOR),
            "fogcoord" => Some(Slot::FOG_COORD),
            "texcoord" => Slot::tex_coord(if rest.starts_with('[') { index(rest)? } else { 0 }),
            "attrib" => Slot::generic(index(rest)?),
            _ => None,
        }
    };
    // A position-invariant program reads the position without naming it.
    code.split("vertex.").skip(1).try_fold(position(), |slots, binding| Some(slots | slot(binding)?.bit()))
}

impl Live {
    /// What a draw or `glArrayElement` reads of the arrays without a buffer, as of the last [`Live::survey_arrays`].
    pub fn inputs(&self, func: Func) -> Inputs {
        let wanted = self.arrays.client.iter().fold(self.arrays.null, |slots, array| slots | array.slot.bit());
        let are_copied = func.canonical == f::glArrayElement || self.is_compiling_list();
        let [certain, mut possible] = if are_copied { [ALL; 2] } else { self.stage_inputs(wanted) };
        if !are_copied
            && wanted & Slot::EDGE_FLAG.bit() != 0
            && self.integers(gl::POLYGON_MODE)[..2] != [gl::FILL as i32; 2]
        {
            possible |= Slot::EDGE_FLAG.bit();
        }
        if self.arrays.stages.has_aliases {
            possible = with_aliases(possible);
        }
        // Generic attribute 0 is the position too, and its array comes first (GL 4.6 compatibility, section 10.4).
        let overridden = if self.arrays.has_generic_position { Slot::VERTEX.bit() } else { 0 };
        let settle = |slots: u64| (if slots & position() != 0 { slots | position() } else { slots }) & !overridden;
        Inputs { certain: settle(certain) & wanted, possible: settle(possible) & wanted, are_copied }
    }

    pub(super) fn is_compiling_list(&self) -> bool {
        self.fixed_function && !self.version.es && self.integer(gl::LIST_INDEX) != 0
    }

    /// What the vertex stage certainly reads, and what it may.
    fn stage_inputs(&self, wanted: u64) -> [u64; 2] {
        let stages = &self.arrays.stages;
        let mut program = if stages.has_glsl { self.integer(gl::CURRENT_PROGRAM) } else { 0 };
        let pipeline =
            if program == 0 && stages.has_pipelines { self.integer(gl::PROGRAM_PIPELINE_BINDING) } else { 0 };
        if pipeline != 0 {
            // SAFETY: the answer is one integer.
            unsafe { gl!(self, glGetProgramPipelineiv(pipeline, gl::VERTEX_SHADER, &raw mut program)) };
        }
        let glsl =
            if program == 0 { VertexStage::Absent } else { stages.glsl.get_or(program, || self.glsl_stage(program)) };
        match glsl {
            _ if stages.is_opaque => [0, ALL],
            VertexStage::Unknown => [0, ALL],
            VertexStage::Reads(slots) => [slots; 2],
            // What ES draws without a program is undefined.
            VertexStage::Absent if !self.fixed_function => [0, if program == 0 { position() } else { 0 }],
            VertexStage::Absent if stages.has_assembly && self.is_enabled(gl::VERTEX_PROGRAM_ARB) => {
                match stages.assembly.get_or(self.assembly_parameter(gl::PROGRAM_BINDING_ARB), || self.assembly_stage())
                {
                    VertexStage::Reads(slots) => [0, slots],
                    _ => [0, ALL],
                }
            }
            VertexStage::Absent => {
                [if program == 0 { position() } else { 0 }, self.fixed_inputs(wanted, program != 0 || pipeline != 0)]
            }
        }
    }

    fn assembly_stage(&self) -> VertexStage {
        let mut source = vec![0u8; self.assembly_parameter(gl::PROGRAM_LENGTH_ARB) as usize + 1];
        // SAFETY: there is room for the whole text.
        unsafe {
            gl!(self, glGetProgramStringARB(gl::VERTEX_PROGRAM_ARB, gl::PROGRAM_STRING_ARB, source.as_mut_ptr()))
        };
        assembly_inputs(&String::from_utf8_lossy(&source)).map_or(VertexStage::Unknown, VertexStage::Reads)
    }

    fn assembly_parameter(&self, pname: u32) -> u32 {
        let mut value = 0u32;
        // SAFETY: each parameter is one integer.
        unsafe { gl!(self, glGetProgramivARB(gl::VERTEX_PROGRAM_ARB, pname, &raw mut value)) };
        value
    }

    /// GL lists the built-in attributes too (GL 4.6 compatibility, section 7.3.1.1).
    fn glsl_stage(&self, program: u32) -> VertexStage {
        let add = |slots: u64, attribute: &Variable| {
            if attribute.name.starts_with("gl_") {
                return Some(slots | built_in(&attribute.name).map_or(0, Slot::bit));
            }
            // The inputs of a SPIR-V shader may have no names, and so no location that can be asked for.
            let first = self.location(program, f::glGetAttribLocation, &attribute.name)?;
            let taken = (first..first + attribute.elements * columns(attribute.ty)).filter_map(Slot::generic);
            Some(taken.fold(slots, |slots, slot| slots | slot.bit()))
        };
        match self.active_variables(program, gl::ACTIVE_ATTRIBUTES, f::glGetActiveAttrib).as_deref() {
            None => VertexStage::Unknown,
            Some([]) => VertexStage::Absent,
            Some(attributes) => attributes.iter().try_fold(0, add).map_or(VertexStage::Unknown, VertexStage::Reads),
        }
    }

    /// What the fixed vertex stage reads of `wanted`. This runs for each draw, so it asks as little as it can.
    fn fixed_inputs(&self, wanted: u64, has_fragment_shader: bool) -> u64 {
        let has = |slot: Slot| wanted & slot.bit() != 0;
        let is_lit = self.is_enabled(gl::LIGHTING);
        let mut slots = position() | Slot::POINT_SIZE.bit();
        if has(Slot::COLOR) && (!is_lit || self.is_enabled(gl::COLOR_MATERIAL)) {
            slots |= Slot::COLOR.bit();
        }
        let tex_coords = Slot::each(wanted).filter_map(|slot| Some((slot, slot.texture_unit()?)));
        let mut units = Units { live: self, active: None };
        for (slot, unit) in tex_coords.clone() {
            if unit < self.arrays.stages.texture_units && units.has_texture(unit) {
                slots |= slot.bit();
            }
        }
        if has(Slot::NORMAL)
            && (is_lit || (0..self.arrays.tex_coord_units).any(|unit| units.generates_from_normal(unit)))
        {
            slots |= Slot::NORMAL.bit();
        }
        drop(units);
        if wanted & !slots == 0 || self.version.es {
            return slots;
        }
        // Feedback hands the program colours and coordinates that no fragment would use.
        let sees_all = has_fragment_shader
            || self.arrays.stages.fragment_switches.iter().any(|&cap| self.is_enabled(cap))
            || self.integer(gl::RENDER_MODE) == gl::FEEDBACK;
        if sees_all {
            slots |= tex_coords.map(|(slot, _)| slot.bit()).sum::<u64>();
        }
        if has(Slot::SECONDARY_COLOR) && !is_lit && (sees_all || self.is_enabled(gl::COLOR_SUM)) {
            slots |= Slot::SECONDARY_COLOR.bit();
        }
        if has(Slot::FOG_COORD)
            && (sees_all || self.is_enabled(gl::FOG) && self.integer(gl::FOG_COORD_SRC) == gl::FOG_COORD)
        {
            slots |= Slot::FOG_COORD.bit();
        }
        slots
    }
}

/// Asks about texture units, and makes the program's unit active again when it is dropped.
struct Units<'a> {
    live: &'a Live,
    /// The program's unit and the one that is active now, as enums.
    active: Option<[u32; 2]>,
}

impl Units<'_> {
    fn select(&mut self, unit: u32) {
        let [_, now] = self.active.get_or_insert_with(|| [self.live.integer(gl::ACTIVE_TEXTURE); 2]);
        if std::mem::replace(now, gl::TEXTURE0 + unit) != *now {
            // SAFETY: no pointers.
            unsafe { gl!(self.live, glActiveTexture(*now)) };
        }
    }

    fn has_texture(&mut self, unit: u32) -> bool {
        self.select(unit);
        self.live.arrays.stages.texture_targets.iter().any(|&target| self.live.is_enabled(target))
    }

    fn generates_from_normal(&mut self, unit: u32) -> bool {
        self.select(unit);
        let live = self.live;
        if live.version.es {
            // Both modes that ES has take the normal.
            let has_cube_maps = live.arrays.stages.texture_targets.contains(&gl::TEXTURE_CUBE_MAP);
            return has_cube_maps && live.is_enabled(gl::TEXTURE_GEN_STR_OES);
        }
        let coordinates = [(gl::TEXTURE_GEN_S, gl::S), (gl::TEXTURE_GEN_T, gl::T), (gl::TEXTURE_GEN_R, gl::R)];
        coordinates.into_iter().filter(|(cap, _)| live.is_enabled(*cap)).any(|(_, coordinate)| {
            let mut mode = 0u32;
            // SAFETY: the mode is one integer.
            unsafe { gl!(live, glGetTexGeniv(coordinate, gl::TEXTURE_GEN_MODE, &raw mut mode)) };
            !matches!(mode, gl::OBJECT_LINEAR | gl::EYE_LINEAR)
        })
    }
}

impl Drop for Units<'_> {
    fn drop(&mut self) {
        if let Some([programs, _]) = self.active {
            self.select(programs - gl::TEXTURE0);
        }
    }
}
