//! Seeded simulations of a noisy machine: the statistics must not invent a change, nor miss a plain one.

use fastrand::Rng;
use glreel_analyzer::stats::{self, FrameSummary, Verdict};

/// The share of simulated benchmarks that reach each of `[Faster, Slower]` when the true speedup is `gain`.
fn claims(rounds: usize, gain: f64, trials: u32) -> [f64; 2] {
    let mut random = Rng::with_seed(rounds as u64);
    let verdicts: Vec<_> = (0..trials).map(|_| benchmark(&mut random, rounds, gain)).collect();
    let share = |wanted| verdicts.iter().filter(|&&verdict| verdict == wanted).count() as f64 / f64::from(trials);
    [Verdict::Faster, Verdict::Slower].map(share)
}

/// The machine drifts, mostly slower, from run to run. Noise only ever adds time, and now and then a lot.
fn benchmark(random: &mut Rng, rounds: usize, gain: f64) -> Verdict {
    let mut times = [Vec::new(), Vec::new()];
    let mut pace = 10.0;
    for _ in 0..rounds {
        let mut order = [0, 1];
        random.shuffle(&mut order);
        for variant in order {
            pace *= 0.99 + 0.03 * random.f64();
            let stall = if random.f64() < 0.02 { random.f64() } else { 0.0 };
            let noise = 1.0 - 0.02 * (1.0 - random.f64()).ln() + stall;
            times[variant].push(vec![(pace * noise / [1.0, gain][variant]) as f32]);
        }
    }
    Verdict::of(stats::speedup(&times[0], &times[1]).unwrap())
}

#[test]
fn equal_series_rarely_show_a_change() {
    for rounds in [6, 8, 12, 20, 40] {
        let [faster, slower] = claims(rounds, 1.0, 2000);
        println!("{rounds} rounds: a false change in {:.1}%", 100.0 * (faster + slower));
        assert!(faster + slower <= 0.05, "{rounds} rounds: {faster} faster, {slower} slower");
    }
}

#[test]
fn a_real_gain_of_a_tenth_is_found() {
    for (rounds, least) in [(6, 0.75), (8, 0.7), (12, 0.97), (20, 0.99), (40, 0.99)] {
        let [faster, slower] = claims(rounds, 1.1, 300);
        println!("{rounds} rounds: found in {:.1}%", 100.0 * faster);
        assert!(faster >= least && slower == 0.0, "{rounds} rounds: {faster} faster, {slower} slower");
    }
}

#[test]
fn under_six_rounds_even_a_doubling_is_not_claimed() {
    for rounds in 1..=6 {
        let (slow, fast) = (vec![vec![2.0]; rounds], vec![vec![1.0]; rounds]);
        let verdicts = [(&slow, &fast), (&fast, &slow)].map(|(a, b)| Verdict::of(stats::speedup(a, b).unwrap()));
        assert_eq!(verdicts, if rounds < 6 { [Verdict::NoChange; 2] } else { [Verdict::Faster, Verdict::Slower] });
    }
}

#[test]
fn a_broken_round_does_not_shift_the_pairs_after_it() {
    let before: Vec<_> = (1..=12).map(|ms| vec![ms as f32; 2]).collect();
    let mut after = before[..11].to_vec();
    after[..4].clone_from_slice(&[vec![], vec![0.0; 2], vec![f32::NAN; 2], vec![0.1]]);
    let speedup = stats::speedup(&before, &after).unwrap();
    assert_eq!((speedup.low, speedup.median, speedup.high), (1.0, 1.0, 1.0));
}

#[test]
fn a_stall_in_every_round_counts_against_the_variant() {
    let speedup = stats::speedup(&vec![vec![2.0, 2.0, 2.0]; 8], &vec![vec![1.0, 1.0, 10.0]; 8]).unwrap();
    assert_eq!((speedup.median, Verdict::of(speedup)), (0.5, Verdict::Slower));
}

#[test]
fn p99_is_not_off_by_one() {
    let ms: Vec<_> = (1..=200).rev().map(f64::from).collect();
    assert_eq!(stats::frame_summary(&ms), Some(FrameSummary { mean: 100.5, median: 100.5, p99: 198.0 }));
    assert_eq!(stats::frame_summary(&[3.0]), Some(FrameSummary { mean: 3.0, median: 3.0, p99: 3.0 }));
    assert_eq!(stats::frame_summary(&[]), None);
}
