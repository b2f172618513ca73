//! Finds out whether a program's sprites may be cut: whether new corners inside them get what interpolation gave, and
//! what a fragment comes to where its texel is clear.

mod run;
mod value;

pub use value::{Input, Lane};

use super::limits::can_parse;
use super::parse::has;
use super::source::Source;
use crate::ir::program::Program;
use crate::ir::reason::Reason;
use glapi::{Slot, gl};
use glsl_lang::ast::{self, InterpolationQualifierData, StorageQualifierData as Storage, TypeQualifierSpecData};
use glsl_lang::parse::DefaultParse;
use run::{Run, Stop, declared, type_name};
use value::Value;

const LOST: Reason = "sprites whose shader could not be followed";
const BENT: Reason = "sprites whose vertex shader is not linear in their corners";
const UNITS: u32 = 8;

/// Which parts of a colour are 0.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
pub struct Zeros {
    pub rgb: bool,
    pub alpha: bool,
}

impl Zeros {
    /// The ways in which a texel can be clear.
    pub const CLEAR: [Zeros; 3] =
        [Zeros { rgb: false, alpha: true }, Zeros { rgb: true, alpha: false }, Zeros { rgb: true, alpha: true }];
}

/// A texture that is looked up with coordinates from the mesh.
pub struct Lookup {
    pub sampler: String,
    /// Both are [`Lane::Scaled`].
    pub coordinates: [Lane; 2],
    /// For each of [`Zeros::CLEAR`] in the texel: what is then 0 in the fragment, or `None` if that is discarded.
    pub fragments: [Option<Zeros>; 3],
}

/// A variable that goes from one stage to the next: the name by which both know it, and its own.
struct Passed {
    link: String,
    name: String,
    is_interpolated: bool,
}

fn is_interpolated(qualifier: &ast::TypeQualifier) -> bool {
    qualifier.qualifiers.iter().all(|spec| match &**spec {
        TypeQualifierSpecData::Interpolation(kind) => **kind == InterpolationQualifierData::Smooth,
        _ => true,
    })
}

/// Declares the globals and returns the outputs. `input` gives the value of an input, from what it is and its type.
fn declare(
    run: &mut Run,
    tree: &ast::TranslationUnit,
    stage: u32,
    input: impl Fn(&Passed, &str) -> Option<Value>,
) -> Result<Vec<Passed>, Reason> {
    let mut outputs = Vec::new();
    let declarations = tree.0.iter().filter_map(|declaration| match &**declaration {
        ast::ExternalDeclarationData::Declaration(declaration) => Some(declaration),
        _ => None,
    });
    for declaration in declarations {
        let (mut variables, mut qualifier) = (Vec::new(), None);
        if let ast::DeclarationData::InitDeclaratorList(list) = &**declaration {
            qualifier = list.head.ty.qualifier.as_ref();
            for (name, ty, initialiser) in declared(declaration) {
                let is_interpolated = qualifier.is_none_or(is_interpolated);
                variables.push((Passed { link: name.into(), name: name.into(), is_interpolated }, ty, initialiser));
            }
        } else if let ast::DeclarationData::Block(block) = &**declaration {
            qualifier = Some(&block.qualifier);
            let instance = block.identifier.as_ref().map_or(String::new(), |name| format!("{}.", name.ident.0));
            for (field, name) in
                block.fields.iter().flat_map(|field| field.identifiers.iter().map(move |it| (field, it)))
            {
                let passed = Passed {
                    link: format!("{}.{}", block.name.0, name.ident.0),
                    name: format!("{instance}{}", name.ident.0),
                    is_interpolated: field.qualifier.iter().chain(qualifier).all(is_interpolated),
                };
                variables.push((passed, type_name(&field.ty, name.array_spec.is_some()), None));
            }
        }
        let is = |storage: Storage| qualifier.is_some_and(|qualifier| has(qualifier, storage));
        let is_vertex = stage == gl::VERTEX_SHADER;
        for (passed, ty, initialiser) in variables.into_iter().filter(|(passed, ..)| !passed.name.starts_with("gl_")) {
            let value = if ty.contains("sampler") {
                Value::Sampler { name: passed.name.clone(), ty }
            } else if is(Storage::Uniform) || is(Storage::Buffer) {
                Value::filled(&ty, Lane::Flat)
            } else if is(Storage::In) || is(Storage::Attribute) || is(Storage::Varying) && !is_vertex {
                input(&passed, &ty).ok_or(BENT)?.into_type(&ty)
            } else {
                run.initial(&ty, initialiser).or(Err(LOST))?
            };
            run.add_global(passed.name.clone(), value);
            outputs.extend((is(Storage::Out) || is(Storage::Varying) && is_vertex).then_some(passed));
        }
    }
    Ok(outputs)
}

fn global<'a>(run: &'a Run, name: &str) -> &'a Value {
    run.globals.iter().rfind(|global| global.name == name).map_or(&Value::Whole(Lane::Any), |global| &global.value)
}

