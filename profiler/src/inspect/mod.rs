//! Takes one frame apart: its passes and draws with their state, pictures and times, its objects, and its errors.

mod formats;
mod inventory;
mod passes;
mod times;
mod walk;

pub use walk::Wanted;

use crate::benchmark::Benchmark;
use crate::excerpt::Shortcut;
use crate::options::{ReplayOptions, require_drawing, shader_statistics};
use analyzer::inspection::{Command, FORMAT, Inspection, Message, Program, Source};
use analyzer::results::Trace;
use anyhow::{Context, Result, ensure};
use glapi::{Class, gl};
use inventory::Inventory;
use optimizer::outline::{Outline, outline};
use reel::{FrameRange, Reel};
use replayer::{Player, PreparedFrames, watchdog};
use std::collections::BTreeMap;

/// As `replace` has them.
pub(crate) fn stage_name(kind: u32) -> &'static str {
    optimizer::STAGES.iter().find(|(stage, _)| *stage == kind).map_or("unknown", |(_, option)| option.name)
}

fn sources(outline: &Outline, program: u32) -> Vec<Source> {
    let mut stages = outline.sources.get(&program).cloned().unwrap_or_default();
    stages.sort_by_key(|(kind, _)| *kind != gl::VERTEX_SHADER);
    stages.iter().map(|(kind, text)| Source { stage: stage_name(*kind), text: text.to_string() }).collect()
}

/// Adds the programs and the objects, each with what its commands cost.
fn sum_up(inspection: &mut Inspection, outline: &Outline, inventory: Inventory) {
    let (mut programs, mut textures) = (BTreeMap::<u32, Vec<&Command>>::new(), BTreeMap::<u32, Vec<&Command>>::new());
    for command in &inspection.commands {
        command.program.iter().for_each(|&name| programs.entry(name).or_default().push(command));
        command.textures.iter().for_each(|&name| textures.entry(name).or_default().push(command));
    }
    let ms = |commands: &[&Command]| commands.iter().filter_map(|command| command.ms).reduce(|a, b| a + b);
    let program = |(name, commands): (u32, Vec<&Command>)| Program {
        name,
        label: inventory.label(Class::Program, name),
        ms: ms(&commands),
        draws: commands.len() as u64,
        fragments: commands.iter().map(|command| command.fragments).sum(),
        sources: sources(outline, name),
        statistics: Vec::new(),
    };
    inspection.programs = programs.into_iter().map(program).collect();
    inspection.programs.sort_by(|a, b| b.ms.unwrap_or(0.0).total_cmp(&a.ms.unwrap_or(0.0)));

    let [mut sampled, renderbuffers, buffers] =
        [Class::Texture, Class::Renderbuffer, Class::Buffer].map(|class| inventory.of(class));
    let mut pictures =
        BTreeMap::from_iter(inspection.textures.drain(..).map(|texture| (texture.name, texture.picture)));
    for texture in &mut sampled {
        let commands = textures.remove(&texture.name).unwrap_or_default();
        (texture.draws, texture.ms) = (commands.len() as u64, ms(&commands));
        texture.picture = pictures.remove(&texture.name).flatten();
    }
    sampled.sort_by(|a, b| b.ms.unwrap_or(-1.0).total_cmp(&a.ms.unwrap_or(-1.0)));
    (inspection.textures, inspection.renderbuffers, inspection.buffers) = (sampled, renderbuffers, buffers);
    (inspection.memory, inspection.leaks) = (inventory.memory, inventory.leaks);
}

/// The middle frame of a player's range, as far as it has been taken apart.
pub(crate) struct Dissection {
    outline: Outline,
    pub inspection: Inspection,
}

impl Dissection {
    /// With no times yet.
    pub fn new(player: &mut Player, frames: &PreparedFrames, wanted: Wanted) -> Result<Dissection> {
        let outline = outline(player.reel, player.range.middle())?;
        let mut inspection =
            watchdog::trying("stepping through the frame", || walk::walk(player, frames, &outline, wanted))?;
        for replayer::inspect::Message { call, func, error, text } in replayer::inspect::messages(player, frames)? {
            let list = if error.is_some() { &mut inspection.errors } else { &mut inspection.messages };
            list.push(Message { call, function: func.name, error, message: text });
        }
        Ok(Dissection { outline, inspection })
    }

    fn finish(self, recording: &Reel, frame: u64, inventory: Inventory) -> Inspection {
        let Dissection { outline, mut inspection } = self;
        passes::name(&mut inspection, &outline, &inventory);
        sum_up(&mut inspection, &outline, inventory);
        inspection.state.iter_mut().for_each(|state| state.sources = sources(&outline, state.program));
        Inspection {
            format: FORMAT,
            file: analyzer::names::file(&recording.path),
            program: recording.header.program().to_owned(),
            frame,
            frames: recording.index.frames(),
            ..inspection
        }
    }

    /// Without reading the rest of the recording. The player's trace is an excerpt that starts at `offset` there.
    pub fn finish_quickly(self, recording: &Reel, player: &Player, offset: u64) -> Result<Inspection> {
        let frame = player.range.middle();
        let inventory = Inventory::take(player.reel, frame, &player.progress)?.without_history();
        Ok(self.finish(recording, offset + frame, inventory))
    }
}

/// `frame` is one of the middle of the play unless it is given.
pub fn inspect(reel: &Reel, frame: Option<u64>, wanted: Wanted, options: &ReplayOptions) -> Result<Inspection> {
    let frame = frame.or_else(|| Some(reel.index.typical_of_play(1)?.first)).context("the trace has no frames")?;
    let only = |frame| FrameRange { first: frame, last: frame };
    if let Some(call) = wanted.call {
        let count = reel.frames(only(frame)).next().context("the trace ends early")??.len();
        ensure!(
            call < count,
            "frame {frame} has calls 0-{}, so no call {call}; `glreel dump --frames {frame}` lists them",
            count - 1
        );
    }
    let devices = options.devices(reel)?;
    let results = devices.results(reel, options)?;
    require_drawing(&devices.main, "show what a frame draws")?;

    let shortcut = Shortcut::to(options.player(reel, only(frame), &devices.main), false)?;
    watchdog::count_frames_from(shortcut.offset);
    let mut player = shortcut.player(options, &devices.main);
    player.compares_with_recording &= !shortcut.is_excerpt();
    let Benchmark { mut player, mut entries, trace: Trace { warnings, .. }, .. } = Benchmark::new(player, "")?;
    let frames = &mut entries[0].prepared;
    let mut dissection = Dissection::new(&mut player, frames, wanted)?;
    let statistics = devices.timing_stub().map(|stub| shader_statistics(&player, stub)).transpose()?;
    let mut timer = devices.timing_stub().map(|stub| player.on(stub)).unwrap_or(player);
    times::measure(&mut timer, frames, &dissection.outline, &mut dissection.inspection)?;

    let mut inspection = dissection.finish(reel, frame, Inventory::take(reel, frame, &timer.progress)?);
    for program in &mut inspection.programs {
        program.statistics =
            statistics.iter().flatten().filter(|shader| shader.program == program.name).cloned().collect();
    }
    let unchecked = "this frame was cut from the recording and held only against a thumbnail; \
                     record with --checksums to have its picture checked exactly";
    inspection.warnings.extend(warnings.into_iter().chain((!shortcut.is_checked).then(|| unchecked.to_owned())));
    Ok(Inspection { renderer: results.driver.renderer, device_draws: results.device_draws, ..inspection })
}
