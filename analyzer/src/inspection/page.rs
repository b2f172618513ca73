//! Lays a frame out as one self-contained web page. The tables are made here, and the script makes the rest from JSON.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use super::{Film, Inspection, Memory, Pass, Resource};
use crate::html::{self, element, escape};
use crate::map::png_in_base64;
use crate::picture::Picture;
use crate::{shaders, text};

/// The file that the user opens.
pub const PAGE: &str = "index.html";

/// The most that the pictures of render targets may add to the page, and those of textures.
const TARGET_BYTES: usize = 2 << 20;
const TEXTURE_BYTES: usize = 2 << 20;
/// The pictures of single draws get what the rest of the page's data leaves of this.
const DATA_BYTES: usize = 15 << 20;
/// The most rows of a table.
const ROWS: usize = 1000;

const INSPECTOR: &str = r#"<div class="inspector">
<section><h2>Passes</h2><div id="passes" class="scrolls"></div></section>
<section><h2>Draws</h2>
<div class="tools"><input id="filter" type="search" placeholder="Filter" aria-label="Filter the draws">
<select id="order" aria-label="Order"><option value="">in order<option value="ms">by time<option value="fragments">by fragments</select></div>
<p id="scope"></p><div id="draws" class="scrolls" tabindex="0" role="listbox" aria-label="Draws"><div></div></div></section>
<section><h2 id="title"></h2><div id="detail" class="scrolls"><canvas></canvas><p id="caption"></p><div id="about"></div></div></section>
</div>
<p class="note">Keys: ← and → choose a pass, ↑ and ↓ a draw, and H turns the highlight off and on.</p>
"#;

fn address(picture: &Picture) -> Result<String> {
    let image = image::RgbImage::from_raw(picture.width, picture.height, picture.rgb.clone());
    Ok(format!("data:image/png;base64,{}", png_in_base64(&image.unwrap_or_default())?))
}

/// The smallest are kept, as long as there is room.
fn films(nodes: &[&Pass], room: usize) -> BTreeMap<usize, impl serde::Serialize + use<>> {
    let mut films =
        Vec::from_iter(nodes.iter().filter_map(|pass| Some((pass.node, Film::packed(pass.film.as_ref()?)))));
    films.sort_by_key(|(_, film)| film.data.len());
    let mut bytes = 0;
    let fits = |length: usize| {
        bytes += length;
        bytes <= room
    };
    let kept = films.iter().map(|(_, film)| film.data.len()).map(fits).take_while(|&fits| fits).count();
    films.into_iter().take(kept).collect()
}

fn data(inspection: &Inspection) -> Result<String> {
    let (nodes, mut targets, mut textures) = (inspection.nodes(), Vec::new(), BTreeMap::new());
    let mut bytes = 0;
    for pass in &nodes {
        let pictures = pass.targets.iter().map(|target| {
            let picture = target.picture.as_ref().filter(|_| bytes <= TARGET_BYTES).map(address).transpose()?;
            bytes += picture.as_ref().map_or(0, String::len);
            Ok(picture)
        });
        targets.push(pictures.collect::<Result<Vec<_>>>()?);
    }
    let mut bytes = 0;
    for (name, picture) in
        inspection.textures.iter().filter_map(|texture| Some((texture.name, texture.picture.as_ref()?)))
    {
        let picture = address(picture)?;
        bytes += picture.len();
        textures.extend((bytes <= TEXTURE_BYTES).then_some((name, picture)));
    }
    let Inspection { file, frame, frames, frame_ms, commands, programs, states, .. } = inspection;
    let titles = BTreeMap::from_iter(programs.iter().map(|program| (program.name, program.title())));
    let extras = Vec::from_iter(commands.iter().map(|command| (&command.state, command.patches)));
    let mut data = json!({
        "file": file, "frame": frame, "frames": frames, "frame_ms": frame_ms, "nodes": nodes, "commands": commands,
        "extras": extras, "programs": programs, "titles": titles, "states": states, "targets": targets,
        "textures": textures, "messages": Vec::from_iter(inspection.all_messages().take(ROWS).map(|message| (message.call, message.sentence()))),
    });
    data["films"] = json!(films(&nodes, DATA_BYTES.saturating_sub(data.to_string().len())));
    Ok(html::data(data))
}

