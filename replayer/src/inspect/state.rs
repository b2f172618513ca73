//! The state that a draw meets, as names and values. Objects have their recorded names.

use super::uniforms::{Layout, Place, Shape, TARGETS, Type};
use super::{ask, has_failed, integer};
use crate::execute::Session;
use crate::undo::Undo;
use driver::{BufferRead, Live};
use glapi::{Class, Effect, Func, enum_name, f, gl};
use reel::Call;
use rustc_hash::FxHashMap;
use std::rc::Rc;

type Rows = Vec<(String, String)>;

#[derive(Clone, PartialEq)]
pub struct Section {
    pub title: String,
    pub rows: Rows,
}

#[derive(Default)]
pub struct State {
    /// Of a pipeline, that of its last stage. 0 for none.
    pub program: u32,
    /// Whether an assembly program shades the fragments.
    pub is_assembly: bool,
    /// Those behind the program's active samplers and images, or on the units that fixed function has enabled.
    pub textures: Vec<u32>,
    /// A uniform block whose bytes have not changed is the same object as at the last draw.
    pub sections: Vec<Rc<Section>>,
}

#[derive(Clone, Copy)]
enum Kind {
    Switch,
    /// With a function whose first argument has the same names.
    Enum(Func),
    Integers(usize),
    Mask,
    Floats(usize),
    Matrix,
    Object(Class),
}
use Kind::*;

const ENUM: Kind = Enum(f::glGetIntegerv);

type Table = &'static [(&'static str, u32, Kind)];

macro_rules! table {
    ($($kind:expr => $($name:ident)+;)+) => { &[$($((concat!("GL_", stringify!($name)), gl::$name, $kind),)+)+] };
}

const TABLES: [(&str, Table); 4] = [
    (
        "target",
        table! {
            Object(Class::Framebuffer) => DRAW_FRAMEBUFFER_BINDING READ_FRAMEBUFFER_BINDING;
            Integers(4) => VIEWPORT SCISSOR_BOX COLOR_WRITEMASK;
            Switch => SCISSOR_TEST FRAMEBUFFER_SRGB DITHER;
            Integers(1) => SAMPLES;
            Floats(4) => COLOR_CLEAR_VALUE;
        },
    ),
    (
        "rasterizer",
        table! {
            Switch => CULL_FACE;
            ENUM => CULL_FACE_MODE FRONT_FACE POLYGON_MODE PROVOKING_VERTEX CLIP_ORIGIN CLIP_DEPTH_MODE;
            Switch => POLYGON_OFFSET_FILL;
            Floats(1) => POLYGON_OFFSET_FACTOR POLYGON_OFFSET_UNITS LINE_WIDTH POINT_SIZE;
            Switch => PROGRAM_POINT_SIZE RASTERIZER_DISCARD PRIMITIVE_RESTART PRIMITIVE_RESTART_FIXED_INDEX MULTISAMPLE
                SAMPLE_ALPHA_TO_COVERAGE SAMPLE_SHADING CLIP_DISTANCE0;
        },
    ),
    (
        "depth and stencil",
        table! {
            Switch => DEPTH_TEST DEPTH_WRITEMASK DEPTH_CLAMP;
            ENUM => DEPTH_FUNC;
            Floats(2) => DEPTH_RANGE;
            Floats(1) => DEPTH_CLEAR_VALUE;
            Switch => STENCIL_TEST;
            ENUM => STENCIL_FUNC STENCIL_BACK_FUNC;
            Integers(1) => STENCIL_REF STENCIL_BACK_REF;
            Mask => STENCIL_VALUE_MASK STENCIL_BACK_VALUE_MASK STENCIL_WRITEMASK STENCIL_BACK_WRITEMASK;
            Enum(f::glStencilOp) => STENCIL_FAIL STENCIL_PASS_DEPTH_FAIL STENCIL_PASS_DEPTH_PASS STENCIL_BACK_FAIL
                STENCIL_BACK_PASS_DEPTH_FAIL STENCIL_BACK_PASS_DEPTH_PASS;
        },
    ),
    (
        "blending",
        table! {
            Switch => BLEND;
            Enum(f::glBlendFunc) => BLEND_SRC_RGB BLEND_DST_RGB BLEND_SRC_ALPHA BLEND_DST_ALPHA;
            Enum(f::glBlendEquation) => BLEND_EQUATION_RGB BLEND_EQUATION_ALPHA;
            Floats(4) => BLEND_COLOR;
            Switch => COLOR_LOGIC_OP;
        },
    ),
];

