//! Probes a range once, and scans the whole play once, for all the transforms that are tried on it.

use crate::transforms::Transforms;
use anyhow::{Context, Result, ensure};
use optimizer::probe::overwrites::{self, Overwrites};
use optimizer::probe::{Facts, scan};
use optimizer::{LaterFrames, Premises, Wants};
use reel::Reel;
use replayer::{Player, single_calls, watchdog};
use std::cell::OnceCell;
use std::rc::Rc;

/// What an excerpt has to know of the recording that it was cut from.
pub struct WholePlay {
    recording: Rc<Reel>,
    premises: Rc<Premises>,
    later: Rc<LaterFrames>,
    first_error: OnceCell<Option<String>>,
}

/// Whether one of them counts on something to hold over the whole play.
pub fn has_premise(transforms: &Transforms) -> bool {
    let wants = transforms.passes.wants();
    wants.has(Wants::PREMISES) || wants.has(Wants::LIVENESS) || transforms.schedules.driver_settings().skips_errors
}

/// Roughly how long [`premises`] takes.
pub fn premises_seconds(index: &reel::Index) -> f64 {
    scan::seconds(index)
}

/// For the excerpts of the player's trace.
pub fn premises(player: &mut Player) -> Result<Rc<WholePlay>> {
    let recording = Rc::new(Reel::open(&player.reel.path)?);
    let (premises, later) = (scan_play(player)?, Rc::new(LaterFrames::of(recording.clone())));
    Ok(Rc::new(WholePlay { recording, premises, later, first_error: OnceCell::new() }))
}

/// Scans the play of the player's trace, whatever its range is, in a replay of its own.
fn scan_play(player: &mut Player) -> Result<Rc<Premises>> {
    let (reel, progress) = (player.reel, player.progress.clone());
    let Some(range) = scan::range(&reel.index) else { return Ok(Rc::default()) };
    let progress = move |_: &str, done, of| progress("looking for what moves or fades in other frames", done, of);
    let premises = Player::new(reel, range, player.platform.clone(), Rc::new(progress))
        .probe(|driver| watchdog::trying("the scan of the whole play", || scan::run(reel, range, driver)));
    premises.map(Rc::new).context("cannot tell what moves or fades in the whole trace (`trim` cuts frames out of it)")
}

#[derive(Default)]
pub struct FactsCache {
    wants: Wants,
    facts: Option<Rc<Facts>>,
    premises: Option<Rc<Premises>>,
    whole: Option<Rc<WholePlay>>,
    later: Rc<LaterFrames>,
    overwrites: Option<Rc<Overwrites>>,
    first_error: OnceCell<Option<String>>,
}

impl FactsCache {
    /// Has the next probe find what `transforms` need too.
    pub fn foresee(&mut self, transforms: &Transforms) {
        let wants = transforms.passes.wants();
        // The probe is the same with premises and without.
        self.facts.take_if(|_| wants.has(Wants::PROBE) && !self.wants.and(Wants::PREMISES).has(wants));
        self.wants = self.wants.and(wants);
    }

    pub fn would_probe(&self, transforms: &Transforms) -> bool {
        transforms.passes.wants().has(Wants::PROBE) && self.facts.is_none()
    }

    /// For an excerpt: takes the premises of the trace that it was cut from, in place of a scan of its own.
    pub fn assume(&mut self, whole: Rc<WholePlay>) {
        (self.premises, self.later) = (Some(whole.premises.clone()), whole.later.clone());
        self.whole = Some(whole);
    }

    /// Tells the player of the first GL error in the recording.
    fn look_for_errors(&self, player: &mut Player) -> Result<()> {
        let of_whole = self.whole.as_ref().map(|whole| (&*whole.recording, &whole.first_error));
        let (recording, known) = of_whole.unwrap_or((player.reel, &self.first_error));
        let find = || single_calls::first_error(recording, &player.platform, &player.progress);
        let found = known.get().cloned().map_or_else(|| watchdog::trying("looking for GL errors", find), Ok)?;
        player.first_error.clone_from(known.get_or_init(|| found));
        Ok(())
    }

    /// Probes the player's range and scans its trace, unless all that `transforms` need is known.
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
        if transforms.passes.wants().has(Wants::PREMISES) && self.premises.is_none() {
            self.premises = Some(scan_play(player)?);
        }
        if transforms.passes.wants().has(Wants::LIVENESS) && self.overwrites.is_none() && player.platform.draws() {
            let (reel, range) = (player.reel, player.range);
            let found = player.probe(|driver| watchdog::trying("the probe", || overwrites::run(reel, range, driver)));
            self.overwrites = Some(Rc::new(found?));
        }
        if transforms.schedules.driver_settings().skips_errors {
            self.look_for_errors(player)?;
        }
        let facts = self.facts.clone().unwrap_or_default();
        facts.look_ahead(self.later.clone(), self.overwrites.clone().unwrap_or_default());
        if let Some(premises) = &self.premises {
            facts.assume(premises.clone());
        }
        Ok(facts)
    }
}
