//! What shaders do that limits what can be done to their draws, and which textures they sample.
//!
//! Engines' shaders are mostly `#ifdef` and macros, so a word in the text proves nothing. But parsing is slow, and a
//! word that is not in the text is not used. So a shader is parsed only once a draw uses it and its text leaves a doubt.

use super::lookups::coordinates;
use super::parse::{Dialect, Parsed, parse};
use super::source::Source;
use crate::ir::program::{Code, Program, Sampler, Stage, Usage};
use glapi::gl;
use reel::Calls;
use std::cell::OnceCell;
use std::rc::Rc;

/// Inputs that change when geometry moves within a buffer or joins another draw. Each also stands for its longer names.
const NUMBERING: [&str; 5] = ["gl_VertexID", "gl_PrimitiveID", "gl_BaseVertex", "gl_BaseInstance", "gl_DrawID"];
const MEMORY_WRITES: [&str; 3] = ["imageStore", "imageAtomic", "atomic"];

/// The target of each kind of sampler, by what follows `sampler` in its type.
const SAMPLERS: [(&str, u32); 11] = [
    ("1D", gl::TEXTURE_1D),
    ("2D", gl::TEXTURE_2D),
    ("3D", gl::TEXTURE_3D),
    ("Cube", gl::TEXTURE_CUBE_MAP),
    ("1DArray", gl::TEXTURE_1D_ARRAY),
    ("2DArray", gl::TEXTURE_2D_ARRAY),
    ("CubeArray", gl::TEXTURE_CUBE_MAP_ARRAY),
    ("2DRect", gl::TEXTURE_RECTANGLE),
    ("Buffer", gl::TEXTURE_BUFFER),
    ("2DMS", gl::TEXTURE_2D_MULTISAMPLE),
    ("2DMSArray", gl::TEXTURE_2D_MULTISAMPLE_ARRAY),
];

/// A compiled shader.
pub struct Shader {
    stage: Stage,
    dialect: Rc<Dialect>,
    parsed: OnceCell<Parsed>,
    /// By [`Usage`].
    answers: [OnceCell<bool>; 7],
}

impl Shader {
    pub fn new(stage: Stage, dialect: Rc<Dialect>) -> Rc<Shader> {
        Rc::new(Shader { stage, dialect, parsed: OnceCell::new(), answers: Default::default() })
    }

    fn parsed(&self) -> &Parsed {
        self.parsed.get_or_init(|| parse(&self.stage.source, &self.dialect))
    }

    /// Macros can paste a word together, and a backslash can split one.
    fn hides_words(&self) -> bool {
        let text = &self.stage.source;
        let splits_word =
            |(at, _): (usize, &str)| text[..at].ends_with(|last: char| last.is_alphanumeric() || last == '_');
        text.contains("##") || text.match_indices('\\').any(splits_word)
    }

    fn may_mention(&self, word: &str) -> bool {
        self.stage.source.contains(word) || self.hides_words()
    }

    /// Whether it uses a word that starts with one of these.
    fn uses(&self, stems: &[&str]) -> bool {
        stems.iter().any(|stem| self.may_mention(stem) && self.parsed().words.iter().any(|word| word.starts_with(stem)))
    }

    pub fn has(&self, usage: Usage) -> bool {
        // `buffer` is in many names and comments, so its tokens are looked at first.
        let may_have_storage =
            || self.may_mention("buffer") && (self.hides_words() || Source::new(&self.stage.source).mentions("buffer"));
        *self.answers[usage as usize].get_or_init(|| match usage {
            Usage::NumbersVertices => self.uses(&NUMBERING),
            Usage::NumbersInstances => self.uses(&["gl_InstanceID"]),
            Usage::DependsOnResolution => self.uses(&["gl_FragCoord", "gl_PointSize"]),
            Usage::WritesMemory => {
                self.uses(&MEMORY_WRITES) || may_have_storage() && self.parsed().has_writable_storage
            }
            Usage::HasSubroutines => self.uses(&["subroutine"]),
            Usage::FetchesTexels => self.uses(&["texelFetch", "imageLoad"]),
            Usage::ReadsFragCoord => self.uses(&["gl_FragCoord"]),
        })
    }