const FIXED_FUNCTION: Table = table! {
    Matrix => MODELVIEW_MATRIX PROJECTION_MATRIX;
    Floats(4) => CURRENT_COLOR;
    Switch => ALPHA_TEST;
    ENUM => ALPHA_TEST_FUNC;
    Floats(1) => ALPHA_TEST_REF;
    ENUM => SHADE_MODEL;
    Switch => LIGHTING LIGHT0 LIGHT1 LIGHT2 LIGHT3 LIGHT4 LIGHT5 LIGHT6 LIGHT7 COLOR_MATERIAL NORMALIZE FOG;
    ENUM => FOG_MODE;
    Floats(4) => FOG_COLOR LIGHT_MODEL_AMBIENT;
    Switch => VERTEX_PROGRAM_ARB FRAGMENT_PROGRAM_ARB VERTEX_ARRAY NORMAL_ARRAY COLOR_ARRAY TEXTURE_COORD_ARRAY;
    Object(Class::Buffer) => VERTEX_ARRAY_BUFFER_BINDING;
};

const MATERIAL: Table = table! { Floats(4) => AMBIENT DIFFUSE SPECULAR EMISSION; Floats(1) => SHININESS; };

const VERTEX_INPUT: Table = table! {
    Object(Class::VertexArray) => VERTEX_ARRAY_BINDING;
    Object(Class::Buffer) => ELEMENT_ARRAY_BUFFER_BINDING DRAW_INDIRECT_BUFFER_BINDING;
};

/// Whether names, or what is active in a program, may be others after the call.
pub fn changes_objects(call: Call) -> bool {
    matches!(call.func.effect, Effect::Create | Effect::Delete)
        || matches!(call.func.canonical, f::glLinkProgram | f::reelLoadBinary | f::reelMakeCurrent)
}

fn name_of(like: Func, value: u32) -> String {
    enum_name(&like.slots[0], value).map_or_else(|| format!("{value:#x}"), str::to_owned)
}

/// Keeps what holds until objects change.
#[derive(Default)]
pub struct Reader {
    layouts: FxHashMap<u32, Rc<Layout>>,
    recorded: FxHashMap<(Class, u32), u32>,
    /// By program and index: a block as it was last read, with its bytes.
    blocks: FxHashMap<(u32, u32), (Vec<u8>, Rc<Section>)>,
}

struct Reading<'a> {
    live: &'a Live,
    reader: &'a mut Reader,
    look_up: &'a dyn Fn(Class, u32) -> Option<u32>,
    state: State,
}

