//! Puts a stretch's draws into another order that gives the same picture.
//!
//! Two draws commute if they touch no tile in common, or if they are of one class: both cover what is behind them
//! and neither ties in depth, or both only add. In each tile the draws form a queue of groups of one class, and a
//! draw is ready once its group is at the front in all of its tiles.

use crate::ir::facts::DrawFacts;
use crate::ir::footprint::GRID;
use crate::ir::frame::Draw;
use crate::ir::reason::Reason;
use rustc_hash::FxHashMap;
use std::collections::BTreeSet;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Covers { depth_sign: i8, color_mask: [bool; 4] },
    Adds,
}

pub fn class(facts: &DrawFacts) -> Result<Class, Reason> {
    let setup = &facts.setup;
    match (setup.blend, setup.depth_sign()) {
        _ if setup.tests_stencil || setup.has_logic_op => Err("draws with a stencil test or a logic operation"),
        (Some(blend), _) if blend.adds() && !setup.writes_depth && setup.has_plain_target => Ok(Class::Adds),
        (Some(_), _) => Err("draws that blend"),
        _ if facts.ties => Err("draws at the depth of an earlier one"),
        (None, Some(depth_sign)) if setup.writes_depth => {
            Ok(Class::Covers { depth_sign, color_mask: setup.color_mask })
        }
        _ => Err("draws that do not both test and write depth"),
    }
}

const NONE: u32 = u32::MAX;

struct Group {
    class: Option<Class>,
    /// How many of its draws are not yet placed.
    remaining: u32,
    /// The group behind it in its tile, and the last of its entries.
    next: u32,
    last_entry: u32,
    is_first: bool,
}

/// A draw in a tile.
struct Entry {
    draw: u32,
    group: u32,
    earlier: u32,
}

#[derive(Default)]
struct Queues {
    groups: Vec<Group>,
    entries: Vec<Entry>,
    /// For each draw: its entries, and how many of them are not at the front.
    spans: Vec<std::ops::Range<usize>>,
    waiting: Vec<u32>,
}

impl Queues {
    fn new(draws: &[Draw]) -> Queues {
        let (mut queues, mut backs) = (Queues::default(), vec![NONE; GRID * GRID]);
        let classes = Vec::from_iter(draws.iter().map(|draw| draw.facts().and_then(class).ok()));
        let all_commute = draws.len() < 2 || classes.iter().all(|class| class.is_some() && *class == classes[0]);
        for ((index, draw), class) in (0..).zip(draws).zip(classes) {
            let (start, mut waiting) = (queues.entries.len(), 0);
            for tile in draw.facts.iter().filter(|_| !all_commute).flat_map(|facts| facts.footprint.tiles()) {
                let (back, new) = (backs[tile], queues.groups.len() as u32);
                if back == NONE || class.is_none() || queues.groups[back as usize].class != class {
                    queues.groups.get_mut(back as usize).into_iter().for_each(|group| group.next = new);
                    queues.groups.push(Group {
                        class,
                        remaining: 0,
                        next: NONE,
                        last_entry: NONE,
                        is_first: back == NONE,
                    });
                    backs[tile] = new;
                }
                let group = &mut queues.groups[backs[tile] as usize];
                group.remaining += 1;
                waiting += u32::from(!group.is_first);
                let earlier = std::mem::replace(&mut group.last_entry, queues.entries.len() as u32);
                queues.entries.push(Entry { draw: index, group: backs[tile], earlier });
            }
            queues.spans.push(start..queues.entries.len());
            queues.waiting.push(waiting);
        }
        queues
    }

    /// Takes a draw out, and tells `ready` of those that this frees.
    fn place(&mut self, draw: usize, mut ready: impl FnMut(usize)) {
        for entry in &self.entries[self.spans[draw].clone()] {
            let group = &mut self.groups[entry.group as usize];
            group.remaining -= 1;
            let next = if group.remaining == 0 { group.next } else { NONE };
            let mut at = self.groups.get(next as usize).map_or(NONE, |next| next.last_entry);
            while let Some(freed) = self.entries.get(at as usize) {
                self.waiting[freed.draw as usize] -= 1;
                if self.waiting[freed.draw as usize] == 0 {
                    ready(freed.draw as usize);
                }
                at = freed.earlier;
            }
        }
    }
}

/// The order in which to make the draws. Each next draw is a ready one that shares a key with the last, the earlier
/// in the array the better. Among those, or else among all that are ready, it is the one of the lowest rank.
pub fn arrange<const KEYS: usize>(draws: &[Draw], keys: &[[u64; KEYS]], rank: impl Fn(usize) -> usize) -> Vec<usize> {
    let (mut queues, mut order) = (Queues::new(draws), Vec::<usize>::with_capacity(draws.len()));
    let mut ready: FxHashMap<(usize, u64), BTreeSet<(usize, usize)>> = FxHashMap::default();
    let sets = |draw: usize| keys[draw].into_iter().chain([0]).enumerate();
    let mut freed = Vec::from_iter((0..draws.len()).filter(|&draw| queues.waiting[draw] == 0));
    loop {
        for draw in freed.drain(..) {
            sets(draw).for_each(|set| _ = ready.entry(set).or_default().insert((rank(draw), draw)));
        }
        let mut preferred = order.last().into_iter().flat_map(|&last| sets(last)).chain([(KEYS, 0)]);
        let Some(next) = preferred.find_map(|set| ready.get(&set)?.first().copied()) else { return order };
        sets(next.1).for_each(|set| _ = ready.entry(set).or_default().remove(&next));
        queues.place(next.1, |draw| freed.push(draw));
        order.push(next.1);
    }
}

pub fn permuted<Item>(items: Vec<Item>, order: &[usize]) -> Vec<Item> {
    let mut items = Vec::from_iter(items.into_iter().map(Some));
    order.iter().filter_map(|&index| items[index].take()).collect()
}

/// Brings together the draws that have the same key, as far as they commute with those between them. Returns all
/// draws in sequences of one key; a draw without one is a sequence by itself.
pub fn gather<Note>(draws: Vec<Draw>, keys: Vec<Option<(u64, Note)>>) -> Vec<Vec<(Draw, Option<Note>)>> {
    let plain = Vec::from_iter((0..).zip(&keys).map(|(index, key)| [key.as_ref().map_or(index, |key| key.0)]));
    let order = if keys.iter().any(Option::is_some) {
        arrange(&draws, &plain, |index| index)
    } else {
        (0..draws.len()).collect()
    };
    let mut items = permuted(draws.into_iter().zip(keys).collect(), &order)
        .into_iter()
        .map(|(draw, key)| (draw, key.map(|key| key.1)));
    order.chunk_by(|&a, &b| plain[a] == plain[b]).map(|same| items.by_ref().take(same.len()).collect()).collect()
}
