//! Lays advice out as one self-contained web page.

use std::collections::BTreeMap;

use anyhow::Result;
use image::RgbImage;

use super::files::FRAME_PAGE;
use super::images::{self, GAIN, LARGE, THUMBNAIL};
use super::{Advice, Change, Costly, Finding, Tiles, words};
use crate::html::{self, element, escape};
use crate::{charts, page, shaders, text};

struct Page<'a> {
    advice: &'a Advice,
    charts: BTreeMap<String, String>,
    /// The middle frame, whole and as a thumbnail.
    before: Option<(RgbImage, RgbImage)>,
    html: String,
}

impl Page<'_> {
    fn add(&mut self, tag: &str, text: &str) {
        self.html += &element(tag, text);
    }

    fn chart(&mut self, name: &str) {
        self.html += self.charts.get(name).map_or("", String::as_str);
    }

    fn place(&self, tiles: Option<&Tiles>) -> Result<String> {
        let Some((tiles, (_, small))) = tiles.zip(self.before.as_ref()) else { return Ok(String::new()) };
        images::tag(&images::highlight(small, tiles), "where on the screen")
    }

    /// To its draws in the frame's page or, without one, the command that shows the first of them.
    fn link(&self, Finding { frame, calls, .. }: &Finding) -> String {
        let Some((frame, first)) = frame.zip(calls.first()) else { return String::new() };
        if self.advice.inspection.as_ref().is_some_and(|inspection| inspection.frame == frame) {
            let calls = Vec::from_iter(calls.iter().map(usize::to_string)).join(",");
            return format!(" <a href=\"{FRAME_PAGE}#calls={calls}\">Inspect</a>");
        }
        element("small", &format!("To see the first: glreel inspect with --frame {frame} --call {first}"))
    }

    fn pictures(&mut self, change: &Change) -> Result<()> {
        let Some(((before, _), after)) = self.before.as_ref().zip(change.after.as_ref()) else { return Ok(()) };
        let after = images::whole(after)?;
        let difference = match *before == after {
            true => "difference: none".to_owned(),
            false => format!("difference, {GAIN} times as bright"),
        };
        self.html += "<div class=\"pictures\">\n";
        for (image, about) in
            [(before, "before"), (&after, "after"), (&images::difference(before, &after), &difference)]
        {
            let (image, caption) = (images::tag(&images::fit(image, LARGE), about)?, element("figcaption", about));
            self.html += &format!("<figure tabindex=\"0\">{image}{caption}</figure>\n");
        }
        self.html += "</div>\n";
        Ok(())
    }

    fn change(&mut self, heading: &str, change: &Change) -> Result<()> {
        self.add("h3", heading);
        self.add("p", &change.action);
        let mut findings = String::new();
        for finding in &change.findings {
            let callers = finding.callers.first().map(|_| element("small", &finding.callers.join(" ← ")));
            let (place, text) = (self.place(finding.tiles.as_ref())?, escape(&finding.text));
            let link = self.link(finding);
            findings += &format!("<li>{place}<span>{text}{link}{}</span></li>\n", callers.unwrap_or_default());
        }
        let mut facts = vec![("measured as", format!("-t {}", change.transforms))];
        let cpu = change.cpu.map_or(String::new(), |_| format!("; CPU side: {}", words::speedup(change.cpu)));
        facts.push(("speedup", format!("whole frame: {}{cpu}", words::gain(change))));
        facts.extend(
            change
                .total
                .filter(|_| change.total != change.whole)
                .map(|total| ("with the whole list", words::speedup(Some(total)))),
        );
        let ssim = change.ssim.map_or(String::new(), |ssim| format!(", SSIM {}", text::ssim(ssim)));
        facts.extend([("picture", change.picture.clone() + &ssim), ("cost", change.cost.clone())]);
        let facts = String::from_iter(facts.iter().map(|(name, fact)| element("dt", name) + &element("dd", fact)));
        let details = String::from_iter(change.details.iter().map(|line| element("li", line)));
        self.html += &format!(
            "<ul class=\"findings\">\n{findings}</ul>\n<dl>\n{facts}</dl>\n\
             <details><summary>What it changed, and what it left</summary><ul>\n{details}</ul></details>\n"
        );
        self.pictures(change)
    }

    fn ranking(&mut self) -> Result<()> {
        let advice = self.advice;
        self.add("h2", "What to change");
        if advice.changes.is_empty() {
            self.add("p", "No single change that keeps the picture was shown to help.");
        } else {
            self.html += &html::sortable(&words::ranking(&advice.changes), &[]);
            let cpu = match &advice.cpu_renderer {
                Some(stub) => format!("the work of the real driver for {stub} on this processor, over a stub device"),
                None => "the frame without filling pixels".to_owned(),
            };
            self.add(
                "p",
                &format!("Each speedup is that of the change itself, beyond those that it builds on, with its 95% interval. Changes \
                 overlap, so their speedups do not multiply. The CPU side is {cpu}."),
            );
        }
        for (change, rank) in advice.changes.iter().zip(1..) {
            self.change(&format!("{rank}. {} ({})", change.title, change.name), change)?;
        }
        let together = advice.together.iter().filter(|all| all.transforms != advice.best.transforms);
        advice.best.measured.iter().chain(together).try_for_each(|all| self.change(&all.title, all))?;
        self.chart("speedup");
        Ok(())
    }

    fn no_help(&mut self) {
        self.add("h2", "What did not help");
        self.html += &html::table(&words::no_help(self.advice));
        self.add(
            "p",
            "limit, dynamic-res, views, depth-reuse, skip and replace answer other questions, and were not tried: use glreel bench.",
        );
    }

    fn options(&mut self, heading: &str, about: &str, changes: &[Change]) -> Result<()> {
        let mut faster = changes.iter().filter(|change| change.is_faster()).peekable();
        if faster.peek().is_some() {
            self.add("h2", heading);
            self.add("p", about);
            self.html += &html::sortable(&words::options("change", changes), &[]);
        }
        faster.try_for_each(|change| self.change(&format!("{} ({})", change.title, change.name), change))
    }

    /// The measured stretches, among small pictures of the rest of the recording.
    fn film_strip(&mut self) -> Result<()> {
        let advice = self.advice;
        let measured = advice.stretches.iter().filter_map(|stretch| {
            let caption = format!("{}: {:.0}%", words::stretch(stretch), 100.0 * stretch.weight);
            Some((stretch.first_frame, stretch.picture.as_ref()?, caption, " class=\"measured\""))
        });
        let others = advice.thumbnails.iter().map(|(frame, picture)| (*frame, picture, frame.to_string(), ""));
        let mut cells = Vec::from_iter(measured.chain(others));
        cells.sort_by_key(|(frame, ..)| *frame);
        self.add("h2", "What was measured");
        self.html += "<div class=\"film\">\n";
        for (frame, picture, caption, class) in cells {
            let image = images::tag(&images::fit(&images::whole(picture)?, 2 * THUMBNAIL), &format!("frame {frame}"))?;
            self.html += &format!("<figure{class}>{image}{}</figure>\n", element("figcaption", &caption));
        }
        self.html += "</div>\n";
        self.html += &html::sortable(&words::stretches(advice), &[]);
        if advice.stretches.len() > 1 {
            self.add("p", &format!("Each figure below is the mean over these, by their share of the play. Findings, costs and pictures are from frames {}.", advice.frames));
        }
        Ok(())
    }

    fn time(&mut self) -> Result<()> {
        let advice = self.advice;
        self.add("h2", "Where the time goes");
        self.chart("split");
        self.add("p", &words::overlap(advice));
        self.chart("recording");
        self.add("h3", "Stutters");
        match advice.stutters[..] {
            [] => self.add("p", "No frame of play took twice as long as its neighbours, and 4 ms more."),
            _ => self.html += &html::sortable(&words::stutters(advice), &[]),
        }
        if !advice.warm_up.is_empty() {
            self.add("h3", "Programs to warm up");
            self.add("p", &format!("{}.", words::WARM_UP));
            self.html += &html::sortable(&words::warm_up(advice), &[]);
        }
        self.chart("overdraw");
        if let Some(grid) = shaders::grid(&advice.shaders) {
            self.add("h2", "What the compiler made of the shaders");
            self.html += &html::sortable(&grid, &[]);
        }
        let Some(costs) = &advice.costs else { return Ok(()) };
        self.add("h2", "What costs the most");
        self.add("p", &costs.check());
        if advice.inspection.is_some() {
            self.html += &format!("<p><a href=\"{FRAME_PAGE}\">Inspect its passes and draws.</a></p>\n");
        }
        for (name, grid, rows) in costs.grids().into_iter().filter(|(.., rows)| !rows.is_empty()) {
            let thumbnail = |costly: &Costly| match &costly.picture {
                Some(picture) => images::tag(&images::fit(&images::whole(picture)?, THUMBNAIL), &costly.name),
                None => self.place(costly.tiles.as_ref()),
            };
            let thumbnails = rows.iter().map(thumbnail).collect::<Result<Vec<_>>>()?;
            self.add("h3", &format!("The most costly {name}"));
            self.html += &html::sortable(&grid, &thumbnails);
        }
        Ok(())
    }
}