    /// `None` if they are not all known, as when one is in a structure.
    fn samplers(&self) -> Option<Vec<Sampler>> {
        if !self.may_mention("sampler") {
            return Some(Vec::new());
        }
        let (parsed, mut samplers) = (self.parsed(), Vec::new());
        for uniform in parsed.uniforms.as_ref()?.iter().filter(|uniform| parsed.words.contains(&uniform.name)) {
            if let Some(shape) = uniform.ty.trim_start_matches(['i', 'u']).strip_prefix("sampler") {
                let (_, target) = SAMPLERS.into_iter().find(|(name, _)| *name == shape.trim_end_matches("Shadow"))?;
                samplers.push(Sampler { name: uniform.name.clone(), target, first_unit: uniform.binding.ok()? });
            }
        }
        (!parsed.has_sampler_in_structure).then_some(samplers)
    }
}

struct Linked {
    shaders: Vec<Rc<Shader>>,
    samplers: OnceCell<Option<Vec<Sampler>>>,
    /// Each sampler that has such an attribute, with that.
    coordinates: OnceCell<Vec<(String, String)>>,
}

impl Code for Linked {
    fn has(&self, usage: Usage) -> bool {
        self.shaders.iter().any(|shader| shader.has(usage))
    }

    fn samplers(&self) -> Option<&[Sampler]> {
        let find = || Some(self.shaders.iter().map(|shader| shader.samplers()).collect::<Option<Vec<_>>>()?.concat());
        self.samplers.get_or_init(find).as_deref()
    }

    fn preprocessed(&self, stage: u32) -> Option<&str> {
        self.shaders.iter().find(|shader| shader.stage.kind == stage)?.parsed().code.as_deref()
    }

    fn coordinates(&self, sampler: &str) -> Option<&str> {
        let flow = |kind| self.shaders.iter().find(|shader| shader.stage.kind == kind)?.parsed().flow.as_ref();
        let find = |Sampler { name, .. }: &Sampler| {
            let attribute = coordinates(flow(gl::VERTEX_SHADER)?, flow(gl::FRAGMENT_SHADER)?, name)?;
            (self.shaders.len() == 2).then(|| (name.clone(), attribute.to_owned()))
        };
        let all = self.coordinates.get_or_init(|| self.samplers().into_iter().flatten().filter_map(find).collect());
        all.iter().find(|(name, _)| name == sampler).map(|(_, attribute)| &**attribute)
    }
}

