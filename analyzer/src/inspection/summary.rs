//! Lays a frame out for a terminal.

use super::{CallState, Inspection, Leak, Message};
use crate::table::{aligned, paragraph};
use crate::text::printable;

const PROGRAMS: usize = 5;
const MESSAGES: usize = 10;
/// Longer names push their own values to the right.
const NAME_WIDTH: usize = 36;

fn paragraphs(texts: impl IntoIterator<Item = String>) -> Vec<String> {
    texts.into_iter().flat_map(|text| paragraph(0, &text)).collect()
}

fn of_frame(inspection: &Inspection) -> Vec<Vec<String>> {
    let mut blocks = vec![paragraphs([inspection.headline().join(" ")])];
    let grids = [inspection.pass_grid(), inspection.program_grid(PROGRAMS)];
    blocks.extend(aligned(&Vec::from_iter(grids.into_iter().filter(|grid| !grid.rows.is_empty()))));
    let statistics = inspection.programs.iter().take(PROGRAMS).flat_map(|program| program.statistics.clone());
    blocks.push(crate::shaders::lines(&Vec::from_iter(statistics)));
    blocks
        .push(paragraphs(inspection.memory_sentence().into_iter().chain(inspection.leaks.iter().map(Leak::sentence))));
    let more = match inspection.all_messages().count() {
        0 => Some("The frame raises no GL error, and the driver says nothing of its performance.".to_owned()),
        1..=MESSAGES => None,
        count => Some(format!("{} more are on the page and in --json.", count - MESSAGES)),
    };
    blocks.push(paragraphs(inspection.all_messages().take(MESSAGES).map(Message::sentence).chain(more)));
    blocks
}

fn of_call(inspection: &Inspection, state: &CallState) -> Vec<Vec<String>> {
    let mut facts = vec![format!("{}:{} {}", inspection.frame, state.call, state.text)];
    let pass = inspection.passes.iter().find(|pass| pass.number == state.pass);
    facts.extend(pass.zip(state.pass).map(|(pass, number)| {
        let targets = pass.targets.iter().map(|target| format!("{} {}", target.attachment, target.object));
        format!("in pass {number}, {}, to {}", pass.name, Vec::from_iter(targets).join(", "))
    }));
    let command = inspection.commands.iter().find(|command| command.draw.is_some() && command.draw == state.draw);
    facts.extend(command.zip(state.draw).map(|(command, draw)| {
        let counts = [(command.triangles, "triangle"), (command.fragments, "fragment")];
        let counts = counts.into_iter().filter_map(|(count, noun)| Some(crate::text::plural(count?, noun)));
        let figures = command.ms.map(|ms| crate::text::ms(ms) + " ms").into_iter().chain(counts);
        format!("draw {draw}: {}", Vec::from_iter(figures).join(", "))
    }));
    let program = inspection.programs.iter().find(|program| program.name == state.program);
    facts.push(format!("with {}", program.map_or(format!("program {}", state.program), |program| program.title())));
    facts.extend(state.groups.first().map(|_| format!("in “{}”", state.groups.join(" / "))));
    facts.extend(state.callers.first().map(|_| format!("from {}", state.callers.join(" ← "))));
    facts.extend(inspection.all_messages().filter(|message| message.call == state.call).map(Message::sentence));

    let mut blocks = vec![paragraphs(facts)];
    for (title, rows) in &state.sections {
        let width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0).min(NAME_WIDTH);
        let rows = rows.iter().map(|(name, value)| format!("  {name:width$}  {value}"));
        blocks.push([title.clone()].into_iter().chain(rows).map(|line| printable(&line)).collect());
    }
    for source in &state.sources {
        let lines = source.text.lines().map(|line| printable(&format!("  {}", line.replace('\t', "    "))));
        blocks.push([format!("{} shader", source.stage)].into_iter().chain(lines).collect());
    }
    blocks
}

/// What `inspect` prints: one call's state if that was asked for, and else the frame. It ends with a line break.
pub fn summary(inspection: &Inspection) -> String {
    let mut blocks = inspection.state.as_ref().map_or_else(|| of_frame(inspection), |state| of_call(inspection, state));
    blocks.push(paragraphs(inspection.warnings.iter().map(|text| format!("warning: {text}"))));
    Vec::from_iter(blocks.iter().filter(|lines| !lines.is_empty()).map(|lines| lines.join("\n") + "\n")).join("\n")
}
