//! A linked program: all that it takes to link a copy, changed or not.

use super::reason::Reason;
use glapi::{Class, Func, Slot, f, gl};
use glstate::digest::digest;
use reel::{Call, Calls, Value};
use std::rc::Rc;

#[derive(Clone, Hash)]
pub struct Stage {
    pub kind: u32,
    pub source: Rc<str>,
}

/// What a shader can do that limits what can be done to its draws.
#[derive(Clone, Copy)]
pub enum Usage {
    /// It reads `gl_VertexID`, `gl_PrimitiveID` or the like.
    NumbersVertices,
    NumbersInstances,
    /// It reads `gl_FragCoord` or writes `gl_PointSize`.
    DependsOnResolution,
    /// To images, storage buffers or counters.
    WritesMemory,
    HasSubroutines,
    /// It addresses a texture by the number of a texel.
    FetchesTexels,
    ReadsFragCoord,
}

/// Answers questions about a program's code. The answers are worked out when they are first asked for.
pub trait Code {
    fn has(&self, usage: Usage) -> bool;
    /// Those that it uses. `None` if they are not all known.
    fn samplers(&self) -> Option<&[Sampler]>;
    /// The attribute that gives all lookups of a sampler their coordinates, and is used for nothing else.
    fn coordinates(&self, sampler: &str) -> Option<&str>;
    /// The first shader of a stage, as the preprocessor leaves it.
    fn preprocessed(&self, stage: u32) -> Option<&str>;
}

/// A sampler uniform, or an array of them.
#[derive(Clone)]
pub struct Sampler {
    pub name: String,
    pub target: u32,
    /// From its layout qualifier.
    pub first_unit: Option<u32>,
}

#[derive(Clone)]
pub struct Program {
    /// Stands for the program and all that is below.
    pub id: u64,
    pub is_es: bool,
    pub stages: Vec<Stage>,
    /// That of the recorded program, in its rewritten copies too.
    pub code: Rc<dyn Code>,
    /// Made by a pass, so lowering has to link it.
    pub is_ours: bool,
    /// Calls on the program. A copy keeps the recorded locations of its attributes, uniforms and blocks.
    before_link: Calls,
    after_link: Calls,
}

/// The call's values, with another program if it starts with one.
pub fn retarget(call: Call<'_>, program: u32) -> impl Iterator<Item = Value> {
    let named = call.func.slots.first().is_some_and(|param| param.class == Some(Class::Program));
    named.then_some(Value::Word(program.into())).into_iter().chain(call.values().skip(named.into()))
}

fn texts(text: &str) -> Value {
    Value::Data([&(text.len() as u32).to_le_bytes(), text.as_bytes()].concat().into())
}

fn naming(calls: &mut Calls, func: Func, words: &[u32], name: &str) {
    let words = words.iter().map(|&word| Value::Word(word.into()));
    calls.push(func, words.chain([Value::Data(name.as_bytes().to_vec().into())]));
}

impl Program {
    pub fn new(identity: u64, is_es: bool, stages: Vec<Stage>, before_link: Calls, code: Rc<dyn Code>) -> Program {
        let id = before_link.iter().fold(digest((identity, &stages)), |id, call| digest((id, call)));
        Program { id, is_es, stages, code, is_ours: false, before_link, after_link: Calls::default() }
    }

    pub fn has_storage_blocks(&self) -> bool {
        self.after_link.iter().any(|call| call.func == f::reelBlock && call.u32(1) == gl::SHADER_STORAGE_BLOCK)
    }

    /// The binding point of each uniform block. `None` if one has only that of its layout qualifier.
    pub fn block_bindings(&self) -> Option<Vec<u32>> {
        let blocks =
            self.after_link.iter().filter(|call| call.func == f::reelBlock && call.u32(1) == gl::UNIFORM_BLOCK);
        let binding = |block: Call| {
            let binds_it =
                |call: &Call| call.func.canonical == f::glUniformBlockBinding && call.words[1] == block.words[2];
            self.after_link.iter().rfind(binds_it).map(|call| call.u32(2))
        };
        blocks.map(binding).collect()
    }

    /// Takes in a call that follows the link.
    pub fn follow(&mut self, call: Call) {
        // Programs bind their blocks again and again, mostly to where they are.
        if call.func.canonical == f::glUniformBlockBinding {
            let is_last = |other: &Call| other.func == call.func && other.words[1] == call.words[1];
            if self.after_link.iter().rfind(is_last) == Some(call) {
                return;
            }
        }
        self.id = digest((self.id, call));
        self.after_link.extend([call]);
    }

    /// The recorded name of one of ours. Equal programs have equal names, whichever passes made them.
    pub fn name(&self) -> u32 {
        0x8000_0000 | (self.id as u32) << 2 >> 1
    }

    pub fn source(&self, kind: u32) -> Option<&str> {
        self.stages.iter().find(|stage| stage.kind == kind).map(|stage| &*stage.source)
    }

