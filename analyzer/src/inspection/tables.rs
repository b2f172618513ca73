//! What is said about a frame, before it is laid out for a terminal or a page.

use super::{Inspection, Leak, Message, Pass, Program, Resource};
use crate::report::{ABSENT, Grid};
use crate::text::{self, plural};

/// Passes that add up to more or less than the frame by this share are said to.
const DISAGREEMENT: f64 = 0.15;
const UNTIMED: &str = "For their times, and for memory over the whole recording, run glreel inspect on this frame.";

fn or_absent<Value>(value: Option<Value>, text: impl Fn(Value) -> String) -> String {
    value.map_or(ABSENT.to_owned(), text)
}

fn count(count: Option<u64>) -> String {
    or_absent(count, |count| count.to_string())
}

/// `texture 12 “bark”`
fn named(kind: &str, name: u32, label: &Option<String>) -> String {
    format!("{kind} {name}{}", label.as_ref().map_or(String::new(), |label| format!(" “{label}”")))
}

impl Program {
    pub(super) fn title(&self) -> String {
        if self.name == 0 { "fixed function".to_owned() } else { named("program", self.name, &self.label) }
    }
}

impl Pass {
    fn title(&self) -> String {
        self.number.map_or(format!("   {}", self.name), |number| format!("{number:<2} {}", self.name))
    }
}

impl Leak {
    pub(super) fn sentence(&self) -> String {
        let Leak { about, first_frame, frame, call, function, .. } = self;
        format!(
            "Leak: {} ({about}) are made in frames {first_frame}-{frame} and never deleted, which comes to {} a frame and {} \
             in all. The last is from {function}, call {call} of frame {frame}.",
            plural(self.count, self.kind),
            text::bytes(self.bytes / (frame - first_frame + 1)),
            text::bytes(self.bytes)
        )
    }
}

impl Inspection {
    fn time(&self, ms: Option<f64>) -> [String; 2] {
        let share = ms.zip(self.frame_ms).map(|(ms, frame_ms)| 100.0 * ms / frame_ms);
        [or_absent(ms, text::ms), or_absent(share, |share| format!("{share:.1}"))]
    }

    /// The frame in a few sentences, of which the first matters most.
    pub(super) fn headline(&self) -> Vec<String> {
        let passes = format!("{} render pass{}", self.passes.len(), if self.passes.len() == 1 { "" } else { "es" });
        let subject = format!("Frame {} has {} in {passes}", self.frame, plural(self.draws, "draw"));
        let Some(frame_ms) = self.frame_ms else { return vec![subject + ".", UNTIMED.to_owned()] };
        let side = if self.device_draws { "" } else { " of the driver's work on the CPU" };
        let mut sentences = vec![format!("{subject}, and takes {} ms{side}.", text::ms(frame_ms))];
        let (nodes, ms) = (self.nodes(), |pass: &Pass| pass.ms.unwrap_or(0.0));
        let sum: f64 = nodes.iter().map(|pass| ms(pass)).sum();
        sentences.extend(nodes.iter().max_by(|a, b| ms(a).total_cmp(&ms(b))).map(|most| {
            let number = most.number.map_or(String::new(), |number| format!("pass {number}, "));
            format!("The most goes to {number}{}: {} ms.", most.name, text::ms(ms(most)))
        }));
        let doubt = match sum / frame_ms - 1.0 {
            DISAGREEMENT.. => ", since they no longer overlap and each is waited for",
            gap if gap < -DISAGREEMENT => ", so the machine's speed varied: measure again",
            _ => "",
        };
        sentences.push(format!(
            "Timed one by one on {}, its parts add up to {} ms{doubt}.",
            self.renderer,
            text::ms(sum)
        ));
        sentences
    }

    pub(super) fn memory_sentence(&self) -> Option<String> {
        let of_kind = |kind: &str, bytes: &[u64]| {
            let [now, last] = [bytes.get(self.frame as usize)?, bytes.last()?].map(|&bytes| text::bytes(bytes));
            Some(format!("{kind} take {now} after this frame, and {last} after the last."))
        };
        Some(format!(
            "{} {}",
            of_kind("Textures and renderbuffers", &self.memory.textures)?,
            of_kind("Buffers", &self.memory.buffers)?
        ))
    }

    pub(super) fn pass_grid(&self) -> Grid {
        let nodes = self.nodes();
        let row = |pass: &&Pass| {
            let mut sources = Vec::from_iter(pass.reads.iter().filter_map(|read| read.from));
            sources.sort_unstable();
            sources.dedup();
            let source =
                |&node: &usize| nodes[node].number.map_or(nodes[node].name.clone(), |number| number.to_string());
            let mut sources = Vec::from_iter(sources.iter().map(source));
            sources.dedup();
            let ([ms, share], calls) = (self.time(pass.ms), format!("{}-{}", pass.first_call, pass.last_call));
            vec![
                pass.title(),
                calls,
                ms,
                share,
                count(pass.number.map(|_| pass.draws)),
                count(pass.fragments),
                sources.join(", "),
            ]
        };
        Grid::new(&["pass", "#calls", "#ms", "#%", "#draws", "#fragments", "reads from"], nodes.iter().map(row))
    }

    pub(super) fn program_grid(&self, most: usize) -> Grid {
        let row = |program: &Program| {
            let [ms, share] = self.time(program.ms);
            vec![program.title(), ms, share, program.draws.to_string(), count(program.fragments)]
        };
        Grid::new(&["program", "#ms", "#%", "#draws", "#fragments"], self.programs.iter().take(most).map(row))
    }

    pub(super) fn resource_grid(&self, kind: &str, resources: &[Resource]) -> Grid {
        let columns = [kind, "what", "#KiB", "#made in frame", "#last used in", "#draws", "#their ms"];
        let columns = &columns[..if kind == "texture" { 7 } else { 5 }];
        let row = |resource: &Resource| {
            let Resource { name, label, about, bytes, first_frame, last_use, draws, ms, .. } = resource;
            let cells = [named(kind, *name, label), about.clone(), text::count(*bytes as f64 / 1024.0)];
            let counts = [*first_frame, *last_use, Some(*draws)].map(count);
            cells.into_iter().chain(counts).chain([or_absent(*ms, text::ms)]).take(columns.len()).collect()
        };
        Grid::new(columns, resources.iter().map(row))
    }

    /// Errors first.
    pub(super) fn all_messages(&self) -> impl Iterator<Item = &Message> {
        self.errors.iter().chain(&self.messages)
    }
}

impl Message {
    pub(super) fn sentence(&self) -> String {
        let Message { call, function, error, message } = self;
        let what = error.map_or("is slow".to_owned(), |error| format!("raises {error}"));
        format!("Call {call}, {function}, {what}{}{message}", if message.is_empty() { "" } else { ": " })
    }
}
