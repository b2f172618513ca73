//! The one way in which variants are timed against each other: warmed up, and then played once a round in an order
//! that is shuffled anew, so that a machine's drift favours none.
//!
//! Stopping once a result looks significant would make luck look like gain. So callers settle the number of rounds
//! beforehand, or follow [`analyzer::sequential`].

use anyhow::Result;
use replayer::{PreparedFrames, Progress};
use std::time::Instant;

pub struct Rounds<Variant> {
    task: String,
    order: Vec<Variant>,
    /// The second is played right before or after the first, since a machine's speed wanders even within a round.
    pub neighbours: Option<[Variant; 2]>,
    progress: Progress,
}

impl<Variant: Copy + PartialEq> Rounds<Variant> {
    /// `task` names them in the progress.
    pub fn new(task: String, variants: impl IntoIterator<Item = Variant>, progress: Progress) -> Rounds<Variant> {
        Rounds { task, order: variants.into_iter().collect(), neighbours: None, progress }
    }

    /// Leaves the other variants out from now on.
    pub fn retain(&mut self, keeps: impl FnMut(&Variant) -> bool) {
        self.order.retain(keeps);
    }

    fn shuffle(&mut self) {
        fastrand::shuffle(&mut self.order);
        if let Some([first, second]) = self.neighbours.filter(|[_, second]| self.order.contains(second)) {
            self.order.retain(|&variant| variant != second);
            let place = self.order.iter().position(|&variant| variant == first);
            self.order.insert(place.map_or(0, |place| place + fastrand::usize(..2)), second);
        }
    }

    fn once(&mut self, play: impl FnMut(Variant) -> Result<()>) -> Result<()> {
        self.shuffle();
        self.order.iter().copied().try_for_each(play)
    }

    /// Plays until shaders are compiled and the executor checks no more. Returns the seconds that the last round took.
    pub fn warm_up(&mut self, mut play: impl FnMut(Variant) -> Result<()>) -> Result<f64> {
        let mut start = Instant::now();
        for done in 0..PreparedFrames::CHECKED_RUNS {
            (self.progress)(&format!("{}: warming up", self.task), done.into(), PreparedFrames::CHECKED_RUNS.into());
            start = Instant::now();
            self.once(&mut play)?;
        }
        Ok(start.elapsed().as_secs_f64())
    }

    /// Plays the round that follows `done` of `count`.
    pub fn next(&mut self, done: u32, count: u32, play: impl FnMut(Variant) -> Result<()>) -> Result<()> {
        (self.progress)(&self.task, done.into(), count.into());
        self.once(play)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn each_round_plays_every_variant_once_in_a_new_order_with_neighbours_together() {
        fastrand::seed(1);
        let (mut rounds, mut orders) = (Rounds::new(String::new(), 0..5, std::rc::Rc::new(|_, _, _| {})), Vec::new());
        rounds.neighbours = Some([0, 3]);
        for done in 0..40 {
            let mut order = Vec::new();
            rounds
                .next(done, 40, |variant| {
                    order.push(variant);
                    Ok(())
                })
                .unwrap();
            assert_eq!((order.len(), BTreeSet::from_iter(&order).len()), (5, 5));
            orders.push(order);
        }
        let has = |order: &Vec<i32>, pair: [i32; 2]| order.windows(2).any(|two| two == pair);
        let [after, before] = [[0, 3], [3, 0]].map(|pair| orders.iter().filter(|order| has(order, pair)).count());
        assert!(after + before == 40 && after.min(before) > 10, "{after} {before}");
        assert!(BTreeSet::from_iter(&orders).len() > 15);
    }
}