    /// Whether it is one vertex shader and at most one fragment shader, with no state that a copy would lack.
    pub fn copyable(&self) -> Result<(), Reason> {
        let count = |kind: u32| self.stages.iter().filter(|stage| stage.kind == kind).count();
        let fragments = count(gl::FRAGMENT_SHADER);
        let is_plain = count(gl::VERTEX_SHADER) == 1 && fragments <= 1 && self.stages.len() == 1 + fragments;
        if is_plain && !self.code.has(Usage::HasSubroutines) {
            Ok(())
        } else {
            Err("draws with other shaders than a vertex and a fragment shader")
        }
    }

    pub fn location(&self, uniform: &str) -> Option<u32> {
        let is_it = |call: &Call| call.func == f::reelUniform && call.bytes(2) == uniform.as_bytes();
        self.after_link.iter().find(is_it).map(|call| call.u32(1))
    }

    /// The array that feeds an attribute, or a built-in texture coordinate.
    pub fn attribute(&self, name: &str) -> Option<Slot> {
        if let Some(unit) = name.strip_prefix("gl_MultiTexCoord") {
            return Slot::tex_coord(unit.parse().ok()?);
        }
        let is_it = |call: &Call| call.func == f::reelAttribute && call.bytes(2) == name.as_bytes();
        Slot::generic(self.before_link.iter().rfind(is_it)?.u32(1))
    }

    /// A copy with other sources.
    pub fn rewritten(&self, rewrite: impl Fn(&Stage) -> Result<String, Reason>) -> Result<Program, Reason> {
        let stage = |stage: &Stage| Ok(Stage { kind: stage.kind, source: rewrite(stage)?.into() });
        let stages = self.stages.iter().map(stage).collect::<Result<Vec<_>, Reason>>()?;
        Ok(Program { id: digest((self.id, &stages)), stages, is_ours: true, ..self.clone() })
    }

    /// A copy that hands its positions to transform feedback.
    pub fn capturing(&self) -> Program {
        let mut copy = Program { id: digest((self.id, "capture")), is_ours: true, ..self.clone() };
        let [program, count, mode] = [0, 1, gl::INTERLEAVED_ATTRIBS].map(|word| Value::Word(word.into()));
        copy.before_link.push(f::glTransformFeedbackVaryings, [program, count, texts("gl_Position"), mode]);
        copy
    }

    pub fn bind_attribute(&mut self, index: u32, name: &str) {
        self.id = digest((self.id, index));
        naming(&mut self.before_link, f::reelAttribute, &[0, index], name);
    }

    /// Returns the recorded location that the uniform gets.
    pub fn add_uniform(&mut self, name: &str) -> u32 {
        let location = 0x4000_0000 + self.after_link.len() as u32;
        naming(&mut self.after_link, f::reelUniform, &[0, location], name);
        location
    }

    /// Forgets a block that its source no longer has.
    pub fn remove_block(&mut self, name: &str) {
        let is_it = |call: &Call| call.func == f::reelBlock && call.bytes(3) == name.as_bytes();
        let index = self.after_link.iter().find(is_it).map(|call| call.words[2]);
        let binds_it = |call: &Call| call.func.canonical == f::glUniformBlockBinding && Some(call.words[1]) == index;
        self.after_link = self.after_link.iter().filter(|call| !is_it(call) && !binds_it(call)).collect();
    }

    pub fn add_block(&mut self, name: &str, binding: u32) {
        let index = 0x4000_0000 + binding;
        self.id = digest((self.id, binding));
        naming(&mut self.after_link, f::reelBlock, &[0, gl::UNIFORM_BLOCK, index], name);
        self.after_link.push_words(f::glUniformBlockBinding, &[0, index, binding]);
    }

    /// Appends the calls that make one of ours.
    pub fn link(&self, out: &mut Calls) {
        let (program, part) = (self.name(), self.name() + 1);
        let on_program =
            |out: &mut Calls, calls: &Calls| calls.iter().for_each(|call| out.push(call.func, retarget(call, program)));
        out.push_words(f::reelLoading, &[true]);
        out.push_words(f::reelOnce, &[program]);
        out.push_words(f::glCreateProgram, &[program]);
        for stage in &self.stages {
            out.push_words(f::glCreateShader, &[stage.kind, part]);
            out.push(
                f::glShaderSource,
                [Value::Word(part.into()), Value::Word(1), texts(&stage.source), Value::Word(0)],
            );
            out.push_words(f::glCompileShader, &[part]);
            out.push_words(f::glAttachShader, &[program, part]);
            out.push_words(f::glDeleteShader, &[part]);
        }
        on_program(out, &self.before_link);
        out.push_words(f::glLinkProgram, &[program]);
        on_program(out, &self.after_link);
        out.push_words(f::reelOnce, &[0u32]);
        out.push_words(f::reelLoading, &[false]);
    }
}
