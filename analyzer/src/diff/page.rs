//! Lays a diff out as one self-contained web page.

use anyhow::Result;

use super::{Cause, Diff, Source, words};
use crate::advice::images::{self, GAIN, LARGE};
use crate::html::{self, element, escape};
use crate::picture::Picture;

fn pictures([before, after]: &[Picture; 2]) -> Result<String> {
    let (before, after) = (images::whole(before)?, images::whole(after)?);
    let mut all = vec![(before.clone(), "A".to_owned()), (after.clone(), "B".to_owned())];
    if before.dimensions() == after.dimensions() {
        let about = if before == after { ": none".to_owned() } else { format!(", {GAIN} times as bright") };
        all.push((images::difference(&before, &after), format!("difference{about}")));
    }
    let mut html = "<div class=\"pictures\">\n".to_owned();
    for (image, about) in all.iter().filter(|(image, _)| !image.is_empty()) {
        let (image, caption) = (images::tag(&images::fit(image, LARGE), about)?, element("figcaption", about));
        html += &format!("<figure tabindex=\"0\">{image}{caption}</figure>\n");
    }
    Ok(html + "</div>\n")
}

fn source(Source { stage, lines }: &Source) -> String {
    let line = |line: &String| {
        let tag = match line.chars().next() {
            Some('-') => "del",
            Some('+') => "ins",
            _ => "span",
        };
        format!("<{tag}>{}</{tag}>", escape(line))
    };
    let (caption, lines) =
        (element("figcaption", &format!("{stage} shader")), String::from_iter(lines.iter().map(line)));
    format!("<figure>{caption}<pre class=\"changes\">{lines}</pre></figure>\n")
}

fn details((cause, rank): (&Cause, usize)) -> String {
    let callers = cause.callers.first().map(|_| format!("from {}", cause.callers.join(" ← ")));
    let changes = String::from_iter(cause.changes.iter().chain(&callers).map(|change| element("li", change)));
    let sources = String::from_iter(cause.sources.iter().map(source));
    format!("{}<ul>\n{changes}</ul>\n{sources}", element("h3", &format!("{rank}. {}", cause.what)))
}

pub fn html(diff: &Diff) -> Result<String> {
    let mut html =
        html::verdict(&[&words::verdict(diff)[..], &[words::builds(diff).join(" ")]].concat(), &diff.warnings);
    if !diff.causes.is_empty() {
        html += &(element("h2", "Causes") + &html::table(&words::causes("cause", &diff.causes)));
        html += &element("p", &format!("{} Changes read from A to B, and counts are of one frame.", words::rest(diff)));
        html.extend(diff.causes.iter().zip(1..).map(details));
    }
    if let Some(shown) = &diff.pictures {
        let [a, b] = shown.frames;
        html += &element("h2", "Pictures");
        html += &element("p", &format!("Frame {a} of A and frame {b} of B. Click a picture to enlarge it."));
        html += &pictures(&shown.shown)?;
        if let Some(pass) = &shown.first_pass {
            html += &element("h3", &format!("The first pass that differs: {}", pass.name));
            html += &match pass.pictures == shown.shown {
                true => element("p", "It leaves the pictures above."),
                false => pictures(&pass.pictures)?,
            };
        }
    }
    html += &(element("h2", "Render passes") + &html::sortable(&words::passes(diff), &[]));
    if !diff.other_differences.is_empty() {
        html += &element("h2", "Other differences");
        html += &element("p", "These have no time that can be charged to them, or may come from the scene.");
        html += &html::table(&words::causes("difference", &diff.other_differences));
        let all = String::from_iter(diff.other_differences.iter().zip(1..).map(details));
        html += &format!("<details><summary>What changed in each</summary>\n{all}</details>\n");
    }
    html += &element("h2", "Method");
    let method = format!(
        "Both recordings were replayed on {}, in {} shuffled rounds. In each round their work was also timed by render pass \
         and program, and scaled to the whole frame. A cause is charged what the work that it touches takes more in B. The \
         programs' own code is not in these times.",
        diff.renderer, diff.rounds
    );
    html += &element("p", &method);
    Ok(html::document(&format!("glreel: from {} to {}", diff.a.file, diff.b.file), &html))
}
