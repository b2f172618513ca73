//! Groups uniforms by how often they change, and sends a group only when it does. A block that the program sends
//! whole becomes a block for each group, and the loose uniforms of a group become one array.

use super::pass::{Pass, PassContext};
use crate::glsl::grouping::{Member, members, pack_loose, split_block};
use crate::glsl::{Input, Place, Reflection, Reflections};
use crate::ir::frame::{Draw, Frame, Group, Traffic};
use crate::ir::program::Program;
use crate::ir::reason::Reason;
use crate::ir::region::Bound;
use crate::ir::state::{Needs, UNIFORM_BUFFER, floats_call};
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::state::Key;
use glapi::{f, gl};
use glstate::digest::digest;
use rustc_hash::FxHashMap;
use std::rc::Rc;
use transform::{Advice, Entry, Findings, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::PROBE, run: split_uniforms };

pub const ENTRY: Entry = Entry {
    name: "split-uniforms",
    about: "group uniforms by how often they change, and upload a group only when it does",
    class: PictureClass::Exact,
    options: &[],
    advice: &[Advice {
        name: "split-uniforms",
        order: 120,
        eases: Side::Calls,
        needs: &[],
        section: Section::Keeps,
        findings: Findings::Materials("draws mix uniforms that change at different rates"),
        title: "Send uniforms only when they change",
        remedy: "Keep a uniform block for each rate: level, frame, material and draw.",
        also_costs: None,
    }],
};

const RATES: [&str; 4] = ["never", "per_frame", "per_material", "per_draw"];
/// Ours are the last of the binding points that every driver has.
const BINDINGS: u32 = 24;

pub fn report_traffic(pass: &Pass, outcome: &mut Outcome, [before, after]: [Traffic; 2]) {
    if pass.entry.name == ENTRY.name {
        outcome.measure("uniform uploads a frame", [before.uploads, after.uploads], 1);
        outcome.measure("uniform bytes a frame", [before.bytes, after.bytes], 1);
    }
}

/// How a value changes from one draw that reads it to the next.
#[derive(Default)]
struct History {
    /// The frame and the value.
    last: Option<(u64, u64)>,
    steps_in_frame: u64,
    changes_in_frame: u64,
    changes: u64,
    was_unknown: bool,
}

impl History {
    fn add(&mut self, frame: u64, value: Option<u64>) {
        self.was_unknown |= value.is_none();
        let Some((last_frame, last)) = value.and_then(|value| self.last.replace((frame, value))) else { return };
        self.steps_in_frame += u64::from(frame == last_frame);
        self.changes_in_frame += u64::from(frame == last_frame && value != Some(last));
        self.changes += u64::from(value != Some(last));
    }

    /// An index into [`RATES`].
    fn rate(&self) -> usize {
        [self.changes > 0, self.changes_in_frame > 0, 2 * self.changes_in_frame > self.steps_in_frame]
            .into_iter()
            .map(usize::from)
            .sum()
    }
}

/// A block of a program. Programs that declare the same block share its `id`, and so its groups.
struct Block {
    index: usize,
    id: u64,
    members: Vec<Member>,
}

/// A program's uniforms.
struct Parts {
    reflection: Rc<Reflection>,
    loose: Vec<Input>,
    blocks: Vec<Result<Block, Reason>>,
}

/// The rewritten program. For loose uniforms: each array's location and contents. For blocks: each group's binding
/// point and members.
struct Plan {
    program: Rc<Program>,
    arrays: Vec<(u32, Vec<Input>)>,
    blocks: Vec<(usize, Vec<BlockGroup>)>,
}

type BlockGroup = (u64, u32, Vec<Member>);

type Histories = FxHashMap<(u64, usize), History>;

fn bound<'a>(draw: &'a Draw, reflection: &Reflection, block: usize) -> Option<Bound<'a>> {
    let block = &reflection.interface.blocks[block];
    Bound::find(&draw.state.settings, &draw.state.regions, block.binding, 0..block.size.into())
}

impl Parts {
    fn new(reflection: Rc<Reflection>) -> Parts {
        let block = |index: usize| {
            let members = members(&reflection.program, &reflection.interface, index)?;
            Ok(Block { index, id: digest((&reflection.interface.blocks[index].name, &members)), members })
        };
        let loose = reflection.inputs.iter().filter(|input| matches!(input.place, Place::Loose(_))).cloned().collect();
        Parts { loose, blocks: (0..reflection.interface.blocks.len()).map(block).collect(), reflection }
    }

    fn observe(&self, frame: u64, draw: &Draw, histories: &mut Histories) {
        for (index, input) in self.loose.iter().enumerate() {
            let value = input.read(draw).map(|value| digest(Vec::from_iter(value.into_iter().map(f32::to_bits))));
            histories.entry((self.reflection.program.id, index)).or_default().add(frame, value);
        }
        for block in self.blocks.iter().flatten() {
            let Some(bound) = bound(draw, &self.reflection, block.index) else { continue };
            for (index, member) in block.members.iter().enumerate() {
                histories
                    .entry((block.id, index))
                    .or_default()
                    .add(frame, Some(digest(&bound.bytes()[member.bytes.clone()])));
            }
        }
    }