impl Reading<'_> {
    fn recorded(&mut self, class: Class, name: u32) -> u32 {
        let look_up = || (self.look_up)(class, name).unwrap_or(name);
        if name == 0 { 0 } else { *self.reader.recorded.entry((class, name)).or_insert_with(look_up) }
    }

    fn add(&mut self, title: &str, rows: Rows) {
        if !rows.is_empty() {
            self.state.sections.push(Rc::new(Section { title: title.to_owned(), rows }));
        }
    }

    fn value(&mut self, pname: u32, kind: Kind) -> Option<String> {
        let live = self.live;
        let integers = || ask::<i32>(live, f::glGetIntegerv, &[pname]);
        Some(match kind {
            Switch => (integers()?[0] != 0).to_string(),
            Enum(like) => name_of(like, integers()?[0] as u32),
            Integers(count) => Vec::from_iter(integers()?[..count].iter().map(i32::to_string)).join(", "),
            Mask => format!("{:#04x}", integers()?[0] as u8),
            Floats(count) => Shape::floats(1, count).asked(live, f::glGetFloatv, &[pname])?,
            Matrix => Shape::floats(4, 4).asked(live, f::glGetFloatv, &[pname])?,
            Object(class) => self.recorded(class, integers()?[0] as u32).to_string(),
        })
    }

    fn rows(&mut self, table: Table) -> Rows {
        table.iter().filter_map(|&(name, pname, kind)| Some((name.to_owned(), self.value(pname, kind)?))).collect()
    }

    fn texture(&mut self, name: u32) -> String {
        let name = self.recorded(Class::Texture, name);
        if name != 0 && !self.state.textures.contains(&name) {
            self.state.textures.push(name);
        }
        if name == 0 { "no texture".to_owned() } else { format!("texture {name}") }
    }

    /// What a lookup on the active unit finds, and how it is filtered.
    fn sampled(&mut self, target: u32, binding: u32) -> String {
        let live = self.live;
        let [texture, sampler] = [binding, gl::SAMPLER_BINDING].map(|pname| integer(live, f::glGetIntegerv, &[pname]));
        let (func, of) =
            if sampler == 0 { (f::glGetTexParameteriv, target) } else { (f::glGetSamplerParameteriv, sampler) };
        let parameters = [gl::TEXTURE_MIN_FILTER, gl::TEXTURE_MAG_FILTER, gl::TEXTURE_WRAP_S, gl::TEXTURE_WRAP_T];
        let parameters = parameters.into_iter().filter_map(|pname| ask::<u32>(live, func, &[of, pname]));
        let parameters = parameters.map(|value| name_of(f::glGetIntegerv, value[0]));
        Vec::from_iter([self.texture(texture)].into_iter().chain(parameters)).join(", ")
    }

    fn on_unit<T>(&mut self, unit: u32, work: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut undo = Undo::default();
        undo.state(self.live, f::glActiveTexture, &[gl::TEXTURE0.wrapping_add(unit)], gl::ACTIVE_TEXTURE);
        let found = if has_failed(self.live) { None } else { work(self) };
        undo.run(self.live);
        found
    }

    fn fixed_units(&mut self) -> Rows {
        let live = self.live;
        let unit = |reading: &mut Self| {
            let mut targets = TARGETS.iter().skip_while(|row| row.1 != gl::TEXTURE_CUBE_MAP);
            let &(_, target, binding) = targets.find(|row| integer(live, f::glGetIntegerv, &[row.1]) != 0)?;
            let mode = integer(live, f::glGetTexEnviv, &[gl::TEXTURE_ENV, gl::TEXTURE_ENV_MODE]);
            Some(format!("{}, {}", reading.sampled(target, binding), name_of(f::glGetIntegerv, mode)))
        };
        let units = 0..integer(live, f::glGetIntegerv, &[gl::MAX_TEXTURE_UNITS]);
        units.filter_map(|number| self.on_unit(number, unit).map(|text| (format!("unit {number}"), text))).collect()
    }

    fn attribute(&mut self, location: u32) -> String {
        let live = self.live;
        let ask = |pname| integer(live, f::glGetVertexAttribiv, &[location, pname]);
        if ask(gl::VERTEX_ATTRIB_ARRAY_ENABLED) == 0 {
            let value = Shape::floats(1, 4).asked(live, f::glGetVertexAttribfv, &[location, gl::CURRENT_VERTEX_ATTRIB]);
            return value.map_or("no array".to_owned(), |value| format!("constant {value}"));
        }
        let (size, ty) =
            (ask(gl::VERTEX_ATTRIB_ARRAY_SIZE), name_of(f::glGetIntegerv, ask(gl::VERTEX_ATTRIB_ARRAY_TYPE)));
        let source = match self.recorded(Class::Buffer, ask(gl::VERTEX_ATTRIB_ARRAY_BUFFER_BINDING)) {
            0 => "client memory".to_owned(),
            buffer => format!("buffer {buffer}"),
        };
        let normalized = if ask(gl::VERTEX_ATTRIB_ARRAY_NORMALIZED) != 0 { " normalized" } else { "" };
        let (stride, divisor) = (ask(gl::VERTEX_ATTRIB_ARRAY_STRIDE), ask(gl::VERTEX_ATTRIB_ARRAY_DIVISOR));
        format!("{size} × {ty}{normalized} from {source}, stride {stride}, divisor {divisor}")
    }

    /// A section for a block's members, and a line that says where they are.
    fn block(&mut self, program: u32, layout: &Layout, block: u32) -> (Rc<Section>, String) {
        let live = self.live;
        let [binding, length] = [gl::UNIFORM_BLOCK_BINDING, gl::UNIFORM_BLOCK_DATA_SIZE]
            .map(|pname| integer(live, f::glGetActiveUniformBlockiv, &[program, block, pname]));
        let [buffer, offset] = [gl::UNIFORM_BUFFER_BINDING, gl::UNIFORM_BUFFER_START]
            .map(|pname| integer(live, f::glGetIntegeri_v, &[pname, binding]));
        let read = BufferRead { offset: offset.into(), length: length.into(), access: gl::MAP_READ_BIT };
        let bytes = live.buffer_contents(buffer, read).filter(|_| !has_failed(live)).unwrap_or_default();
        let place = format!("binding {binding}: buffer {} from byte {offset}", self.recorded(Class::Buffer, buffer));
        if let Some((.., section)) = self.reader.blocks.get(&(program, block)).filter(|last| last.0 == bytes) {
            return (section.clone(), place);
        }
        let rows = layout.uniforms.iter().filter_map(|uniform| match (uniform.ty, uniform.place) {
            (Type::Numbers(shape), Place::Block { index, offset, steps }) if index == block => {
                Some((uniform.name.clone(), shape.in_block(&bytes, offset, steps)))
            }
            _ => None,
        });
        let section =
            Rc::new(Section { title: format!("block {}", layout.blocks[block as usize]), rows: rows.collect() });
        self.reader.blocks.insert((program, block), (bytes, section.clone()));
        (section, place)
    }

    fn programs(&mut self, programs: &[u32]) {
        let (live, mut blocks) = (self.live, Vec::new());
        let (mut textures, mut uniforms, mut inputs) = (Rows::new(), Rows::new(), self.rows(VERTEX_INPUT));
        for (stage, &program) in programs.iter().enumerate() {
            let layout =
                self.reader.layouts.entry(program).or_insert_with(|| Rc::new(Layout::of(live, program))).clone();
            for uniform in &layout.uniforms {
                let (Place::Location(location), name) = (uniform.place, uniform.name.clone()) else { continue };
                let unit = || integer(live, f::glGetUniformiv, &[program, location]);
                match uniform.ty {
                    Type::Numbers(shape) => {
                        uniforms.extend(shape.at_location(live, program, location).map(|text| (name, text)))
                    }
                    Type::Sampler(target, binding) => {
                        let text = self.on_unit(unit(), |reading| Some(reading.sampled(target, binding)));
                        textures.extend(text.map(|text| (name, format!("unit {}: {text}", unit()))));
                    }
                    Type::Image => {
                        let texture =
                            self.texture(integer(live, f::glGetIntegeri_v, &[gl::IMAGE_BINDING_NAME, unit()]));
                        textures.push((name, format!("image unit {}: {texture}", unit())));
                    }
                }
            }
            for (index, name) in (0..).zip(&layout.blocks) {
                let (section, place) = self.block(program, &layout, index);
                uniforms.push((name.clone(), place));
                blocks.push(section);
            }
            let attributes = layout.attributes.iter().filter(|_| stage == 0);
            inputs.extend(attributes.map(|(location, name)| (name.clone(), self.attribute(*location))));
            self.state.program = self.recorded(Class::Program, program);
        }
        if programs.is_empty() && live.fixed_function {
            textures = self.fixed_units();
            self.state.is_assembly = integer(live, f::glGetIntegerv, &[gl::FRAGMENT_PROGRAM_ARB]) != 0;
        }
        self.add("textures", textures);
        self.add("uniforms", uniforms);
        self.state.sections.extend(blocks);
        self.add("vertex input", inputs);
    }
}

