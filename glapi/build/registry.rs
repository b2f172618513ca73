//! Reads the Khronos `gl.xml`.

use crate::pattern::is;
use gloam::provenance::load::SourceStore;
use roxmltree::{Document, Node};
use std::collections::BTreeMap;

#[derive(Default, Clone)]
pub struct Param {
    pub name: String,
    /// The C type without `const` and `*`.
    pub base: String,
    pub stars: usize,
    pub constant: bool,
    pub len: String,
    pub group: String,
}

#[derive(Default)]
pub struct Command {
    pub name: String,
    pub result: Param,
    pub params: Vec<Param>,
    /// The core command that this one is another name for, or its own name.
    pub canonical: String,
    /// The first GL and GLES versions that have it, as `10 * major + minor`; 0 for none.
    pub since: [u8; 2],
    pub extensions: Vec<String>,
}

impl Command {
    pub fn is_core(&self) -> bool {
        self.since != [0, 0]
    }

    /// The position of the first of `names` that is a parameter.
    pub fn find(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.params.iter().position(|param| param.name == *name))
    }
}

pub struct Registry {
    pub commands: BTreeMap<String, Command>,
    /// Core enums first and single vendors' last, so that the first name of a value is its best one.
    pub enums: Vec<(String, u32)>,
    pub groups: BTreeMap<String, Vec<String>>,
    pub extensions: Vec<String>,
}

fn children<'a, 'input>(node: Node<'a, 'input>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'input>> {
    node.children().filter(move |child| child.has_tag_name(tag))
}

fn required(node: Node, tag: &'static str) -> Vec<String> {
    children(node, "require").flat_map(|block| children(block, tag)).map(|item| attribute(item, "name")).collect()
}

fn attribute(node: Node, name: &str) -> String {
    node.attribute(name).unwrap_or_default().to_owned()
}

/// Parses a C declaration such as `const GLfloat *v`.
pub fn declaration(text: &str) -> Param {
    let spaced = text.replace(['*', '['], " * ");
    let mut words = spaced.split_whitespace().filter(|word| !matches!(*word, "const" | "struct" | "*"));
    Param {
        base: words.next().expect("a type").to_owned(),
        name: words.next().expect("a name").to_owned(),
        stars: spaced.matches('*').count(),
        constant: text.starts_with("const"),
        ..Param::default()
    }
}

fn param(node: Node) -> Param {
    let text: String = node.descendants().filter(Node::is_text).filter_map(|part| part.text()).collect();
    Param { len: attribute(node, "len"), group: attribute(node, "group"), ..declaration(&text) }
}

pub fn read() -> Registry {
    let files = SourceStore::bundled().resolve(&["gl.xml"]).expect("gloam has gl.xml");
    let xml = std::str::from_utf8(&files["gl.xml"].content).expect("gl.xml is UTF-8");
    let document = Document::parse(xml).expect("gl.xml is XML");
    let root = document.root_element();

    let mut commands = BTreeMap::new();
    for node in children(root, "commands").flat_map(|list| children(list, "command")) {
        let result = param(children(node, "proto").next().expect("a prototype"));
        let name = result.name.clone();
        let canonical = children(node, "alias").next().map_or(name.clone(), |alias| attribute(alias, "name"));
        let params = children(node, "param").map(param).collect();
        commands.insert(name.clone(), Command { name, result, params, canonical, ..Command::default() });
    }

    let mut core_enums = Vec::new();
    for feature in children(root, "feature").filter(|feature| feature.attribute("api") != Some("glsc2")) {
        let api = usize::from(feature.attribute("api") != Some("gl"));
        let version: u8 = attribute(feature, "number").replace('.', "").parse().expect("a version");
        core_enums.extend(required(feature, "enum"));
        for name in required(feature, "command") {
            let since = &mut commands.get_mut(&name).expect("a declared command").since[api];
            *since = if *since == 0 { version } else { version.min(*since) };
        }
    }

    let mut extensions = Vec::new();
    for extension in children(root, "extensions").flat_map(|list| children(list, "extension")) {
        extensions.push(attribute(extension, "name"));
        for name in required(extension, "command") {
            commands.get_mut(&name).expect("a declared command").extensions.push(attribute(extension, "name"));
        }
    }
    extensions.sort();
    add_missing_aliases(&mut commands);

    let (mut values, mut groups) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for node in children(root, "enums").flat_map(|list| children(list, "enum")) {
        let text = attribute(node, "value");
        let value = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u32::from_str_radix(hex, 16));
        if let Ok(value) = value {
            values.entry(attribute(node, "name")).or_insert(value);
        }
        for group in attribute(node, "group").split_terminator(',') {
            groups.entry(group.to_owned()).or_default().push(attribute(node, "name"));
        }
    }
    let mut enums: Vec<_> = core_enums.iter().filter_map(|name| values.remove_entry(name)).collect();
    let (common, of_vendors): (Vec<_>, Vec<_>) =
        values.into_iter().partition(|(name, _)| is(r"\w*_(ARB|EXT|KHR|OES)", name));
    enums.extend(common.into_iter().chain(of_vendors));
    Registry { commands, enums, groups, extensions }
}

/// The registry withholds `alias` where the GLX protocol or an error case differs. The same stem with the
/// same parameters does the same to state, which is all that `canonical` is used for.
fn add_missing_aliases(commands: &mut BTreeMap<String, Command>) {
    let shape = |command: &Command| -> Vec<_> { command.params.iter().map(|p| (p.name.clone(), p.stars)).collect() };
    let core: BTreeMap<_, _> = commands.values().filter(|c| c.is_core()).map(|c| (c.name.clone(), shape(c))).collect();
    for command in commands.values_mut().filter(|command| command.canonical == command.name) {
        let stem = ["EXT", "OES", "ARB", "KHR", "NV"].iter().find_map(|suffix| command.name.strip_suffix(suffix));
        if let Some(stem) = stem.filter(|stem| core.get(*stem) == Some(&shape(command))) {
            command.canonical = stem.to_owned();
        }
    }
}
