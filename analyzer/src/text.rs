//! How names and numbers are written, the same in the table, the charts and the page.

use crate::stats::Interval;

/// Whether it could steer a terminal, reorder a line or break XML: controls, line breaks and direction marks.
fn steers(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
        || matches!(c, '\u{fffe}' | '\u{ffff}')
}

pub fn printable(text: &str) -> String {
    text.replace(steers, "\u{fffd}")
}

/// One line of JSON that means the same and is printable.
pub fn printable_json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    let mut line = String::new();
    for c in serde_json::to_string(value)?.chars() {
        if steers(c) { line += &format!("\\u{:04x}", u32::from(c)) } else { line.push(c) }
    }
    Ok(line)
}

/// Breaks text into lines that fit: after a space, comma or slash, and inside a word only if that alone is too long.
pub fn wrap(text: &str, fits: impl Fn(&str) -> bool) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = String::new();
    for word in text.split_inclusive([' ', ',', '/']) {
        let pieces = if fits(word.trim_end()) { vec![word] } else { word.split_inclusive(|_| true).collect() };
        for piece in pieces {
            if !line.is_empty() && !fits(format!("{line}{piece}").trim_end()) {
                lines.push(line.trim_end().to_owned());
                line.clear();
            }
            line += piece;
        }
    }
    lines.push(line.trim_end().to_owned());
    lines
}

/// `1.25×`
pub fn times(speedup: Interval) -> String {
    format!("{:.*}×", decimals(speedup), speedup.median)
}

/// `1.25× (1.21–1.30)`
pub fn speedup(speedup: Interval) -> String {
    let decimals = decimals(speedup);
    format!("{} ({:.decimals$}–{:.decimals$})", times(speedup), speedup.low, speedup.high)
}

/// Two, or more where rounding would make an interval that excludes 1 seem to touch it.
fn decimals(speedup: Interval) -> usize {
    let gap = (speedup.low - 1.0).max(1.0 - speedup.high);
    (2..6).find(|&decimals| gap <= 0.0 || gap > 0.5 / 10f64.powi(decimals)).unwrap_or(6) as usize
}

pub fn ms(ms: f64) -> String {
    format!("{ms:.*}", if ms < 1.0 { 3 } else { 2 })
}

/// A mean count: whole if it is large, and never rounded down to nothing.
pub fn count(count: f64) -> String {
    match count {
        _ if count >= 100.0 || count.fract() == 0.0 => format!("{count:.0}"),
        _ if count >= 0.05 => format!("{count:.1}"),
        _ => "<0.1".to_owned(),
    }
}

/// Rounded down, so that only equal pictures read 1.
pub fn ssim(ssim: f64) -> String {
    format!("{:.4}", (ssim * 1e4 + 1e-8).floor() / 1e4)
}

/// A share, never rounded down to nothing.
pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 5e-5 { "<0.01%".to_owned() } else { format!("{:.2}%", 100.0 * share) }
}

pub fn bytes(bytes: u64) -> String {
    match bytes {
        ..1024 => format!("{bytes} B"),
        1024..1_048_576 => format!("{:.1} KiB", bytes as f64 / 1024.0),
        _ => format!("{:.1} MiB", bytes as f64 / 1_048_576.0),
    }
}

/// Without the passes that every parallel schedule brings, if they are all.
pub fn short_list(list: &str) -> &str {
    list.strip_prefix("dedup,coalesce,").unwrap_or(list)
}

/// `1 round`, `8 rounds`
pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `3 pictures and 1 read-back`, without the counts that are 0. `None` if all are.
pub fn counts(counts: &[(u64, &str)]) -> Option<String> {
    let some = counts.iter().filter(|(count, _)| *count > 0).map(|&(count, thing)| plural(count, thing));
    some.reduce(|some, more| format!("{some} and {more}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_does_not_make_a_change_look_like_none() {
        assert_eq!(speedup(Interval { median: 1.02, low: 1.002, high: 1.04 }), "1.020× (1.002–1.040)");
        assert_eq!(speedup(Interval { median: 0.99, low: 0.98, high: 0.9997 }), "0.9900× (0.9800–0.9997)");
        assert_eq!(speedup(Interval { median: 1.02, low: 0.999, high: 1.04 }), "1.02× (1.00–1.04)");
    }

    #[test]
    fn wrapping_loses_nothing_from_a_word_longer_than_the_line() {
        assert_eq!(wrap("dedup,cull abcdefghijkl", |line| line.len() <= 8), ["dedup,", "cull abc", "defghijk", "l"]);
    }
}
