//! Rewrites a program so that some of its uniforms are constants, which lets the compiler fold them and drop branches.
//!
//! Positions must not change by a bit, since another program may draw the same surface. So a vertex shader gets only
//! whole numbers and booleans as constants, and keeps reading its floats.

use super::source::{REPLACED, Source};
use crate::ir::frame::Draw;
use crate::ir::program::{Program, Stage};
use crate::ir::reason::Reason;
use crate::ir::region::Bound;
use crate::ir::variety::Variety;
use glapi::state::Key;
use glapi::{Scalar, f, gl};
use glstate::live::{Interface, Uniform};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Float,
    Int,
    Uint,
    Bool,
}

/// Each with its types of one to four components.
const KINDS: [(Kind, [u32; 4]); 4] = [
    (Kind::Float, [gl::FLOAT, gl::FLOAT_VEC2, gl::FLOAT_VEC3, gl::FLOAT_VEC4]),
    (Kind::Int, [gl::INT, gl::INT_VEC2, gl::INT_VEC3, gl::INT_VEC4]),
    (Kind::Uint, [gl::UNSIGNED_INT, gl::UNSIGNED_INT_VEC2, gl::UNSIGNED_INT_VEC3, gl::UNSIGNED_INT_VEC4]),
    (Kind::Bool, [gl::BOOL, gl::BOOL_VEC2, gl::BOOL_VEC3, gl::BOOL_VEC4]),
];

impl Kind {
    /// The name of its scalar, and the letter before `vec`.
    fn names(self) -> [&'static str; 2] {
        match self {
            Kind::Float => ["float", ""],
            Kind::Int => ["int", "i"],
            Kind::Uint => ["uint", "u"],
            Kind::Bool => ["bool", "b"],
        }
    }

    /// `None` for a number that compilers may read differently.
    fn literal(self, number: f64) -> Option<String> {
        match self {
            Kind::Float => (number == 0.0 || (number as f32).is_normal()).then(|| format!("{:?}", number as f32)),
            Kind::Int => (number > f64::from(i32::MIN)).then(|| format!("{}", number as i32)),
            Kind::Uint => Some(format!("{}u", number as u32)),
            Kind::Bool => Some(format!("{}", number != 0.0)),
        }
    }
}

#[derive(Clone)]
enum Storage {
    /// One that is never set is 0, unless it has an initialiser.
    Loose {
        location: u32,
        starts_at_0: bool,
    },
    Member {
        block: String,
        binding: u32,
        offset: usize,
    },
}

/// A scalar or vector uniform that the shaders can take as a constant.
#[derive(Clone)]
pub struct Foldable {
    /// With a dot, for a field of a structure.
    name: String,
    kind: Kind,
    size: usize,
    storage: Storage,
}

/// Whether the code names the structure only to take fields from it, so that nothing else can have its name.
fn has_only_fields(source: &Source, structure: &str) -> bool {
    source.uses(&source.declarations(None, structure)).iter().all(|&at| source.at(at + 1) == ".")
}

impl Foldable {
    fn new(uniform: &Uniform, interface: &Interface, program: &Program, sources: &[(u32, Source)]) -> Option<Foldable> {
        let place =
            |(kind, types): &(Kind, [u32; 4])| Some((*kind, types.iter().position(|&ty| ty == uniform.ty)? + 1));
        let (kind, size) = KINDS.iter().find_map(place)?;
        let block = uniform.block.and_then(|block| interface.blocks.get(block));
        let name = block.map_or(&*uniform.name, |block| uniform.member_name(&block.name));
        let (declared_as, field) = name.split_once('.').map_or((name, None), |(outer, field)| (outer, Some(field)));
        let (mut is_folded, mut starts_at_0) = (false, true);
        for (stage, source) in sources {
            let declarations = source.declarations(block.map(|block| &*block.name), declared_as);
            let (is_used, keeps_it) = (!source.uses(&declarations).is_empty(), keeps_uniform(*stage, kind));
            let fits = match field {
                Some(field) => block.is_none() && !field.contains(['.', '[']) && has_only_fields(source, declared_as),
                // A loose uniform cannot stay in one stage and go from the other.
                None => block.is_some() || !(is_used && keeps_it),
            };
            // Branches of an `#if` inside one block would each bring a variable.
            if !fits || declarations.windows(2).any(|pair| pair[0].end == pair[1].end) {
                return None;
            }
            is_folded |= is_used && !keeps_it;
            starts_at_0 &= declarations.iter().all(|declared| declared.declarator.len() == 1);
        }
        let storage = match block {
            Some(block) => {
                Storage::Member { block: block.name.clone(), binding: block.binding, offset: uniform.offset as usize }
            }
            None => Storage::Loose { location: program.location(name)?, starts_at_0 },
        };
        is_folded.then(|| Foldable { name: name.to_owned(), kind, size, storage })
    }