/// The program that these shaders link to. `identity` tells it from others with the same sources.
pub fn link(identity: u64, shaders: Vec<Rc<Shader>>, before_link: Calls) -> Program {
    let is_es = shaders.iter().any(|shader| shader.dialect.is_es);
    let stages = shaders.iter().map(|shader| shader.stage.clone()).collect();
    let code = Linked { shaders, samplers: OnceCell::new(), coordinates: OnceCell::new() };
    Program::new(identity, is_es, stages, before_link, Rc::new(code))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shader(text: &str, is_es: bool, extensions: &str) -> Rc<Shader> {
        let dialect = Dialect { is_es, extensions: extensions.to_owned() };
        Shader::new(Stage { kind: gl::VERTEX_SHADER, source: text.into() }, Rc::new(dialect))
    }

    fn numbers(text: &str) -> bool {
        shader(text, false, "GL_ARB_here").has(Usage::NumbersVertices)
    }

    #[test]
    fn a_word_counts_only_where_main_comes_to_use_it() {
        let main = |before: &str, body: &str| format!("#version 330\n{before}\nvoid main() {{ {body}; }}");
        for (before, body, expected) in [
            ("#define ID gl_VertexID", "1", false),
            ("#define ID gl_VertexID", "ID", true),
            ("// gl_VertexID", "1", false),
            ("#define GL(name) gl_ ## name", "GL(VertexID)", true),
            ("", "gl_Vertex\\\nID", true),
            ("int id() { return gl_VertexID; }", "1", false),
            ("int id() { return gl_VertexID; }\nint outer() { return id(); }", "outer()", true),
            ("int global = gl_VertexID;", "1", true),
            ("int id() { return gl_VertexID; }\nint elsewhere();", "elsewhere()", true),
        ] {
            assert_eq!(numbers(&main(before, body)), expected, "{before} / {body}");
        }
    }

    #[test]
    fn branches_follow_the_version_and_the_drivers_macros() {
        let guarded = |version: &str, test: &str| {
            format!("#version {version}\nvoid main() {{\n#if {test}\nint id = gl_VertexID;\n#endif\n}}")
        };
        for (version, test, expected) in [
            ("330", "defined(GL_ES)", false),
            ("300 es", "defined(GL_ES)", true),
            ("330", "defined(GL_ARB_here)", true),
            ("330", "defined(GL_ARB_gpu_shader5)", false),
            ("330", "__VERSION__ >= 400", false),
            ("410 core", "__VERSION__ >= 400 && GL_core_profile", true),
        ] {
            assert_eq!(numbers(&guarded(version, test)), expected, "{version} / {test}");
        }
        assert!(!numbers("#version 330\n#extension GL_ARB_here : require\n#define ID gl_VertexID\nvoid main() {}"));
    }

    #[test]
    fn a_shader_that_cannot_be_parsed_is_taken_at_its_words() {
        assert!(numbers("int unused() { return gl_VertexID; } void main() { ) }"));
        assert!(numbers("#error\n#define ID gl_VertexID\nvoid main() {}"));
        assert!(numbers(&format!(
            "int unused() {{ return gl_VertexID; }} void main() {{ 1{}; }}",
            "+1".repeat(200_000)
        )));
    }

    #[test]
    fn endless_macros_and_branches_neither_hang_nor_overflow_the_stack() {
        let with = |before: String, body: &str| {
            numbers(&format!("#define ID gl_VertexID\n{before}\nvoid main() {{ {body}; }}"))
        };
        let doubling = |count| String::from_iter((0..count).map(|n| format!("#define A{} A{n} + A{n}\n", n + 1)));
        assert!(!with(doubling(4), "A4") && with(doubling(40), "A40"));
        let nested = format!("{}1{}", "TWICE(".repeat(40), ")".repeat(40));
        assert!(with("#define TWICE(x) x + x".to_owned(), &nested));
        let chain = |count| format!("void unused() {{ ID; {}; }}", "if (true) 1; else ".repeat(count));
        assert!(!with(chain(900), "1") && with(chain(50_000), "1"));
    }

    #[test]
    fn only_storage_that_can_be_written_is_a_side_effect() {
        let writes = |block: &str| {
            shader(&format!("#version 430\n{block}\nvoid main() {{}}"), false, "").has(Usage::WritesMemory)
        };
        assert!(writes("layout(std430) buffer B { int n; };"));
        assert!(!writes("readonly restrict buffer B { int n; };"));
        assert!(!writes("#ifdef COUNT\nbuffer B { int n; };\n#endif"));
    }

    #[test]
    fn samplers_have_their_targets_and_units() {
        let samplers = |text: &str| {
            let all = shader(text, false, "").samplers()?;
            Some(Vec::from_iter(all.into_iter().map(|sampler| (sampler.name, sampler.target, sampler.first_unit))))
        };
        let text = "#version 420\nuniform sampler2DShadow shade, unused;\nlayout(binding = 3) uniform usamplerCube sky;
            void main() { texture(shade, vec3(0)); texture(sky, vec3(0)); }";
        let expected = [("shade".to_owned(), gl::TEXTURE_2D, None), ("sky".to_owned(), gl::TEXTURE_CUBE_MAP, Some(3))];
        assert_eq!(samplers(text), Some(expected.to_vec()));
        assert_eq!(
            samplers("struct M { sampler2D map; }; uniform M m; void main() { texture2D(m.map, vec2(0)); }"),
            None
        );
    }
}
