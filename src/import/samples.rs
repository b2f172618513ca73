//! Finds how many samples a pixel the window of an apitrace file had. The file does not say: it has only the program's GLX
//! or EGL calls. So the count is followed from the choice of a config, through a context or surface, to the swaps.

use regex::Regex;
use std::collections::{BTreeMap, HashMap};

/// The arguments with which apitrace prints those calls, one to a line.
pub const DUMP: [&str; 6] = [
    "dump",
    "--verbose",
    "--color=never",
    "--multiline=no",
    "--call-nos=no",
    "--grep=^(glX|egl)(Choose|Get(FB)?Config|GetVisualFrom|GetFBConfigFrom|Create|Make|Swap)",
];

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// The first group of each match.
fn all<'a>(pattern: &Regex, text: &'a str) -> Vec<&'a str> {
    pattern.captures_iter(text).filter_map(|groups| Some(groups.get(1)?.as_str())).collect()
}

/// The samples of the surface that was swapped most often; 1 without multisampling.
pub fn of_window(dump: &str) -> u32 {
    let asked = pattern(r"_SAMPLES(?:_ARB|_SGIS)?, (\d+)");
    let answered = pattern(r"_SAMPLES(?:_ARB|_SGIS)?, value = &(\d+)");
    let asks_for_any = pattern(r"_SAMPLE_BUFFERS(?:_ARB|_SGIS)?, (1|True)\b");
    let pointer = pattern(r"(0x[0-9a-f]+)");
    let visual = pattern(r"(visualid = \d+)");
    let subject = pattern(r"\b(?:config|ctx|drawable|draw|surface) = (\w+)");
    let drawable = pattern(r"\b(?:drawable|draw|surface) = (\w+)");

    // By config, visual, context or drawable.
    let mut samples: HashMap<&str, u32> = HashMap::new();
    let mut swaps: BTreeMap<u32, u64> = BTreeMap::new();
    for line in dump.lines() {
        let (call, result) = line.rsplit_once(") = ").unwrap_or((line, ""));
        let function = call.split('(').next().unwrap_or_default();
        let number = |pattern| all(pattern, call).first().and_then(|number| number.parse::<u32>().ok());
        let subjects = [all(&subject, call), all(&visual, call)].concat();
        let inherited = subjects.iter().filter_map(|subject| samples.get(subject).copied()).fold(1, u32::max);
        let returned = match all(&visual, result) {
            visuals if !visuals.is_empty() => visuals,
            _ if function == "eglChooseConfig" => all(&pointer, call.split_once("configs = ").unwrap_or_default().1),
            _ => all(&pointer, result),
        };
        if function.contains("Choose") {
            // Each config that is returned has at least what was asked for.
            let least = number(&asked).unwrap_or(0).max(if asks_for_any.is_match(call) { 2 } else { 1 });
            for config in returned {
                samples.entry(config).and_modify(|known| *known = least.max(*known)).or_insert(least);
            }
        } else if let Some(count) = number(&answered) {
            samples.extend(subjects.into_iter().map(|config| (config, count)));
        } else if function.contains("Swap") {
            *swaps.entry(inherited).or_default() += u64::from(function.contains("SwapBuffers"));
        } else if function.contains("Make") {
            samples.extend(all(&drawable, call).into_iter().map(|drawable| (drawable, inherited)));
        } else if function.contains("Create") || function.contains("From") {
            samples.extend(returned.into_iter().map(|made| (made, inherited)));
        }
    }
    swaps.into_iter().max_by_key(|&(_, swaps)| swaps).map_or(1, |(samples, _)| samples)
}