    /// Arrays and matrices are not among them.
    pub fn all(program: &Program, interface: &Interface) -> Vec<Foldable> {
        let sources = Vec::from_iter(program.stages.iter().map(|stage| (stage.kind, Source::new(&stage.source))));
        interface.uniforms.iter().filter_map(|uniform| Foldable::new(uniform, interface, program, &sources)).collect()
    }

    /// Whether it is of a type that chooses branches and counts loops.
    pub fn is_switch(&self) -> bool {
        self.kind != Kind::Float && self.size == 1
    }

    /// How many values it had, if that is known.
    pub fn values(&self, variety: &Variety) -> Option<usize> {
        match self.storage {
            Storage::Loose { location, .. } => variety.of_loose(location),
            Storage::Member { binding, offset, .. } => variety.of_words(binding, offset / 4..offset / 4 + self.size),
        }
    }

    fn numbers(&self, draw: &Draw) -> Option<Vec<f64>> {
        match self.storage {
            Storage::Loose { location, starts_at_0 } => {
                let Some(setting) = draw.uniforms.get(Key::new(f::glUniform1f, location, 0)) else {
                    return starts_at_0.then(|| vec![0.0; self.size]);
                };
                let call = setting.call();
                let first = call.func.position("value").or(call.func.position("v0"))?;
                let ty = call.func.slots[first].ty;
                // GL refuses a call of another type, and keeps the value before it.
                let fits = matches!(
                    (self.kind, ty),
                    (Kind::Float, Scalar::F32) | (Kind::Int, Scalar::I32) | (Kind::Uint, Scalar::U32) | (Kind::Bool, _)
                );
                let words = (first..call.words.len()).flat_map(|slot| call.elements(slot));
                fits.then(|| words.map(|word| ty.number(word)).collect())
            }
            Storage::Member { binding, offset, .. } => {
                let bytes = offset as u64..(offset + 4 * self.size) as u64;
                let number = |word: &[u8; 4]| match self.kind {
                    Kind::Float => f64::from(f32::from_le_bytes(*word)),
                    Kind::Int => f64::from(i32::from_le_bytes(*word)),
                    Kind::Uint | Kind::Bool => f64::from(u32::from_le_bytes(*word)),
                };
                let bound = Bound::find(&draw.state.settings, &draw.state.regions, binding, bytes)?;
                Some(bound.bytes().as_chunks().0.iter().map(number).collect())
            }
        }
    }

    /// The draw's value in GLSL, if it is known.
    pub fn read(&self, draw: &Draw) -> Option<String> {
        let numbers = self.numbers(draw).filter(|numbers| numbers.len() == self.size)?;
        let literals = numbers.into_iter().map(|number| self.kind.literal(number)).collect::<Option<Vec<_>>>()?;
        let ([scalar, letter], size) = (self.kind.names(), self.size);
        let ty = if size == 1 { scalar.to_owned() } else { format!("{letter}vec{size}") };
        Some(format!("{ty}({})", literals.join(", ")))
    }

    /// The location that a program no longer has once this is a constant.
    pub fn freed_location(&self) -> Option<u32> {
        match self.storage {
            Storage::Loose { location, .. } if !self.name.contains('.') => Some(location),
            _ => None,
        }
    }

    fn fold(&self, source: &mut Source, stage: u32, value: &str) -> Result<(), Reason> {
        let block = if let Storage::Member { block, .. } = &self.storage { Some(&**block) } else { None };
        match (self.name.split_once('.'), keeps_uniform(stage, self.kind)) {
            (Some((structure, field)), false) if !source.declarations(None, structure).is_empty() => {
                source.replace_all(&[structure, ".", field], value);
            }
            (Some(_), _) => {}
            (None, false) => _ = source.substitute(block, &self.name, value)?,
            // A block's members have to have the same names in all stages.
            (None, true) => {
                let Some(declared) = source.declarations(block, &self.name).pop() else { return Ok(()) };
                let reference = source.reference(&declared);
                let itself = format!("{}{REPLACED}{}", reference[..reference.len() - 1].concat(), self.name);
                source.substitute(block, &self.name, &itself)?;
            }
        }
        Ok(())
    }
}

fn keeps_uniform(stage: u32, kind: Kind) -> bool {
    stage == gl::VERTEX_SHADER && kind == Kind::Float
}

/// Each of `constants` has its value in GLSL.
pub fn folded(program: &Program, constants: &[(&Foldable, &str)]) -> Result<Program, Reason> {
    program.rewritten(|stage: &Stage| {
        let mut source = Source::new(&stage.source);
        constants.iter().try_for_each(|(uniform, value)| uniform.fold(&mut source, stage.kind, value))?;
        source.finish()
    })
}
