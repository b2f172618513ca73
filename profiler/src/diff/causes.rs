//! Says what differs between matched groups of work, and charges each difference with the time that its groups gained.

use super::matching::{Matching, Row};
use super::timing::Times;
use crate::inspect::stage_name;
use analyzer::diff::{Cause, Kind, PassTimes, Source};
use analyzer::stats::{median, median_interval};
use analyzer::text;
use glapi::Func;
use optimizer::workload::{Group, VARYING, Work, Workload};
use std::collections::{BTreeMap, BTreeSet};

/// Counts that differ by less than this factor are taken for equal.
const CHANGED: f64 = 1.1;
/// A time counts as measured from this share of the slower frame on.
const LEAST_SHARE: f64 = 0.03;
/// Fewer bytes a frame are not worth a word, and so many draws or bytes more are a cause whatever their time.
const FEW_BYTES: f64 = 16e3;
const MANY_DRAWS: f64 = 20.0;
const MANY_BYTES: f64 = 256e3;
/// How many textures are named in one line.
const NAMED: usize = 3;

pub struct Comparison<'a> {
    pub workloads: [&'a Workload; 2],
    pub matching: &'a Matching,
    pub times: &'a [Times; 2],
    pub frame_ms: f64,
    /// Whether the frames may be two moments of one game, between which draws come and go anyway.
    pub is_out_of_step: bool,
}

/// What it takes for a difference to be a cause.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Proof {
    /// It never is one.
    Harmless,
    Time,
    /// No two runs of one build would differ so.
    Certain,
}

struct Difference {
    kind: Kind,
    text: String,
    proof: Proof,
}

/// Rows with the same subject make one cause.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Subject {
    Programs([Work; 2]),
    Pass(usize),
    Row(usize),
}

fn differs([a, b]: [f64; 2], factor: f64) -> bool {
    a.max(b) > factor * a.min(b)
}

fn from_to([a, b]: [f64; 2]) -> String {
    format!("{} → {}", text::count(a), text::count(b))
}

fn list<'a>(items: impl IntoIterator<Item = &'a String>) -> String {
    let items = Vec::from_iter(items.into_iter().map(String::as_str));
    match items.len() {
        0 => "none".to_owned(),
        1..=NAMED => items.join("; "),
        count => format!("{} and {} more", items[..NAMED].join("; "), count - NAMED),
    }
}

fn sources([a, b]: [&Group; 2]) -> Vec<Source> {
    let kinds = BTreeSet::from_iter(a.stages.iter().chain(&b.stages).map(|(kind, _)| *kind));
    let of_kind = |kind: u32| {
        let text = |group: &Group| {
            let shaders = group.stages.iter().filter(|(other, _)| *other == kind).map(|(_, source)| &**source);
            Vec::from_iter(BTreeSet::from_iter(shaders)).join("\n")
        };
        Source::of(stage_name(kind), &text(a), &text(b))
    };
    kinds.into_iter().filter_map(of_kind).collect()
}

/// Whether groups of draws differ in what they sample and in their state.
fn state_differences([a, b]: [&Group; 2], mut add: impl FnMut(Kind, Proof, String)) {
    let is_same_scene = (a.count, a.vertices) == (b.count, b.vertices);
    let proof = if is_same_scene { Proof::Certain } else { Proof::Time };
    if !a.textures.keys().eq(b.textures.keys()) {
        let only =
            |one: &Group, other: &Group| list(one.textures.keys().filter(|it| !other.textures.contains_key(*it)));
        add(Kind::Texture, proof, format!("textures: {} → {}", only(a, b), only(b, a)));
    } else if is_same_scene && a.textures != b.textures {
        let changed = a.textures.iter().filter(|(text, texels)| b.textures[*text] != **texels).map(|(text, _)| text);
        add(Kind::Texture, Proof::Harmless, format!("other texels in {}", list(changed)));
    }
    let none = BTreeSet::new();
    for key in BTreeSet::from_iter(a.state.keys().chain(b.state.keys())) {
        let [before, after] = [a, b].map(|group| group.state.get(key).unwrap_or(&none));
        // Nearly every capability is off until it is first set.
        let is_off = |calls: &BTreeSet<String>| calls.iter().all(|call| call.starts_with("glDisable("));
        if before != after && before.len().max(after.len()) < VARYING && !(is_off(before) && is_off(after)) {
            let proof = if key.family == glapi::f::glEnable { proof } else { Proof::Time };
            add(Kind::State, proof, format!("{} → {}", list(before), list(after)));
        }
    }
    for (name, before) in &a.uniforms {
        if let Some(after) = b.uniforms.get(name).filter(|after| *after != before && before.len() + after.len() == 2) {
            add(Kind::State, Proof::Time, format!("uniform {name}: {} → {}", list(before), list(after)));
        }
    }
}