    fn plan(&self, histories: &Histories, pass_context: &PassContext) -> Result<Plan, Reason> {
        let rate = |id: u64, index: usize| {
            histories.get(&(id, index)).filter(|history| !history.was_unknown).map(History::rate)
        };
        let (mut program, interface) = (Program::clone(&self.reflection.program), &self.reflection.interface);
        let (mut arrays, mut blocks, mut why_not) =
            (Vec::new(), Vec::new(), "draws whose loose uniforms do not change together");
        for (index, suffix) in RATES.iter().enumerate().skip(1) {
            let is_in = |(at, _): &(usize, &Input)| rate(self.reflection.program.id, *at) == Some(index);
            let inputs = Vec::from_iter(self.loose.iter().enumerate().filter(is_in).map(|(_, input)| input.clone()));
            if inputs.len() > 1 {
                let location;
                (program, location) = pack_loose(&program, suffix, &inputs)?;
                arrays.push((location, inputs));
            }
        }
        let mut bindings =
            (0..BINDINGS).rev().filter(|binding| interface.blocks.iter().all(|block| block.binding != *binding));
        for block in &self.blocks {
            let Ok(block) = block.as_ref().inspect_err(|reason| why_not = reason) else { continue };
            let of_rate = |index: usize| {
                Vec::from_iter(
                    (0..)
                        .zip(&block.members)
                        .filter(|(at, _)| rate(block.id, *at) == Some(index))
                        .map(|(_, member)| member.clone()),
                )
            };
            let groups = Vec::from_iter(
                (0..RATES.len()).map(|index| (RATES[index], of_rate(index))).filter(|(_, members)| !members.is_empty()),
            );
            if groups.len() < 2 {
                why_not = "draws whose blocks change as a whole, or are not sent whole";
                continue;
            }
            let bind = |(suffix, members)| {
                Ok((suffix, bindings.next().ok_or("draws with no binding point to spare")?, members))
            };
            let groups = groups.into_iter().map(bind).collect::<Result<Vec<_>, Reason>>()?;
            program = split_block(&program, &interface.blocks[block.index].name, &groups)?;
            blocks.push((
                block.index,
                groups
                    .into_iter()
                    .map(|(suffix, binding, members)| (digest((block.id, suffix)), binding, members))
                    .collect(),
            ));
        }
        if arrays.is_empty() && blocks.is_empty() {
            return Err(why_not);
        }
        pass_context.links(&program).and(Ok(Plan { program: Rc::new(program), arrays, blocks }))
    }
}

impl Plan {
    fn apply(&self, draw: &mut Draw, reflection: &Reflection) -> Result<&'static str, Reason> {
        let bind = |binding: u32| {
            draw.state
                .settings
                .get(Key::new(f::glBindBufferBase, gl::UNIFORM_BUFFER, binding))
                .map(|bind| bind.call().u32(2))
        };
        let (mut groups, mut unread) = (Vec::new(), Vec::new());
        for (block, parts) in &self.blocks {
            let bound =
                bound(draw, reflection, *block).ok_or("draws whose blocks change as a whole, or are not sent whole")?;
            for (buffer, binding, members) in parts {
                if bind(*binding).is_some() || draw.state.settings.get(UNIFORM_BUFFER).is_none() {
                    return Err("draws with no binding point to spare");
                }
                let mut bytes = Vec::new();
                for member in members {
                    bytes.resize(bytes.len().next_multiple_of(member.alignment), 0);
                    bytes.extend_from_slice(&bound.bytes()[member.bytes.clone()]);
                }
                bytes.resize(bytes.len().next_multiple_of(16), 0);
                groups.push(Group { buffer: *buffer, binding: *binding, bytes: bytes.into() });
            }
            let others = reflection
                .interface
                .blocks
                .iter()
                .enumerate()
                .filter(|(other, _)| self.blocks.iter().all(|(split, _)| split != other));
            let is_still_read = others
                .map(|(_, other)| bind(other.binding))
                .any(|buffer| buffer.is_none_or(|buffer| buffer == bound.key.which[0]));
            unread.extend((!is_still_read).then_some(bound.key));
        }
        draw.state.regions.forget(|key, _| unread.contains(&key));
        draw.state.settings.forget(|key, _| key == UNIFORM_BUFFER && !groups.is_empty());
        draw.groups = groups;
        for (location, inputs) in &self.arrays {
            let mut floats = Vec::from_iter(inputs.iter().flat_map(|input| input.read(draw).unwrap_or_default()));
            floats.resize(floats.len().next_multiple_of(4), 0.0);
            inputs.iter().for_each(|input| input.clear(draw));
            let call = floats_call(f::glUniform4fv, &[*location, floats.len() as u32 / 4], &floats);
            draw.uniforms.assign(call.get(0), vec![Key::new(f::glUniform1f, *location, 0)], Needs::default());
        }
        draw.use_program(&self.program);
        Ok(if self.blocks.is_empty() { "draws whose loose uniforms are packed" } else { "draws whose block is split" })
    }
}

fn split_uniforms(frames: &mut [Frame], pass_context: &PassContext, outcome: &mut Outcome) {
    let (mut reflections, mut programs, mut histories) =
        (Reflections::default(), FxHashMap::default(), Histories::default());
    let mut reflection_of = |draw: &Draw| {
        draw.facts()?
            .interface
            .as_ref()
            .ok_or("fixed-function draws, whose state dedup already sends only when it changes")?;
        reflections.of(draw)
    };
    for frame in frames.iter() {
        for (draw, reflection) in frame.draws().filter_map(|(_, draw)| Some((draw, reflection_of(draw).ok()?))) {
            programs.entry(reflection.program.id).or_insert_with(|| Parts::new(reflection)).observe(
                frame.number,
                draw,
                &mut histories,
            );
        }
    }
    let plans: FxHashMap<_, _> =
        programs.iter().map(|(id, parts)| (*id, parts.plan(&histories, pass_context))).collect();
    for draw in frames.iter_mut().flat_map(Frame::draws_mut) {
        outcome.tally(reflection_of(draw).and_then(|reflection| {
            plans[&reflection.program.id].as_ref().map_err(|reason| *reason)?.apply(draw, &reflection)
        }));
    }
}
