//! Probes a range once, for all the transforms that are tried on it.

use crate::transforms::Transforms;
use anyhow::{Result, ensure};
use optimizer::Wants;
use optimizer::probe::Facts;
use replayer::{Player, watchdog};
use std::rc::Rc;

#[derive(Default)]
pub struct FactsCache {
    wants: Wants,
    facts: Option<Rc<Facts>>,
}

impl FactsCache {
    /// Has the next probe find what `transforms` need too.
    pub fn foresee(&mut self, transforms: &Transforms) {
        let wants = transforms.passes.wants();
        self.facts.take_if(|_| wants.has(Wants::PROBE) && !self.wants.has(wants));
        self.wants = self.wants.and(wants);
    }

    pub fn would_probe(&self, transforms: &Transforms) -> bool {
        transforms.passes.wants().has(Wants::PROBE) && self.facts.is_none()
    }

    /// Probes the player's range, unless all that `transforms` need is known.
    pub fn get(&mut self, player: &mut Player, transforms: &Transforms) -> Result<Rc<Facts>> {
        self.foresee(transforms);
        if transforms.passes.wants().has(Wants::PROBE) && self.facts.is_none() {
            ensure!(
                player.platform.draws(),
                "{transforms} has to see what each draw covers, and this device draws nothing; choose another with --device"
            );
            let (reel, range) = (player.reel, player.range);
            self.facts = Some(Rc::new(player.probe(|driver| {
                watchdog::trying("the probe", || optimizer::probe::run(reel, range, self.wants, driver))
            })?));
        }
        Ok(self.facts.clone().unwrap_or_default())
    }
}