pub fn html(advice: &Advice) -> Result<String> {
    let before = advice.before.as_ref().map(images::whole).transpose()?;
    let small = before.as_ref().map(|whole| images::fit(whole, THUMBNAIL));
    let sentences = [words::verdict(advice), vec![words::frames(advice)]].concat();
    let mut html = html::verdict(&sentences, &advice.warnings);
    if let Some([before, after]) = advice.best.measured.as_ref().and_then(|best| best.fps) {
        html.insert_str(
            0,
            &format!(
                "<div class=\"rate\">{} → {} fps</div>\n",
                escape(&text::count(before)),
                escape(&text::count(after))
            ),
        );
    }
    let mut page = Page { advice, charts: charts::for_advice(advice)?, before: before.zip(small), html };
    page.film_strip()?;
    page.ranking()?;
    page.options(
        "If the picture may change",
        "These trade quality for speed, the most gain for the least visible change first. Click a picture to enlarge it.",
        &advice.lossy,
    )?;
    advice.at_fps.change.iter().try_for_each(|change| page.change(&change.title, change))?;
    let workers = "Each core gets a renderer of its own. A driver that already spreads its work over the cores, as \
                   llvmpipe does without LP_NUM_THREADS=0, leaves them little to gain.";
    page.options("With more renderers", workers, &advice.parallel)?;
    page.options("Ceilings", "These know the outcome beforehand, so a game would gain less.", &advice.ceilings)?;
    page.no_help();
    page.time()?;
    page.html += &page::method();
    page.add(
        "p",
        "Changes and their combinations were first screened. The figures here are from later rounds, which had no say in \
         what was chosen, and which went to the changes whose answer was still open. The game's frame is the longer of \
         two: its own time with that of its GL calls, and the replay's interval.",
    );
    page.html += &html::setting(&advice.results);
    Ok(html::document(&format!("glreel: advice on {} ({})", advice.file, advice.program), &page.html))
}
