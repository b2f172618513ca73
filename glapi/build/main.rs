//! Generates the table from the Khronos registry and the rules beside this file.

mod classes;
mod effects;
mod events;
mod pattern;
mod pointers;
mod registry;
mod work;

use pattern::is;
use registry::{Command, Param, Registry};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::{env, fs, path::Path};

/// Extensions whose data never passes through a GL call: memory and images of other APIs, GPU addresses.
const UNRECORDABLE: &str = r"GL_\w*(EGL_image|memory_object|semaphore|keyed_mutex|external_buffer|bindless|vdpau
    |shader_buffer_(load|store)|unified_memory|command_list|pinned_memory|cl_event|x11_sync|vulkan|map_texture
    |client_storage|client_pointer|progress_fence|gpu_multicast2|video_capture|present_video|ATI_(vertex_array_object|map_object_buffer|element_array))\w*
    |GL_APPLE_(vertex_array_object|element_array|flush_buffer_range)|GL_EXT_vertex_shader|GL_NV_vertex_program";

fn scalar(base: &str) -> Option<&'static str> {
    Some(match base {
        "GLenum" => "Enum",
        "GLbitfield" => "Bitfield",
        "GLboolean" => "Bool",
        "GLchar" | "GLcharARB" => "Char",
        "void" => "Void",
        "GLbyte" => "I8",
        "GLubyte" => "U8",
        "GLshort" => "I16",
        "GLushort" | "GLhalfNV" => "U16",
        "GLint" | "GLsizei" | "GLfixed" | "GLclampx" => "I32",
        "GLuint" | "GLhandleARB" => "U32",
        "GLint64" | "GLint64EXT" | "GLintptr" | "GLintptrARB" | "GLsizeiptr" | "GLsizeiptrARB" => "I64",
        "GLuint64" | "GLuint64EXT" | "GLsync" => "U64",
        "GLfloat" | "GLclampf" => "F32",
        "GLdouble" | "GLclampd" => "F64",
        _ => return None,
    })
}

fn creates(command: &Command) -> bool {
    is(r"gl(Gen|Create|New)[A-Z]\w*", &command.name)
}

/// The `Param` expression, and whether the rules say enough about it to record it.
fn param(command: &Command, param: &Param, is_result: bool, groups: &BTreeMap<&str, usize>) -> (String, bool) {
    let class = classes::class(command, param);
    let callback = param.base.contains("DEBUGPROC");
    let is_pointer = (param.stars > 0 || callback) && !classes::is_sync(command, param);
    let pointer = (is_pointer && !is_result)
        .then(|| pointers::pointer(command, param, effects::takes_array(command), creates(command)))
        .flatten();
    let ty = if param.stars > 0 && pointer.is_none() { Some("U64") } else { scalar(&param.base) };
    let new_name = creates(command) && param.base == "GLuint" && (is_result || is_pointer && !param.constant);
    let understood =
        (is_result || pointer.is_some() == is_pointer) && (ty.is_some() || callback) && (class.is_some() || !new_name);
    let some = |text: Option<String>| text.map_or("None".to_owned(), |text| format!("Some({text})"));
    let text = format!(
        "Param {{ name: {:?}, ty: Scalar::{}, pointer: {}, class: {}, group: {:?} }}",
        if is_result { "result" } else { &param.name },
        ty.unwrap_or("U64"),
        some(pointer),
        some(class),
        groups.get(&*param.group),
    );
    (text, understood)
}

