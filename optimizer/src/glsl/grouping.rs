//! Rewrites a program so that its uniforms arrive in groups: a block becomes several, and loose uniforms one array.

use super::inputs::Input;
use super::instancing::components;
use super::source::{Declared, REPLACED, Source};
use crate::ir::program::Program;
use crate::ir::reason::Reason;
use glstate::live::Interface;
use std::ops::Range;

/// A top-level member of a `std140` block.
#[derive(Clone, Hash)]
pub struct Member {
    name: String,
    pub bytes: Range<usize>,
    pub alignment: usize,
}

fn declared_in(source: &Source, block: &str) -> Vec<Declared> {
    let is_in = |declared: &&Declared| declared.block.is_some_and(|index| source.blocks[index].name == block);
    source.uniforms.iter().filter(is_in).cloned().collect()
}

/// Sizes and alignments are those of GL 4.6, section 7.6.2.2.
pub fn members(program: &Program, interface: &Interface, block: usize) -> Result<Vec<Member>, Reason> {
    const ODD: Reason = "blocks that are not plain std140";
    let (name, size) = (&interface.blocks[block].name, interface.blocks[block].size as usize);
    let mut sources = program.stages.iter().map(|stage| Source::new(&stage.source));
    let source = sources.find(|source| source.blocks.iter().any(|declared| declared.name == name)).ok_or(ODD)?;
    let [statement] = &Vec::from_iter(
        source.blocks.iter().filter(|declared| declared.name == name).map(|declared| declared.statement.clone()),
    )[..] else {
        return Err(ODD);
    };
    let has = |word: &str| source.find(statement.clone(), word).is_some();
    let is_placed = |word: &str| statement.clone().any(|at| source.at(at) == word && source.at(at + 1) == "=");
    if !has("std140") || has("#") || is_placed("offset") || is_placed("align") {
        return Err(ODD);
    }
    let mut members: Vec<Member> = Vec::new();
    for declared in declared_in(&source, name).iter().rev() {
        let member = source.at(declared.name);
        let leaves = interface.uniforms.iter().filter(|uniform| {
            uniform.block == Some(block)
                && uniform.member_name(name).split(['[', '.']).next() == Some(member.trim_start_matches(REPLACED))
        });
        let start = leaves.map(|uniform| uniform.offset as usize).min().ok_or(ODD)?;
        let next = members.last().map_or(size, |next| next.bytes.start);
        let (length, alignment) = match source.at(declared.ty.end - 1).trim_start_matches(['i', 'u', 'b']) {
            ty if ty == "double" || ty.starts_with("dvec") || ty.starts_with("dmat") || next <= start => {
                return Err(ODD);
            }
            _ if declared.declarator.len() > 1 => (next - start, 16),
            "float" | "nt" | "ool" => (4, 4),
            "vec2" => (8, 8),
            "vec3" => (12, 16),
            _ => (next - start, 16),
        };
        members.push(Member { name: member.to_owned(), bytes: start..(start + length).min(size), alignment });
    }
    members.reverse();
    Ok(members)
}

/// Each of `groups` has a suffix for its name, a binding point and its members.
pub fn split_block(program: &Program, block: &str, groups: &[(&str, u32, Vec<Member>)]) -> Result<Program, Reason> {
    let mut split = program.rewritten(|stage| {
        let mut source = Source::new(&stage.source);
        let Some(old) = source.blocks.iter().find(|declared| declared.name == block) else { return source.finish() };
        let (statement, instance, declared) = (old.statement.clone(), old.instance, declared_in(&source, block));
        let is_row_major =
            source.find(statement.start..source.find(statement.clone(), "{").unwrap_or(0), "row_major").is_some();
        let mut text = String::new();
        for (suffix, _, members) in groups {
            let instance = instance.map(|old| (old, format!("glreel_{old}_{suffix}")));
            text += &format!(
                "layout(std140{}) uniform {block}_{suffix} {{\n",
                if is_row_major { ", row_major" } else { "" }
            );
            for member in members {
                let declared = declared
                    .iter()
                    .find(|declared| source.at(declared.name) == member.name)
                    .ok_or("blocks that differ between shaders")?;
                text +=
                    &format!("{} {};\n", source.spell(declared.ty.clone()), source.spell(declared.declarator.clone()));
                instance.iter().for_each(|(old, new)| {
                    _ = source.replace_all(&[old, ".", &member.name], &format!("{new}.{}", member.name))
                });
            }
            text += &format!("}} {};\n", instance.unwrap_or_default().1);
        }
        source.replace(statement, text);
        source.finish()
    })?;
    split.remove_block(block);
    groups.iter().for_each(|(suffix, binding, _)| split.add_block(&format!("{block}_{suffix}"), *binding));
    Ok(split)
}

/// Packs the inputs, in this order, into one array of vectors. Returns its location too.
pub fn pack_loose(program: &Program, suffix: &str, inputs: &[Input]) -> Result<(Program, u32), Reason> {
    let array = format!("glreel_{suffix}");
    let mut packed = program.rewritten(|stage| {
        let (mut source, mut start) = (Source::new(&stage.source), 0);
        for input in inputs {
            let floats = components(|vector| format!("{array}[{vector}]"), start..start + input.len());
            source.substitute(None, &input.name, &format!("{}({floats})", input.glsl_type()))?;
            start += input.len();
        }
        source.declare(&format!(
            "uniform {}vec4 {array}[{}];",
            source.full_precision(program.is_es),
            start.div_ceil(4)
        ));
        source.finish()
    })?;
    let location = packed.add_uniform(&format!("{array}[0]"));
    Ok((packed, location))
}