/// Both kinds of memory over the recording, with a mark at the frame.
fn growth(Memory { textures, buffers }: &Memory, frame: u64) -> String {
    const POINTS: usize = 600;
    let most = textures.iter().chain(buffers).copied().max().unwrap_or(0).max(1);
    let x = |frame: usize| 80.0 + 860.0 * frame as f64 / (textures.len().max(2) - 1) as f64;
    let line = |bytes: &[u64], class: &str, place: u32| {
        let step = bytes.len().div_ceil(POINTS).max(1);
        let point = |(no, some): (usize, &[u64])| {
            let peak = some.iter().copied().max().unwrap_or(0);
            format!("{:.1},{:.1} ", x(no * step), 130.0 - 110.0 * peak as f64 / most as f64)
        };
        let points = String::from_iter(bytes.chunks(step).enumerate().map(point));
        format!(
            "<polyline class=\"{class}\" points=\"{points}\"/><text class=\"{class}\" x=\"{place}\" y=\"11\">{class}</text>"
        )
    };
    let (here, last) = (x(frame as usize), textures.len().saturating_sub(1));
    let svg = format!(
        "<svg class=\"growth\" viewBox=\"0 0 960 150\"><path d=\"M80 20V130H940\"/><path stroke-dasharray=\"3\" d=\"M{here:.1} 20V130\"/>{}{}\
         <g text-anchor=\"end\"><text x=\"74\" y=\"24\">{}</text><text x=\"74\" y=\"134\">0</text>\
         <text x=\"940\" y=\"146\">frame {last}</text></g><text x=\"80\" y=\"146\">frame 0</text></svg>\n",
        line(textures, "textures", 80),
        line(buffers, "buffers", 150),
        text::bytes(most),
    );
    html::chart("Memory over the recording", &svg)
}

fn resources(inspection: &Inspection, kind: &str, all: &[Resource]) -> String {
    let shown = &all[..all.len().min(ROWS)];
    let link = |Resource { name, draws, .. }: &Resource| match draws {
        0 => String::new(),
        _ => format!("<a href=\"#texture={name}\" data-texture=\"{name}\">draws</a>"),
    };
    let links = Vec::from_iter(shown.iter().filter(|_| kind == "texture").map(link));
    let rest = if all.len() > ROWS { format!(", of which the first {ROWS} are listed") } else { String::new() };
    let bytes = text::bytes(all.iter().map(|resource| resource.bytes).fold(0, u64::saturating_add));
    let summary = element("summary", &format!("{} in {bytes}{rest}", text::plural(all.len() as u64, kind)));
    let (open, table) =
        (if kind == "texture" { " open" } else { "" }, html::sortable(&inspection.resource_grid(kind, shown), &links));
    if all.is_empty() { String::new() } else { format!("<details{open}>{summary}{table}</details>\n") }
}

pub fn html(inspection: &Inspection) -> Result<String> {
    let mut warnings = Vec::from_iter(inspection.leaks.iter().map(|leak| leak.sentence()));
    let errors = text::plural(inspection.errors.len() as u64, "GL error");
    warnings.extend(inspection.errors.first().map(|first| format!("The frame has {errors}. {}", first.sentence())));
    warnings.extend(inspection.warnings.iter().cloned());
    let mut headline = inspection.headline();
    let rest = headline.split_off(1).join(" ");
    headline.extend(Some(rest).filter(|rest| !rest.is_empty()));
    let mut page = html::verdict(&headline, &warnings) + INSPECTOR;

    page += &element("h2", "Programs");
    let links = inspection.programs.iter().map(|program| format!("<a href=\"#program={}\">draws</a>", program.name));
    page += &html::sortable(&inspection.program_grid(ROWS), &Vec::from_iter(links));
    let statistics = Vec::from_iter(inspection.programs.iter().flat_map(|program| program.statistics.clone()));
    page += &match shaders::grid(&statistics) {
        Some(grid) => element("h3", "What the compiler made of them") + &html::sortable(&grid, &[]),
        None => {
            "<p class=\"note\">With --gpu NAME, the statistics of that GPU's compiler are listed too.</p>\n".to_owned()
        }
    };

    page += &element("h2", "GL errors and performance messages");
    if inspection.all_messages().next().is_none() {
        page += &element("p", "The frame raises no GL error, and the driver says nothing of its performance.");
    }
    for message in inspection.all_messages().take(ROWS) {
        page += &format!("<p><a href=\"#call={}\">{}</a></p>\n", message.call, escape(&message.sentence()));
    }

    page += &element("h2", "Textures and buffers");
    page.extend(
        inspection.memory_sentence().map(|text| element("p", &text) + &growth(&inspection.memory, inspection.frame)),
    );
    let Inspection { textures, renderbuffers, buffers, .. } = inspection;
    for (kind, all) in [("texture", textures), ("renderbuffer", renderbuffers), ("buffer", buffers)] {
        page += &resources(inspection, kind, all);
    }
    page += &format!(
        "<style>\n{}</style>\n{}<script>\n{}</script>\n",
        include_str!("page.css"),
        data(inspection)?,
        include_str!("page.js")
    );
    let Inspection { file, program, frame, .. } = inspection;
    Ok(html::document(&format!("glreel: frame {frame} of {file} ({program})"), &page))
}