fn commands(registry: &Registry, groups: &BTreeMap<&str, usize>) -> Result<String, std::fmt::Error> {
    let mut hidden: BTreeSet<&str> =
        registry.extensions.iter().map(String::as_str).filter(|name| is(UNRECORDABLE, name)).collect();
    let (mut rows, mut constants) = (String::new(), String::new());
    for (id, command) in registry.commands.values().enumerate() {
        let mut slots: Vec<_> = command.params.iter().map(|each| param(command, each, false, groups)).collect();
        let returns = command.result.base != "void" || command.result.stars > 0;
        slots.extend(returns.then(|| param(command, &command.result, true, groups)));
        let understood = slots.iter().all(|slot| slot.1);
        assert!(understood || !command.is_core(), "{} needs a rule in pointers.rs or classes.rs", command.name);
        let barred = !command.extensions.is_empty() && command.extensions.iter().all(|name| is(UNRECORDABLE, name));
        if !understood {
            hidden.extend(command.extensions.iter().map(String::as_str));
        }
        let effect = effects::effect(command);
        writeln!(constants, "pub const {}: Func = Func({id});", command.name)?;
        writeln!(
            rows,
            "Command {{ name: {:?}, canonical: f::{}, slots: &[{}], returns: {returns}, effect: {effect}, work: {}, \
             listed: {}, recordable: {}, since_gl: {}, since_es: {}, extensions: &{:?} }},",
            command.name,
            command.canonical,
            slots.iter().map(|slot| &*slot.0).collect::<Vec<_>>().join(", "),
            work::work(command, &effect),
            effects::is_listed(command),
            understood && (command.is_core() || !barred),
            command.since[0],
            command.since[1],
            command.extensions,
        )?;
    }
    let extensions: Vec<_> = registry.extensions.iter().map(|name| (name, !hidden.contains(&**name))).collect();
    Ok(format!(
        "/// Every command and event, by name.\n#[allow(non_upper_case_globals)]\npub mod f {{ use super::Func;\n{constants} }}\n\
         pub(crate) static COMMANDS: [Command; {}] = [\n{rows}];\n\
         pub(crate) static EXTENSIONS: &[(&str, bool)] = &{extensions:?};\n",
        registry.commands.len()
    ))
}

fn enums(registry: &Registry) -> String {
    let constants: String = (registry.enums.iter())
        .filter(|(name, _)| is(r"GL_[A-Z][A-Z0-9_]*", name))
        .map(|(name, value)| format!("pub const {}: u32 = {value:#x};\n", &name[3..]))
        .collect();
    // Some groups list only an extension's name for what has since become core.
    let all = BTreeSet::from_iter(registry.enums.iter().map(|(name, value)| (&**name, *value)));
    let unsuffixed = |name: &str, value: u32| all.get(&(name.rsplit_once('_')?.0, value)).map(|row| row.0.to_owned());
    let best_names = |members: Option<&Vec<String>>| -> Vec<(u32, String)> {
        let members: Option<BTreeSet<&String>> = members.map(|names| names.iter().collect());
        let chosen = registry.enums.iter().filter(|(name, _)| members.as_ref().is_none_or(|set| set.contains(name)));
        let named = chosen.rev().map(|(name, value)| (*value, unsuffixed(name, *value).unwrap_or(name.clone())));
        named.collect::<BTreeMap<_, _>>().into_iter().collect()
    };
    let groups: String = registry.groups.values().map(|names| format!("&{:?},\n", best_names(Some(names)))).collect();
    format!(
        "/// Every enum, without its `GL_`.\npub mod gl {{\n{constants}}}\n\
         static NAMES: &[(u32, &str)] = &{:?};\nstatic GROUPS: &[&[(u32, &str)]] = &[\n{groups}];\n",
        best_names(None)
    )
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut registry = registry::read();
    // It has far more than `MAX_SLOTS` arguments. Its extension is hidden, and the shim names a call of it all the same.
    registry.commands.remove("glAsyncCopyImageSubDataNVX");
    registry.commands.extend(events::events().map(|event| (event.name.clone(), event)));
    let groups = registry.groups.keys().enumerate().map(|(index, name)| (&**name, index)).collect();

    let out = env::var("OUT_DIR")?;
    fs::write(Path::new(&out).join("commands.rs"), commands(&registry, &groups)?)?;
    fs::write(Path::new(&out).join("enums.rs"), enums(&registry))?;
    let folder = env::var("CARGO_MANIFEST_DIR")?;
    // The whole path, so that a checkout that was moved or copied does not keep the old `source`.
    println!("cargo::rerun-if-changed={folder}/build");
    println!("cargo::metadata=source={folder}/src");
    println!("cargo::metadata=generated={out}");
    Ok(())
}
