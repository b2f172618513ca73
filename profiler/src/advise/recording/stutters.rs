//! Gives each stutter its cause, from the times that the recorder kept of slow frames.

use crate::first_uses::{FirstUse, FirstUses, program_name};
use analyzer::advice::Stutter;
use analyzer::text::{self, plural};
use anyhow::Result;
use glapi::{Class, Effect, Func, Operand, f};
use glstate::Model;
use reel::{Call, Calls, Index, Reel, Size};
use std::collections::BTreeMap;

const PROGRAM: &str = "program";
const RECORDER: &str = "recorder";
/// A further function is named if it has this share of the excess. With less in all, the samples explain nothing.
const NAMED_SHARE: f64 = 0.2;
const NAMED_USES: usize = 3;
const MUCH_DATA: u64 = 100_000;

/// A `reelSlowCall`.
#[derive(Clone)]
struct Spent {
    name: String,
    ms: f64,
    usual_ms: f64,
    /// Whether it is the swap of the frame before, which a frame's time starts with.
    is_earlier_swap: bool,
    object: Option<String>,
    callers: Vec<String>,
}

impl Spent {
    fn excess(&self) -> f64 {
        (self.ms - self.usual_ms).max(0.0)
    }

    fn is_swap(&self) -> bool {
        self.name.contains("Swap") || self.name.contains("SubBuffer") && Func::named(&self.name).is_none()
    }

    fn text(&self) -> String {
        let name = if self.name == PROGRAM { "the game's own code" } else { &self.name };
        let object = self.object.as_ref().map_or(String::new(), |object| format!(" on {object}"));
        let usual = if self.usual_ms >= 1.0 { format!(" (usually {:.0})", self.usual_ms) } else { String::new() };
        format!("{name}{object} took {:.0} ms{usual}", self.ms)
    }
}

/// What is known of a stutter's frame, or of the one before.
#[derive(Default)]
struct Frame {
    spent: Vec<Spent>,
    /// What it does that is unusual.
    deeds: Vec<String>,
}

/// What a call works on, once the model has followed it.
fn object(model: &Model, call: Call) -> Option<String> {
    let work = call.func.work;
    if work.draws.is_some() || call.func == f::glEnd || call.func.effect == Effect::Dispatch {
        return Some(program_name(model.bindings().programs.current));
    }
    if let Some(first) = call.func.slots.first().filter(|first| first.class == Some(Class::Program)) {
        return Some(format!("{} {}", if first.name == "shader" { "shader" } else { "program" }, call.u32(0)));
    }
    let is_staging = |operand: &&Operand| matches!(operand, Operand::Binding(Class::Buffer, _));
    let mut operands = work.writes.iter().chain(work.reads).chain(&work.configures).filter(|it| !is_staging(it));
    let object = operands.find_map(|&operand| model.operand(call, operand))?;
    let bytes = (0..call.words.len()).map(|slot| call.bytes(slot).len() as u64).sum::<u64>();
    let size = object.size.get().map(|Size { width, height }| format!("{width}×{height}"));
    let about = Vec::from_iter(size.into_iter().chain((bytes >= MUCH_DATA).then(|| text::bytes(bytes))));
    Some(if about.is_empty() { object.id.to_string() } else { format!("{} ({})", object.id, about.join(", ")) })
}

fn deeds(index: &Index, frame: usize, calls: &Calls, first_uses: &[FirstUse]) -> Vec<String> {
    let mut deeds = Vec::new();
    for (func, verb, thing) in [
        (f::glCompileShader, "compiles", "shader"),
        (f::glLinkProgram, "links", "program"),
        (f::glTexImage2D, "makes", "texture image"),
        (f::glGenerateMipmap, "generates the mipmaps of", "texture"),
        (f::glNewList, "builds", "display list"),
        (f::glReadPixels, "reads back", "picture"),
    ] {
        let count = calls.iter().filter(|call| call.func.canonical == func).count() as u64;
        deeds.extend((count > 0).then(|| format!("{verb} {}", plural(count, thing))));
    }
    deeds.extend(first_uses.iter().take(NAMED_USES).map(|FirstUse { program, state }| {
        let state = if state.is_empty() { String::new() } else { format!(" and {}", state.join(", ")) };
        format!("draws with {}{state} for the first time", program_name(program.1))
    }));
    let before = frame.saturating_sub(1);
    let (data, draws) = ([frame, before].map(|at| index.data_bytes[at]), [frame, before].map(|at| index.draws[at]));
    if data[0] / 2 > data[1].max(MUCH_DATA / 2) {
        deeds.push(format!("brings {} of data, after {}", text::bytes(data[0]), text::bytes(data[1])));
    }
    deeds.extend((draws[0] / 2 > draws[1]).then(|| format!("has {} draws, after {}", draws[0], draws[1])));
    deeds
}