/// The program in use, or those of the pipeline's stages that the next call runs.
fn programs(live: &Live, dispatches: bool) -> Vec<u32> {
    const STAGES: [u32; 5] = [
        gl::VERTEX_SHADER,
        gl::TESS_CONTROL_SHADER,
        gl::TESS_EVALUATION_SHADER,
        gl::GEOMETRY_SHADER,
        gl::FRAGMENT_SHADER,
    ];
    let mut programs = match [gl::CURRENT_PROGRAM, gl::PROGRAM_PIPELINE_BINDING]
        .map(|pname| integer(live, f::glGetIntegerv, &[pname]))
    {
        [0, pipeline] if pipeline != 0 => {
            let stages = if dispatches { &[gl::COMPUTE_SHADER] } else { &STAGES[..] };
            stages.iter().map(|&stage| integer(live, f::glGetProgramPipelineiv, &[pipeline, stage])).collect()
        }
        [program, _] => vec![program],
    };
    programs.retain(|&program| program != 0);
    programs.dedup();
    programs
}

impl Reader {
    /// `None` if no context is current.
    pub fn read(&mut self, session: &mut Session, dispatches: bool) -> Option<State> {
        let (names, contexts) = (&session.names, &session.cursor.contexts);
        let look_up = |class: Class, name: u32| {
            names.recorded(class, if class.is_shared() { contexts.group().0 } else { contexts.id().0 }, name)
        };
        let live = &*session.contexts.live().ok()?;
        let mut reading = Reading { live, reader: self, look_up: &look_up, state: State::default() };
        reading.programs(&programs(live, dispatches));
        for (title, table) in TABLES {
            let rows = reading.rows(table);
            reading.add(title, rows);
        }
        if live.fixed_function {
            let mut rows = reading.rows(FIXED_FUNCTION);
            for &(name, pname, kind) in MATERIAL.iter().filter(|_| live.is_enabled(gl::LIGHTING)) {
                let shape = Shape::floats(1, if let Floats(count) = kind { count } else { 1 });
                let value = shape.asked(live, f::glGetMaterialfv, &[gl::FRONT, pname]);
                rows.extend(value.map(|value| (format!("material {name}"), value)));
            }
            reading.add("fixed function", rows);
        }
        Some(reading.state)
    }
}
