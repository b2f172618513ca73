//! Preprocesses and parses a shader as its driver would, to find what it declares and what `main` comes to use.

use super::limits::{can_parse, can_preprocess};
use super::lookups::Flow;
use super::source::Source;
use glsl_lang::ast::{
    self, DeclarationData, ExprData, ExternalDeclarationData, LayoutQualifierSpecData, StorageQualifierData,
    TypeQualifierSpecData,
};
use glsl_lang::parse::DefaultParse;
use glsl_lang::transpiler::glsl::{FormattingState, show_type_specifier_non_array};
use glsl_lang::visitor::{Host, Visit, Visitor};
use glsl_lang_pp::exts::Registry;
use glsl_lang_pp::processor::event::{DirectiveKind, ErrorKind, Event};
use glsl_lang_pp::processor::nodes::{Define, DefineObject};
use glsl_lang_pp::processor::{ProcessorStateBuilder, str::process};
use rustc_hash::{FxHashMap, FxHashSet};

/// What a context's compiler predefines.
#[derive(Default)]
pub struct Dialect {
    pub is_es: bool,
    /// Separated by spaces.
    pub extensions: String,
}

/// A uniform that is not in a block.
pub struct Uniform {
    pub name: String,
    /// As GLSL spells it.
    pub ty: String,
    /// From its layout qualifier. `Err` for one that is no plain number.
    pub binding: Result<Option<u32>, ()>,
}

pub struct Parsed {
    /// The identifiers and keywords that matter to the code which runs.
    pub words: FxHashSet<String>,
    /// Whether it has a storage block that is not `readonly`.
    pub has_writable_storage: bool,
    pub has_sampler_in_structure: bool,
    /// `None` if the shader could not be parsed.
    pub uniforms: Option<Vec<Uniform>>,
    pub flow: Option<Flow>,
    /// What the preprocessor left.
    pub code: Option<String>,
}

/// The code that is left after the preprocessor. `None` if that finds an error, or would take too long.
fn preprocess(text: &str, dialect: &Dialect) -> Option<String> {
    // GLSL 4.60, section 3.3, and GLSL ES 3.20, section 3.4.
    let (version, profile) = Some(Source::new(text)).filter(can_preprocess)?.version(dialect.is_es);
    let is_es = profile == "es";
    let built_in = [
        (is_es, "GL_ES"),
        (is_es || version >= 130, "GL_FRAGMENT_PRECISION_HIGH"),
        (!is_es && version >= 150, "GL_core_profile"),
        (profile == "compatibility", "GL_compatibility_profile"),
    ];
    let built_in = built_in.into_iter().filter(|(applies, _)| *applies).map(|(_, name)| name);
    let names = built_in.chain(dialect.extensions.split(' ').filter(|name| !name.is_empty() && text.contains(name)));
    let no_extensions = Registry::new();
    let state = names.fold(ProcessorStateBuilder::new(&no_extensions).core_profile(false), |state, name| {
        state.definition(Define::object(name.into(), DefineObject::one(), true))
    });
    let mut code = String::new();
    for event in process(text, state.finish()) {
        match event.ok()? {
            Event::Token { token, masked: false } => code += token.text(),
            Event::Directive { directive, masked: false } if matches!(directive.kind(), DirectiveKind::Error(_)) => {
                return None;
            }
            Event::Directive { masked: false, .. } => code.push('\n'),
            Event::Error { error, masked: false } if !matches!(error.inner(), ErrorKind::UnsupportedExt { .. }) => {
                return None;
            }
            _ => {}
        }
    }
    Some(code)
}

#[derive(Default)]
struct Identifiers(Vec<String>);

impl Visitor for Identifiers {
    fn visit_identifier(&mut self, identifier: &ast::Identifier) -> Visit {
        self.0.push(identifier.0.to_string());
        Visit::Children
    }
}

fn identifiers(node: &impl Host) -> Vec<String> {
    let mut found = Identifiers::default();
    node.visit(&mut found);
    found.0
}

/// Without its array size.
pub fn spell(ty: &ast::TypeSpecifier) -> String {
    let mut text = String::new();
    _ = show_type_specifier_non_array(&mut text, &ty.ty, &mut FormattingState::default());
    text
}

#[derive(Default)]
struct Structures {
    have_sampler: bool,
}

impl Visitor for Structures {
    fn visit_struct_field_specifier(&mut self, field: &ast::StructFieldSpecifier) -> Visit {
        self.have_sampler |= spell(&field.ty).contains("sampler");
        Visit::Parent
    }
}

pub fn has(qualifier: &ast::TypeQualifier, wanted: StorageQualifierData) -> bool {
    qualifier
        .qualifiers
        .iter()
        .any(|spec| matches!(&**spec, TypeQualifierSpecData::Storage(storage) if **storage == wanted))
}