fn examine(uses: &mut FirstUses, index: &Index, frame: usize, calls: &Calls) -> Frame {
    let text = |call: Call, slot| String::from_utf8_lossy(call.bytes(slot)).into_owned();
    let of_event = |event: Call| {
        let [ms, usual_ms] = [1, 2].map(|slot| event.words[slot] as f64 / 1e6);
        let callers = text(event, 4).lines().map(str::to_owned).collect();
        let spent = Spent { name: text(event, 3), ms, usual_ms, is_earlier_swap: false, object: None, callers };
        let is_earlier_swap = event.u32(0) == 0 && spent.is_swap();
        (Func::named(&spent.name), event.u32(0), Spent { is_earlier_swap, ..spent })
    };
    let mut events = Vec::from_iter(calls.iter().filter(|call| call.func == f::reelSlowCall).take(256).map(of_event));
    let (mut first_uses, mut made) = (Vec::new(), 0);
    for call in calls.iter() {
        first_uses.extend(uses.follow(call));
        made += u32::from(!call.func.is_event());
        // These are recorded after they have run.
        let is_late =
            call.func.returns || call.func.canonical == f::glLinkProgram || call.func.effect == Effect::ReadBack;
        for (_, ended, spent) in events.iter_mut().filter(|(func, ..)| *func == Some(call.func)) {
            if made <= ended.saturating_add(is_late.into()) {
                spent.object = object(&uses.model, call);
            }
        }
    }
    Frame {
        spent: events.into_iter().map(|(.., spent)| spent).collect(),
        deeds: deeds(index, frame, calls, &first_uses),
    }
}

/// `spent` is without the recorder's time.
fn explain(stutter: Stutter, mut spent: Vec<Spent>, deeds: &[String], index: &Index) -> Stutter {
    spent.sort_by(|a, b| b.excess().total_cmp(&a.excess()));
    let least = NAMED_SHARE * (stutter.ms - stutter.recorder_ms - stutter.usual_ms);
    let most = spent.first().filter(|_| spent.iter().map(Spent::excess).sum::<f64>() >= least);
    let named = most.into_iter().chain(spent.iter().skip(1).filter(|spent| spent.excess() >= least));
    let mut parts = Vec::from_iter(named.map(Spent::text));
    if most.is_none() {
        let own = index.own_nanoseconds.get(&stutter.frame).map(|&nanoseconds| nanoseconds as f64 / 1e6);
        let own = own.filter(|&own| own > stutter.usual_ms).map(|own| format!("it spends {own:.0} ms outside GL"));
        parts.push(own.unwrap_or_else(|| "the recording has no times for this frame's calls".to_owned()));
    }
    if !deeds.is_empty() {
        parts.push(format!("the frame {}", deeds.join(", ")));
    } else if most.is_some_and(|most| most.is_swap() || matches!(&*most.name, "glFinish" | "glFlush")) {
        parts.push(
            "the frame's calls are the usual ones, so look for more pixels to fill, or another process".to_owned(),
        );
    }
    parts.extend((stutter.recorder_ms >= least).then(|| format!("recording added {:.0} ms", stutter.recorder_ms)));
    Stutter {
        cause: parts.join("; "),
        is_measured: most.is_some(),
        function: most.map(|most| most.name.clone()).filter(|name| name != PROGRAM),
        object: most.and_then(|most| most.object.clone()),
        callers: most.map(|most| most.callers.clone()).unwrap_or_default(),
        ..stutter
    }
}

/// The worst first. Those that only the recorder made are left out.
pub fn stutters(reel: &Reel, play: &[u64]) -> Result<Vec<Stutter>> {
    let (index, usual) = (&reel.index, BTreeMap::from_iter(reel.index.stutters(play)));
    let (mut uses, mut frames) = (FirstUses::default(), BTreeMap::new());
    for (frame, calls) in (0..usual.last_key_value().map_or(0, |(last, _)| last + 1)).zip(reel.frames_from(0)) {
        if usual.range(frame..=frame + 1).next().is_some() {
            frames.insert(frame, examine(&mut uses, index, frame as usize, &calls?));
        } else {
            calls?.iter().for_each(|call| _ = uses.follow(call));
        }
    }
    let mut found = BTreeMap::<u64, (Stutter, Vec<Spent>)>::new();
    for (&frame, &usual_ms) in &usual {
        let all = frames.get(&frame).into_iter().flat_map(|frame| frame.spent.iter().cloned());
        let (recorder, spent): (Vec<_>, Vec<_>) = all.partition(|spent| spent.name == RECORDER);
        let (ms, recorder_ms) = (index.recorded_ms(frame), recorder.iter().fold(0.0, |ms, it| ms + it.excess()));
        if Index::is_stutter(ms - recorder_ms, usual_ms) {
            // Work that waits for the swap is timed with the next frame, but the user has to look at the one that made it.
            let most = spent.iter().max_by(|a, b| a.excess().total_cmp(&b.excess()));
            let frame = frame.saturating_sub(most.is_some_and(|most| most.is_earlier_swap).into());
            let empty = || (Stutter { frame, ms: usual_ms, usual_ms, ..Stutter::default() }, Vec::new());
            let (stutter, all) = found.entry(frame).or_insert_with(empty);
            (stutter.ms, stutter.recorder_ms) = (stutter.ms + ms - usual_ms, stutter.recorder_ms + recorder_ms);
            all.extend(spent);
        }
    }
    let deeds = |frame: u64| frames.get(&frame).map_or(&[][..], |frame| &frame.deeds);
    let all = found.into_iter().map(|(frame, (stutter, spent))| explain(stutter, spent, deeds(frame), index));
    let (mut all, excess) = (Vec::from_iter(all), |it: &Stutter| it.ms - it.recorder_ms - it.usual_ms);
    all.sort_by(|a, b| excess(b).total_cmp(&excess(a)));
    Ok(all)
}
