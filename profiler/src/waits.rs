//! Says which of the calls that `unstall` has found waited, and for how long.

use analyzer::text::plural;
use anyhow::Result;
use optimizer::{Outcome, Pattern, Report, Wait};
use reel::FrameRange;
use replayer::Player;
use replayer::single_calls::{self, Place};
use serde_json::{Value, json};
use std::collections::BTreeMap;

/// Calls that are left as they are get a line if they take so many milliseconds a frame.
const NOTEWORTHY_MS: f64 = 0.05;

/// The milliseconds of the calls that have been timed.
pub type Times = BTreeMap<Place, f64>;

/// The calls of one function that are removed, or are left for one reason.
pub struct Waits {
    pub function: &'static str,
    pub left: Option<&'static str>,
    pub calls: u64,
    pub ms_per_frame: f64,
    /// Of the longest.
    pub frame: u64,
    pub call: usize,
}

impl Waits {
    /// The longest first.
    pub fn all_of(outcome: &Outcome, range: FrameRange) -> Vec<Waits> {
        let mut kinds = BTreeMap::<_, Vec<&Wait>>::new();
        outcome.waits.iter().for_each(|wait| kinds.entry((wait.func.name, wait.left)).or_default().push(wait));
        let summed = |((function, left), waits): (_, Vec<&Wait>)| {
            let ms_per_frame = waits.iter().map(|wait| wait.ms).sum::<f64>() / range.count() as f64;
            let Wait { frame, call, .. } = **waits.iter().max_by(|a, b| a.ms.total_cmp(&b.ms))?;
            Some(Waits { function, left, calls: waits.len() as u64, ms_per_frame, frame, call })
        };
        let mut all = Vec::from_iter(kinds.into_iter().filter_map(summed));
        all.retain(|waits| waits.left.is_none() || waits.ms_per_frame >= NOTEWORTHY_MS);
        all.sort_by(|a, b| b.ms_per_frame.total_cmp(&a.ms_per_frame));
        all
    }

    pub fn to_json(&self) -> Value {
        let Waits { function, left, calls, ms_per_frame, frame, call } = self;
        json!({ "function": function, "left": left, "calls": calls, "ms_per_frame": ms_per_frame, "frame": frame, "call": call })
    }

    /// `place` is that of the longest.
    pub fn sentence(&self, range: FrameRange, place: &str) -> String {
        let (calls, frames) = (plural(self.calls, "call"), plural(range.count(), "frame"));
        let fate = self.left.map_or(String::new(), |reason| format!("; left as {reason}"));
        format!(
            "{} waits {:.2} ms a frame ({calls} in {frames}), longest at {place}{fate}",
            self.function, self.ms_per_frame
        )
    }
}

/// Gives each wait of the report its time as recorded, and makes patterns of them.
pub fn time(player: &mut Player, known: &mut Times, report: &mut Report) -> Result<()> {
    for (_, outcome) in &mut report.outcomes {
        let (places, range) = (outcome.waits.iter().map(|wait| (wait.frame, wait.call)), player.range);
        if !places.clone().all(|place| known.contains_key(&place)) {
            known.extend(single_calls::time_calls(player, places)?);
        }
        outcome.waits.iter_mut().for_each(|wait| wait.ms = known.get(&(wait.frame, wait.call)).copied().unwrap_or(0.0));
        for waits in Waits::all_of(outcome, range) {
            let text = waits.sentence(range, &format!("call {} of its frame", waits.call));
            outcome.patterns.push(Pattern { frame: range.middle(), text, draws: Default::default(), obstacle: None });
        }
    }
    Ok(())
}
