//! Says which of the calls that `unstall` has found waited, and for how long.

use analyzer::text::plural;
use anyhow::Result;
use optimizer::{Report, Wait};
use reel::FrameRange;
use replayer::Player;
use replayer::single_calls::{self, Place};
use std::collections::BTreeMap;

/// A kind of call that is left as it is gets a line if it takes so many milliseconds a frame.
const NOTEWORTHY_MS: f64 = 0.05;

/// The milliseconds of the calls that have been timed.
pub type Times = BTreeMap<Place, f64>;

/// Gives each wait of the report its time, as recorded.
pub fn time(player: &mut Player, known: &mut Times, report: &mut Report) -> Result<()> {
    let waits = Vec::from_iter(report.outcomes.iter_mut().flat_map(|(_, outcome)| &mut outcome.waits));
    let places = waits.iter().map(|wait| (wait.frame, wait.call));
    if !places.clone().all(|place| known.contains_key(&place)) {
        known.extend(single_calls::time_calls(player, places)?);
    }
    waits.into_iter().for_each(|wait| wait.ms = known.get(&(wait.frame, wait.call)).copied().unwrap_or(0.0));
    Ok(())
}

/// One for each function and reason to leave it, the longest wait first. The trace's frames count from `first_frame`.
pub fn lines(report: &Report, range: FrameRange, first_frame: u64) -> impl Iterator<Item = String> {
    let mut kinds = BTreeMap::<_, Vec<&Wait>>::new();
    for wait in report.outcomes.iter().flat_map(|(_, outcome)| &outcome.waits) {
        kinds.entry((wait.func.name, wait.left)).or_default().push(wait);
    }
    let line = |((name, left), waits): ((&str, Option<&str>), Vec<&Wait>)| {
        let ms = waits.iter().map(|wait| wait.ms).sum::<f64>() / range.count() as f64;
        let longest =
            waits.iter().max_by(|a, b| a.ms.total_cmp(&b.ms)).filter(|_| left.is_none() || ms >= NOTEWORTHY_MS)?;
        let calls = format!("{} in {}", plural(waits.len() as u64, "call"), plural(range.count(), "frame"));
        let place = format!("call {} of frame {}", longest.call, first_frame + longest.frame);
        let fate = left.map_or(String::new(), |reason| format!("; left, as are all {reason}"));
        Some((
            ms,
            format!("{name} waits {ms:.2} ms a frame: {calls}, the longest {:.2} ms at {place}{fate}", longest.ms),
        ))
    };
    let mut lines = Vec::from_iter(kinds.into_iter().filter_map(line));
    lines.sort_by(|a, b| b.0.total_cmp(&a.0));
    lines.into_iter().map(|(_, text)| text)
}