impl Comparison<'_> {
    fn groups(&self, row: &Row) -> [Option<&Group>; 2] {
        [0, 1].map(|side| row.groups[side].map(|place| &self.workloads[side].groups[place]))
    }

    fn per_frame(&self, counts: [u64; 2]) -> [f64; 2] {
        counts.map(|count| count as f64 / self.workloads[0].frames.len() as f64)
    }

    fn figure(&self, row: &Row, figure: fn(&Group) -> u64) -> [f64; 2] {
        self.per_frame(self.groups(row).map(|group| group.map_or(0, figure)))
    }

    /// The two programs, if they are not the same.
    fn edited(&self, row: &Row) -> Option<[&Group; 2]> {
        let [a, b] = self.groups(row);
        Some([a?, b?]).filter(|[a, b]| a.work != b.work)
    }

    /// The one that best explains the row's time comes first.
    fn differences(&self, row: &Row) -> Vec<Difference> {
        let [a, b] = self.groups(row);
        let Some(group) = b.or(a) else { return Vec::new() };
        let mut all = Vec::new();
        let mut add = |kind, proof, text| all.push(Difference { kind, text, proof });
        let certain_if = |is_plain: bool| if is_plain { Proof::Certain } else { Proof::Time };
        if let Some([a, b]) = self.edited(row) {
            let is_edit = !(self.workloads[1].has_sources(&a.stages) && self.workloads[0].has_sources(&b.stages));
            add(Kind::Shader, certain_if(is_edit || !self.is_out_of_step), "the shader source differs".to_owned());
        }
        if let Some([Some(before), Some(after)]) = row.pass.map(|pass| self.matching.passes[pass]) {
            let [before, after] = [&self.workloads[0].passes[before].images, &self.workloads[1].passes[after].images];
            if before != after {
                add(Kind::Target, certain_if(!self.is_out_of_step), format!("{before} → {after}"));
            }
        }
        let (count, vertices) = (self.figure(row, |group| group.count), self.figure(row, |group| group.vertices));
        let is_many = differs(count, 2.0) && (count[0] - count[1]).abs() >= MANY_DRAWS;
        match group.work {
            Work::Draws(_) if differs(count, CHANGED) || differs(vertices, CHANGED) => {
                let (program, changes) = (&group.program, self.figure(row, |group| group.texture_changes));
                let mut text = format!("{} draws with {program}", from_to(count));
                text.extend(differs(vertices, CHANGED).then(|| format!(", {} vertices", from_to(vertices))));
                text.extend(differs(changes, CHANGED).then(|| format!(", {} texture changes", from_to(changes))));
                add(Kind::Draws, certain_if(is_many), text);
            }
            Work::Calls(func) if differs(count, CHANGED) => {
                add(Kind::Draws, certain_if(is_many), format!("{} calls of {func:?}", from_to(count)))
            }
            Work::TextureUploads if differs(count, CHANGED) => {
                add(Kind::Upload, certain_if(is_many), format!("{} uploads", from_to(count)))
            }
            _ => {}
        }
        let bytes = self.figure(row, |group| group.uploaded_bytes);
        let more = (bytes[0] - bytes[1]).abs();
        if differs(bytes, CHANGED) && more >= FEW_BYTES {
            let [before, after] = bytes.map(|bytes| text::bytes(bytes as u64));
            let to = if group.work == Work::TextureUploads { "textures" } else { "buffers" };
            let proof = certain_if(differs(bytes, 4.0) && more >= MANY_BYTES);
            add(Kind::Upload, proof, format!("{before} → {after} uploaded to {to}"));
        }
        a.zip(b).into_iter().for_each(|(a, b)| state_differences([a, b], &mut add));
        let calls = self.figure(row, |group| group.calls);
        if a.is_some() && b.is_some() && differs(calls, CHANGED) && (calls[0] - calls[1]).abs() >= MANY_DRAWS {
            add(Kind::State, Proof::Time, format!("{} GL calls", from_to(calls)));
        }
        all
    }

    /// The milliseconds of some rows on one side, in each round.
    fn time(&self, side: usize, rows: &[&Row]) -> Vec<f64> {
        let groups = &self.times[side].groups;
        let round = |round: usize| rows.iter().filter_map(|row| row.groups[side]).map(|it| groups[it][round]).sum();
        (0..groups.first().map_or(0, Vec::len)).map(round).collect()
    }

    /// Gives it its time, and says whether it is a cause.
    fn judge(&self, cause: Cause, proof: Proof, [before, after]: [&[f64]; 2]) -> (Cause, bool) {
        let gains = Vec::from_iter(before.iter().zip(after).map(|(before, after)| after - before));
        let ms = median_interval(&gains).unwrap_or_default();
        let is_measurable = (ms.low > 0.0 || ms.high < 0.0) && ms.median.abs() >= LEAST_SHARE * self.frame_ms;
        let is_cause = proof == Proof::Certain || proof == Proof::Time && is_measurable && !self.is_out_of_step;
        (Cause { ms: ms.median, ms_interval: [ms.low, ms.high], is_measurable, ..cause }, is_cause)
    }

    fn cause(&self, subject: &Subject, rows: &[&Row], differences: Vec<Difference>) -> (Cause, bool) {
        let [a, b] = self.groups(rows[0]);
        let pass = rows[0].pass.map(|pass| self.matching.pass_name(self.workloads, pass));
        let within = match (&pass, BTreeSet::from_iter(rows.iter().map(|row| row.pass)).len()) {
            (None, _) => String::new(),
            (Some(pass), 1) => format!(" in {pass}"),
            (_, count) => format!(" in {count} passes"),
        };
        let what = match (subject, b.or(a).map(|group| (group.work, &group.program))) {
            (&Subject::Pass(place), _) => match self.matching.passes[place] {
                [None, _] => format!("{}, which is new", pass.unwrap_or_default()),
                [_, None] => format!("{}, which B lacks", pass.unwrap_or_default()),
                _ => pass.unwrap_or_default(),
            },
            (_, Some((Work::Draws(_), program))) => format!("draws with {program}{within}"),
            (_, Some((Work::Calls(func), _))) => format!("{func:?}{within}"),
            (_, Some((Work::TextureUploads, _))) => "texture uploads".to_owned(),
            _ => "the calls after the frame's last draw".to_owned(),
        };
        let (kind, proof) = (differences[0].kind, differences.iter().map(|difference| difference.proof).max());
        let mut said = BTreeSet::new();
        let cause = Cause {
            changes: differences.into_iter().map(|it| it.text).filter(|text| said.insert(text.clone())).collect(),
            sources: self.edited(rows[0]).map(sources).unwrap_or_default(),
            callers: b.or(a).map(|group| group.callers.clone()).unwrap_or_default(),
            ..Cause::new(kind, what)
        };
        self.judge(cause, proof.unwrap_or(Proof::Harmless), [&self.time(0, rows), &self.time(1, rows)])
    }

    /// Every difference but those in waits, each with whether it is a cause.
    pub fn causes(&self) -> Vec<(Cause, bool)> {
        let mut subjects = BTreeMap::<Subject, (Vec<&Row>, Vec<Difference>)>::new();
        for (place, row) in self.matching.rows.iter().enumerate() {
            let mut differences = self.differences(row);
            // What is harmless must not name the cause.
            differences.sort_by_key(|difference| difference.proof == Proof::Harmless);
            let subject = match (self.edited(row), differences.first().map(|first| first.kind), row.pass) {
                (_, None, _) => continue,
                (Some(groups), ..) => Subject::Programs(groups.map(|group| group.work)),
                (_, Some(Kind::Target | Kind::Draws), Some(pass)) => Subject::Pass(pass),
                _ => Subject::Row(place),
            };
            let (rows, all) = subjects.entry(subject).or_default();
            rows.push(row);
            all.extend(differences);
        }
        subjects.into_iter().map(|(subject, (rows, differences))| self.cause(&subject, &rows, differences)).collect()
    }

    /// `counts` are those of [`changed_waits`].
    pub fn waits(&self, counts: &[(Func, [u64; 2])]) -> (Cause, bool) {
        let change = |&(func, counts): &(Func, _)| format!("{} calls of {func:?}", from_to(self.per_frame(counts)));
        let is_new =
            |&(_, counts): &(Func, [u64; 2])| counts.contains(&0) && self.per_frame(counts).iter().any(|&n| n >= 1.0);
        let cause = Cause::new(Kind::Sync, "waits for the GPU".to_owned());
        let proof = if counts.iter().any(is_new) { Proof::Certain } else { Proof::Time };
        let cause = Cause { changes: counts.iter().map(change).collect(), ..cause };
        self.judge(cause, proof, [&self.times[0].waits, &self.times[1].waits])
    }

    pub fn passes(&self) -> Vec<PassTimes> {
        let of_pass = |rows: &[Row]| {
            let (pass, rows) = (rows[0].pass, Vec::from_iter(rows));
            let has = |side: usize| pass.is_none_or(|pass| self.matching.passes[pass][side].is_some());
            let draws = |group: &Group| if matches!(group.work, Work::Draws(_)) { group.count } else { 0 };
            PassTimes {
                name: pass.map_or("outside passes".to_owned(), |pass| self.matching.pass_name(self.workloads, pass)),
                ms: [0, 1].map(|side| median(&self.time(side, &rows)).filter(|_| has(side))),
                draws: [0, 1].map(|side| rows.iter().map(|row| self.figure(row, draws)[side]).sum()),
            }
        };
        self.matching.rows.chunk_by(|a, b| a.pass == b.pass).map(of_pass).collect()
    }
}

/// The functions whose counts differ.
pub fn changed_waits(counts: [BTreeMap<Func, u64>; 2]) -> Vec<(Func, [u64; 2])> {
    let funcs = BTreeSet::from_iter(counts.iter().flat_map(BTreeMap::keys));
    let both = funcs.into_iter().map(|func| (*func, counts.each_ref().map(|own| own.get(func).copied().unwrap_or(0))));
    both.filter(|(_, counts)| differs(counts.map(|count| count as f64), CHANGED)).collect()
}