/// Both stages of a program.
pub struct Shaders {
    vertex: ast::TranslationUnit,
    fragment: ast::TranslationUnit,
}

impl Shaders {
    pub fn of(program: &Program) -> Result<Shaders, Reason> {
        program.copyable()?;
        let tree = |stage| {
            let code = program.code.preprocessed(stage).filter(|code| can_parse(&Source::new(code)));
            code.and_then(|code| ast::TranslationUnit::parse(code).ok()).ok_or(LOST)
        };
        Ok(Shaders { vertex: tree(gl::VERTEX_SHADER)?, fragment: tree(gl::FRAGMENT_SHADER)? })
    }

    /// What the vertex shader sends on, by the names that link the stages.
    fn varyings(&self, program: &Program, varies: &dyn Fn(Input) -> bool) -> Result<Vec<(String, Value)>, Reason> {
        let attribute = |slot: Option<Slot>, size: usize| {
            let lane = |component| match slot.map(|slot| Input { slot, component }) {
                Some(input) if varies(input) => Lane::Scaled { input, scale: 1.0, offset: 0.0 },
                Some(_) => Lane::Flat,
                None => Lane::Any,
            };
            Value::Vector((0..size).map(lane).collect())
        };
        let mut lookup = |_: &str, at: [Lane; 2]| Value::filled("vec4", Lane::bent(at[0].degree().max(at[1].degree())));
        let mut run = Run::new(&self.vertex, &mut lookup);
        run.add_global("gl_Vertex".into(), attribute(Some(Slot::VERTEX), 4));
        run.add_global("gl_Normal".into(), attribute(Some(Slot::NORMAL), 3));
        run.add_global("gl_Color".into(), attribute(Some(Slot::COLOR), 4));
        (0..UNITS)
            .for_each(|unit| run.add_global(format!("gl_MultiTexCoord{unit}"), attribute(Slot::tex_coord(unit), 4)));
        let fixed = ["gl_Position", "gl_ClipVertex", "gl_FrontColor", "gl_BackColor"].map(str::to_owned);
        let fixed = Vec::from_iter(fixed.into_iter().chain((0..UNITS).map(|unit| format!("gl_TexCoord[{unit}]"))));
        fixed.iter().for_each(|name| run.add_global(name.clone(), Value::filled("vec4", Lane::Unset)));
        let outputs = declare(&mut run, &self.vertex, gl::VERTEX_SHADER, |passed, ty| {
            Some(
                value::size(ty)
                    .map_or(Value::Whole(Lane::Any), |size| attribute(program.attribute(&passed.name), size)),
            )
        })?;
        run.call("main", &[]).or(Err(LOST))?;
        // Colours are clamped at the corners, and may be shaded flat.
        if fixed.iter().any(|name| global(&run, name).degree() > u8::from(!name.ends_with("Color"))) {
            return Err(BENT);
        }
        let sent = |passed: Passed| match global(&run, &passed.name) {
            value if passed.is_interpolated || value.degree() == 0 => (passed.link, value.clone()),
            _ => (passed.link, Value::Whole(Lane::Any)),
        };
        let fixed =
            fixed.iter().filter(|name| name.ends_with(']')).map(|name| (name.clone(), global(&run, name).clone()));
        Ok(outputs.into_iter().map(sent).chain(fixed).collect())
    }

    /// What is 0 in the fragment's colour, or `None` if it is discarded.
    fn shade(
        &self,
        varyings: &[(String, Value)],
        lookup: &mut dyn FnMut(&str, [Lane; 2]) -> Value,
    ) -> Result<Option<Zeros>, Reason> {
        let mut run = Run::new(&self.fragment, lookup);
        for (name, value) in varyings.iter().filter(|(name, _)| name.starts_with("gl_")) {
            run.add_global(name.clone(), value.clone());
        }
        run.add_global("gl_Color".into(), Value::filled("vec4", Lane::Flat));
        run.add_global("gl_FragCoord".into(), Value::filled("vec4", Lane::Any));
        let fixed = ["gl_FragColor", "gl_FragData[0]"];
        fixed.iter().for_each(|&name| run.add_global(name.into(), Value::filled("vec4", Lane::Unset)));
        let outputs = declare(&mut run, &self.fragment, gl::FRAGMENT_SHADER, |passed, _| {
            let (_, value) = varyings.iter().find(|(link, _)| *link == passed.link)?;
            (value.degree() <= u8::from(passed.is_interpolated)).then(|| value.clone())
        })?;
        match run.call("main", &[]) {
            Err(Stop::Discarded) => return Ok(None),
            ending => ending.or(Err(LOST))?,
        };
        let colours = outputs.iter().map(|output| &*output.name).chain(fixed).map(|name| global(&run, name));
        let written = Vec::from_iter(colours.filter(|&colour| *colour != Value::filled("vec4", Lane::Unset)));
        let is_zero = |index| matches!(written[..], [colour] if colour.lane(index) == Lane::Number(0.0));
        Ok(Some(Zeros { rgb: (0..3).all(is_zero), alpha: is_zero(3) }))
    }

