//! Finds which render passes and which groups of work in two recordings are the same ones, by what they contain.

use optimizer::workload::{Group, Work, Workload};
use std::collections::{BTreeMap, BTreeSet};

/// How many places apart two passes may be and still be taken for one.
const REACH: usize = 64;
/// The same kind of target, or the same programs, is enough for two passes to be one.
const LEAST_PASS_SCORE: f64 = 2.0;
/// The share of their lines that two programs need in common for one to be an edit of the other.
const LEAST_LIKENESS: f64 = 0.5;

/// The places of one thing in A and in B. At least one of them has it.
pub type Pair = [Option<usize>; 2];

pub struct Row {
    /// Among [`Matching::passes`].
    pub pass: Option<usize>,
    pub groups: Pair,
}

pub struct Matching {
    /// In B's order, and then those that only A has.
    pub passes: Vec<Pair>,
    pub rows: Vec<Row>,
}

/// Takes the candidates with the best scores first. What is left of `all` stays single.
fn pair_up(all: [Vec<usize>; 2], mut candidates: Vec<(f64, usize, usize)>) -> Vec<Pair> {
    candidates.sort_by(|x, y| y.0.total_cmp(&x.0));
    let (mut partners, mut taken) = (BTreeMap::new(), BTreeSet::new());
    for (_, a, b) in candidates {
        if !partners.contains_key(&b) && taken.insert(a) {
            partners.insert(b, a);
        }
    }
    let [a, b] = all;
    let only_a = a.into_iter().filter(|a| !taken.contains(a)).map(|a| [Some(a), None]);
    b.into_iter().map(|b| [partners.get(&b).copied(), Some(b)]).chain(only_a).collect()
}

fn overlap<T: Ord>(a: &BTreeSet<T>, b: &BTreeSet<T>) -> f64 {
    a.intersection(b).count() as f64 / a.union(b).count().max(1) as f64
}

/// The groups of each pass, and of no pass.
type ByPass = BTreeMap<Option<usize>, BTreeMap<Work, usize>>;

fn by_pass(workload: &Workload) -> ByPass {
    let mut all = ByPass::new();
    for (place, group) in workload.groups.iter().enumerate() {
        all.entry(group.pass).or_default().insert(group.work, place);
    }
    all
}

fn passes(workloads: [&Workload; 2], groups: &[ByPass; 2]) -> Vec<Pair> {
    let programs = |side: usize, pass: usize| {
        let works = groups[side].get(&Some(pass)).into_iter().flat_map(BTreeMap::keys);
        BTreeSet::from_iter(works.filter(|work| matches!(work, Work::Draws(_))))
    };
    let mut candidates = Vec::new();
    for (a, ours) in workloads[0].passes.iter().enumerate() {
        let near = workloads[1].passes.iter().enumerate().skip(a.saturating_sub(REACH)).take(2 * REACH);
        for (b, theirs) in near.filter(|(_, theirs)| ours.points.contains(&0) == theirs.points.contains(&0)) {
            let evidence = [
                (3.0, ours.label.is_some() && ours.label == theirs.label),
                (2.0, ours.images == theirs.images || ours.points == [0]),
                (1.0, ours.points == theirs.points),
            ];
            let score = evidence.iter().filter(|(_, holds)| *holds).map(|(weight, _)| weight).sum::<f64>()
                + 3.0 * overlap(&programs(0, a), &programs(1, b));
            if score >= LEAST_PASS_SCORE {
                candidates.push((score - 1e-3 * a.abs_diff(b) as f64, a, b));
            }
        }
    }
    pair_up(workloads.map(|workload| (0..workload.passes.len()).collect()), candidates)
}

fn lines(group: &Group) -> BTreeSet<&str> {
    group.stages.iter().flat_map(|(_, source)| source.lines()).map(str::trim).collect()
}

/// Equal work goes together, and then programs of which one looks like an edit of the other.
fn groups(workloads: [&Workload; 2], [ours, theirs]: [&BTreeMap<Work, usize>; 2]) -> Vec<Pair> {
    let mut candidates = Vec::from_iter(ours.iter().filter_map(|(work, &a)| Some((f64::MAX, a, *theirs.get(work)?))));
    let single = |side: usize, own: &BTreeMap<Work, usize>, other: &BTreeMap<Work, usize>| {
        let places = own.iter().filter(|(work, _)| matches!(work, Work::Draws(_)) && !other.contains_key(work));
        let with_lines = |(_, &place): (_, &usize)| (place, lines(&workloads[side].groups[place]));
        Vec::from_iter(places.take(4 * REACH).map(with_lines))
    };
    let new = single(1, theirs, ours);
    for (a, old_lines) in single(0, ours, theirs) {
        for (b, new_lines) in &new {
            let (before, after) = (&workloads[0].groups[a], &workloads[1].groups[*b]);
            let draws_the_same = (before.count, before.vertices) == (after.count, after.vertices);
            // Two programs that both builds have are more likely those of two objects that came into view.
            let is_edit = !(workloads[1].has_sources(&before.stages) && workloads[0].has_sources(&after.stages));
            let likeness = overlap(&old_lines, new_lines);
            if draws_the_same || is_edit && likeness >= LEAST_LIKENESS {
                candidates.push((likeness + f64::from(draws_the_same), a, *b));
            }
        }
    }
    pair_up([ours, theirs].map(|groups| groups.values().copied().collect()), candidates)
}

impl Matching {
    pub fn of(workloads: [&Workload; 2]) -> Matching {
        let (by_pass, none) = (workloads.map(by_pass), BTreeMap::new());
        let (passes, mut rows) = (passes(workloads, &by_pass), Vec::new());
        for pass in (0..passes.len()).map(Some).chain([None]) {
            let own = |side: usize| {
                let key = pass.map_or(Some(None), |pass| passes[pass][side].map(Some));
                key.and_then(|key| by_pass[side].get(&key)).unwrap_or(&none)
            };
            rows.extend(groups(workloads, [0, 1].map(own)).into_iter().map(|groups| Row { pass, groups }));
        }
        Matching { passes, rows }
    }

    /// `pass 2 “shadows” (depth 2048×2048)`, as B has it if it does.
    pub fn pass_name(&self, workloads: [&Workload; 2], pass: usize) -> String {
        let side = usize::from(self.passes[pass][1].is_some());
        let place = self.passes[pass][side].unwrap_or_default();
        let own = &workloads[side].passes[place];
        let label = own.label.as_ref().map_or(String::new(), |label| format!(" “{label}”"));
        format!(
            "{}pass {}{label} ({})",
            if side == 0 { "A's " } else { "" },
            workloads[side].numbers[place],
            own.images
        )
    }
}
