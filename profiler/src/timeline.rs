//! A replay as trace-event JSON, which Perfetto opens.

use replayer::PlayedFrame;
use replayer::schedules::limit::Pace;
use replayer::schedules::parallel::{Shares, Times};
use serde_json::{Value, json};
use std::collections::BTreeMap;
use std::time::Instant;

#[derive(Default)]
pub struct Timeline {
    start: Option<Instant>,
    /// By name: each one's number, and where its last span ends.
    tracks: BTreeMap<String, (usize, f64)>,
    events: Vec<Value>,
}

impl Timeline {
    fn span(&mut self, track: &str, name: &str, from_ms: f64, ms: f64, args: Value) {
        let next = self.tracks.len() + 1;
        let (tid, end) = self.tracks.entry(track.to_owned()).or_insert((next, 0.0));
        // Workers' clocks are not ours, and spans that overlap by a microsecond would be drawn as nested.
        let (ts, dur) = ((1e3 * from_ms).floor().max(*end), (1e3 * ms).floor());
        *end = ts + dur;
        self.events.push(json!({ "ph": "X", "pid": 1, "tid": tid, "name": name, "ts": ts, "dur": dur, "args": args }));
    }

    pub fn add(&mut self, played: &PlayedFrame) {
        let Some(frame_start) = played.start else { return };
        let start = *self.start.get_or_insert(frame_start);
        let at = |moment: Instant| moment.saturating_duration_since(start).as_secs_f64() * 1e3;
        // A paced frame's time includes waiting that came before its start.
        let ms = played.reports.get::<Pace>().map_or(played.ms, |pace| pace.work_ms);
        let counts = json!({ "calls": played.calls, "draws": played.draws, "swap_ms": played.swap_ms });
        self.span("frames", &format!("frame {}", played.number), at(frame_start), ms, counts);
        for upload in &played.uploads {
            let track = if upload.in_background { "uploads in the background" } else { "blocked in uploads" };
            let from = at(upload.during.start);
            self.span(track, "upload", from, at(upload.during.end) - from, json!({ "frame": played.number }));
        }
        for (times, worker) in played.reports.get::<Shares>().into_iter().flat_map(|shares| &shares.workers).zip(1..) {
            let (Times { state, serial, drawing, binning, merging, sync }, mut from) = (*times, at(frame_start));
            let names = ["state", "serial", "binning", "drawing", "merging", "synchronisation"];
            let parts = names.into_iter().zip([state, serial, binning, drawing, merging, sync]);
            for (name, ms) in parts.filter(|(_, ms)| *ms > 0.0) {
                self.span(&format!("worker {worker}"), name, from, ms, json!({ "frame": played.number }));
                from += ms;
            }
        }
    }

    pub fn into_json(mut self, program: &str) -> String {
        let name = |kind: &str, tid: usize, name: &str| json!({ "ph": "M", "pid": 1, "tid": tid, "name": kind, "args": { "name": name } });
        self.events.extend(self.tracks.iter().map(|(track, &(tid, _))| name("thread_name", tid, track)));
        self.events.push(name("process_name", 0, program));
        json!({ "displayTimeUnit": "ms", "traceEvents": self.events }).to_string()
    }
}