fn binding(qualifier: &ast::TypeQualifier) -> Result<Option<u32>, ()> {
    let layouts = qualifier.qualifiers.iter().filter_map(|spec| match &**spec {
        TypeQualifierSpecData::Layout(layout) => Some(&layout.ids),
        _ => None,
    });
    let value = layouts.flatten().rev().find_map(|spec| match &**spec {
        LayoutQualifierSpecData::Identifier(name, value) if name.0 == "binding" => value.as_deref(),
        _ => None,
    });
    match value.map(|value| &**value) {
        None => Ok(None),
        Some(&ExprData::IntConst(number)) => Ok(Some(number as u32)),
        Some(&ExprData::UIntConst(number)) => Ok(Some(number)),
        Some(_) => Err(()),
    }
}

fn uniforms(list: &ast::InitDeclaratorList) -> Vec<Uniform> {
    let qualifier = list.head.ty.qualifier.as_ref();
    let Some(qualifier) = qualifier.filter(|qualifier| has(qualifier, StorageQualifierData::Uniform)) else {
        return Vec::new();
    };
    let ty = spell(&list.head.ty.ty);
    let names = list.head.name.iter().chain(list.tail.iter().map(|more| &more.ident.ident));
    names.map(|name| Uniform { name: name.0.to_string(), ty: ty.clone(), binding: binding(qualifier) }).collect()
}

fn of_tree(tree: &ast::TranslationUnit, has_subroutines: bool) -> Parsed {
    let (mut all_uniforms, mut has_writable_storage) = (Vec::new(), false);
    // Overloads count as one function. What initialises a global runs before `main`.
    let (mut functions, mut pending) = (FxHashMap::<&str, Vec<String>>::default(), vec!["main".to_owned()]);
    for declaration in &tree.0 {
        match &**declaration {
            ExternalDeclarationData::FunctionDefinition(function) => {
                functions.entry(&function.prototype.name.0).or_default().extend(identifiers(&function.statement))
            }
            ExternalDeclarationData::Declaration(declaration) => match &**declaration {
                DeclarationData::InitDeclaratorList(list) => {
                    let initialisers =
                        list.head.initializer.iter().chain(list.tail.iter().flat_map(|more| &more.initializer));
                    pending.extend(initialisers.flat_map(identifiers));
                    all_uniforms.extend(uniforms(list));
                }
                DeclarationData::Block(block) => {
                    has_writable_storage |= has(&block.qualifier, StorageQualifierData::Buffer)
                        && !has(&block.qualifier, StorageQualifierData::ReadOnly)
                }
                // Other shaders of the same stage may call back into this one.
                DeclarationData::FunctionPrototype(prototype) if !defines(tree, &prototype.name.0) => {
                    pending.extend(all_functions(tree).map(str::to_owned))
                }
                _ => {}
            },
            ExternalDeclarationData::Preprocessor(_) => {}
        }
    }
    if has_subroutines || !defines(tree, "main") {
        pending.extend(all_functions(tree).chain(has_subroutines.then_some("subroutine")).map(str::to_owned));
    }
    let mut words = FxHashSet::default();
    while let Some(word) = pending.pop() {
        pending.extend(functions.remove(&*word).unwrap_or_default());
        words.insert(word);
    }
    let mut structures = Structures::default();
    tree.visit(&mut structures);
    Parsed {
        words,
        has_writable_storage,
        has_sampler_in_structure: structures.have_sampler,
        uniforms: Some(all_uniforms),
        flow: (!has_subroutines).then(|| Flow::of(tree)),
        code: None,
    }
}

fn all_functions(tree: &ast::TranslationUnit) -> impl Iterator<Item = &str> {
    tree.0.iter().filter_map(|declaration| match &**declaration {
        ExternalDeclarationData::FunctionDefinition(function) => Some(&*function.prototype.name.0),
        _ => None,
    })
}

fn defines(tree: &ast::TranslationUnit, name: &str) -> bool {
    all_functions(tree).any(|other| other == name)
}

/// Drivers accept more than the specification does. Of a shader that the parser refuses, every word counts as used.
pub fn parse(text: &str, dialect: &Dialect) -> Parsed {
    let code = preprocess(text, dialect);
    let source = Source::new(code.as_deref().unwrap_or(text));
    match code.as_deref().filter(|_| can_parse(&source)).and_then(|code| ast::TranslationUnit::parse(code).ok()) {
        Some(tree) => Parsed { code: code.clone(), ..of_tree(&tree, source.mentions("subroutine")) },
        None => Parsed {
            words: source.words().map(str::to_owned).collect(),
            has_writable_storage: source.declares_storage(),
            has_sampler_in_structure: false,
            uniforms: None,
            flow: None,
            code: code.clone(),
        },
    }
}