    /// `varies` says which components of the attributes differ between the corners of a sprite.
    pub fn lookups(&self, program: &Program, varies: &dyn Fn(Input) -> bool) -> Result<Vec<Lookup>, Reason> {
        let (varyings, mut found) = (self.varyings(program, varies)?, Vec::new());
        self.shade(&varyings, &mut |sampler, at| {
            let lookup = (sampler.to_owned(), at);
            if at.iter().all(|lane| matches!(lane, Lane::Scaled { .. })) && !found.contains(&lookup) {
                found.push(lookup);
            }
            Value::filled("vec4", Lane::Any)
        })?;
        let with_fragments = |(sampler, coordinates): (String, [Lane; 2])| {
            let [first, second, third] = Zeros::CLEAR.map(|Zeros { rgb, alpha }| {
                self.shade(&varyings, &mut |name, at| {
                    let lane = |is_zero| {
                        if is_zero && name == sampler && at == coordinates { Lane::Number(0.0) } else { Lane::Any }
                    };
                    Value::Vector([rgb, rgb, rgb, alpha].map(lane).to_vec())
                })
            });
            Ok(Lookup { fragments: [first?, second?, third?], sampler, coordinates })
        };
        found.into_iter().take(UNITS as usize).map(with_fragments).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::glsl::usage::{Shader, link};
    use crate::ir::program::Stage;
    use std::rc::Rc;

    const PLACE: &str = "gl_Position = m * gl_Vertex; at = gl_MultiTexCoord0.st";

    /// What the fragment comes to where the texel's alpha is 0.
    fn at_clear_texel(vertex: &str, functions: &str, fragment: &str) -> Result<Option<Zeros>, Reason> {
        let shared = "uniform mat4 m; uniform vec4 tint; varying vec2 at; varying float more; uniform sampler2D image;";
        let vertex = format!("{shared} void main() {{ {vertex}; }}");
        let fragment = format!("{shared} {functions} void main() {{ vec4 c = texture2D(image, at); {fragment}; }}");
        let shaders = [(gl::VERTEX_SHADER, vertex), (gl::FRAGMENT_SHADER, fragment)]
            .map(|(kind, source)| Shader::new(Stage { kind, source: source.into() }, Rc::default()));
        let program = link(0, shaders.into(), Default::default());
        let lookups =
            Shaders::of(&program)?.lookups(&program, &|input| input.slot != Slot::COLOR && input.component < 2)?;
        lookups.first().map(|lookup| lookup.fragments[0]).ok_or("no lookup")
    }

    #[test]
    fn a_clear_texel_is_followed_through_products_functions_and_branches() {
        let functions =
            "vec4 f(vec4 x) { if (tint.x > 0.) return x; return 2. * x; } void g(inout vec4 x) { x.a += .1; }";
        for (fragment, has_no_alpha) in [
            ("gl_FragColor = c * tint", true),
            ("gl_FragColor = vec4(sin(c.rgb), clamp(3. * c.a, 0., 1.))", true),
            ("gl_FragColor = f(c)", true),
            ("for (int i = 0; i < 4; i++) c.rgb += tint.rgb; gl_FragColor = c", true),
            ("gl_FragColor = c + tint", false),
            ("gl_FragColor = m * c", false),
            ("gl_FragColor = c.argb", false),
            ("g(c); gl_FragColor = c", false),
            ("if (at.x > .5) c.a = 1.; gl_FragColor = c", false),
            ("if (tint.x > .5) { gl_FragColor = tint; return; } gl_FragColor = c", false),
            ("float a = 0.; for (int i = 0; i < 4; i++) { c.a = a; a = 1.; } gl_FragColor = c", false),
            ("gl_FragColor = c + texture2D(image, at + .1)", false),
        ] {
            assert_eq!(at_clear_texel(PLACE, functions, fragment).unwrap().unwrap().alpha, has_no_alpha, "{fragment}");
        }
    }

    #[test]
    fn only_a_certain_discard_counts() {
        let discards = |fragment| at_clear_texel(PLACE, "", fragment).unwrap().is_none();
        assert!(discards("if (c.a < .5) discard") && discards("if (c.a == 0. || tint.x > 0.) discard"));
        assert!(!discards("if (c.a < tint.a) discard") && !discards("if (at.x > .5) return; discard"));
    }

    #[test]
    fn what_interpolation_would_not_give_at_a_new_corner_counts_against_it() {
        let with = |more: &str| at_clear_texel(&format!("{PLACE}; {more}"), "", "gl_FragColor = c * more").err();
        assert_eq!([with("more = 2. * gl_Vertex.x + tint.x"), with("more = sin(tint.x)")], [None; 2]);
        for more in
            ["more = length(gl_Vertex)", "more = gl_Vertex.x * gl_Vertex.y", "gl_Position.y += sin(gl_Vertex.x)"]
        {
            assert_eq!(with(more), Some(BENT), "{more}");
        }
        assert_eq!(with("at *= tint.xy"), Some("no lookup"));
    }
}
