//! Benchmark plans: TOML files of named variants. Every later release must open these.

use crate::transforms::Transforms;
use anyhow::{Context, Error, Result, anyhow, bail, ensure};
use reel::Selection;
use std::io::Read;
use std::path::Path;
use toml::{Table, Value};

const FORMAT: i64 = 1;
/// A trace given by mistake may be gigabytes long.
const MAX_BYTES: u64 = 1 << 20;
const BASELINE: &str = "baseline";

#[derive(Clone)]
pub struct Case {
    /// Empty if it goes by its list.
    pub name: String,
    pub transforms: Transforms,
}

impl From<Transforms> for Case {
    fn from(transforms: Transforms) -> Case {
        Case { name: String::new(), transforms }
    }
}

#[derive(Clone, Default)]
pub struct Plan {
    pub baseline_name: String,
    pub cases: Vec<Case>,
    pub frames: Option<Selection>,
    pub no_raster: bool,
}

impl Plan {
    pub fn load(path: &Path) -> Result<Plan> {
        let read = || {
            let text = std::io::read_to_string(std::fs::File::open(path)?.take(MAX_BYTES))?;
            ensure!((text.len() as u64) < MAX_BYTES, "it is too large to be a plan");
            Plan::parse(&text)
        };
        read().with_context(|| format!("cannot read the plan {}", path.display()))
    }

    fn parse(text: &str) -> Result<Plan> {
        let table: Table = text.parse().map_err(|error: toml::de::Error| {
            let before = text.bytes().take(error.span().map_or(0, |span| span.start));
            anyhow!("line {} is not TOML: {}", 1 + before.filter(|&byte| byte == b'\n').count(), error.message())
        })?;
        // A newer format may have keys that this one lacks, so the version comes first.
        match table.iter().find(|(key, _)| key.eq_ignore_ascii_case("format")).map(|(_, format)| format.as_integer()) {
            Some(Some(FORMAT)) => {}
            Some(Some(newer @ 2..)) => bail!("it has format {newer} and this glreel reads {FORMAT}: upgrade glreel"),
            _ => bail!("it must start with the line: format = {FORMAT}"),
        }
        let [_, frames, no_raster, cases] = fields(table, ["format", "frames", "no-raster", "case"])?;
        let mut plan = Plan {
            frames: match frames {
                None => None,
                Some(Value::String(range)) => Some(range.parse().map_err(Error::msg).context("frames")?),
                Some(_) => bail!("frames must be a range in quotes, such as \"100-199\""),
            },
            no_raster: no_raster
                .map_or(Some(false), |flag| flag.as_bool())
                .context("no-raster must be true or false")?,
            ..Plan::default()
        };
        let cases = cases.and_then(|cases| cases.try_into::<Vec<Table>>().ok()).filter(|cases| !cases.is_empty());
        for (no, case) in (1..).zip(cases.context("it has no cases: start each with the line [[case]]")?) {
            plan.add(case).with_context(|| format!("[[case]] number {no}"))?;
        }
        Ok(plan)
    }

    fn add(&mut self, case: Table) -> Result<()> {
        let [name, transforms] = fields(case, ["name", "transforms"])?;
        let name = name.as_ref().and_then(Value::as_str).map(str::trim).filter(|name| !name.is_empty());
        let name = name.context("it needs a name, such as: name = \"shared buffers\"")?.to_owned();
        let is_taken = name == self.baseline_name || self.cases.iter().any(|case| case.name == name);
        ensure!(!is_taken, "an earlier case is also named {name:?}");
        let list = match transforms {
            Some(Value::String(list)) => Some(list),
            items => items.and_then(|items| items.try_into::<Vec<String>>().ok()).map(|items| items.join(",")),
        };
        let list = list.context("it needs a list, such as: transforms = \"coalesce,merge\"")?;
        if list.trim().eq_ignore_ascii_case(BASELINE) {
            ensure!(
                self.baseline_name.is_empty(),
                "{:?} is the baseline already; a control is none",
                self.baseline_name
            );
            self.baseline_name = name;
        } else {
            self.cases.push(Case { name, transforms: list.parse().map_err(Error::msg)? });
        }
        Ok(())
    }
}

/// The values of `keys`, which may be written in any letter case and with `_` for `-`. Any other key is an error.
fn fields<const N: usize>(table: Table, keys: [&str; N]) -> Result<[Option<Value>; N]> {
    let mut values = [const { None }; N];
    for (key, value) in table {
        let place = keys.iter().position(|known| known.eq_ignore_ascii_case(&key.replace('_', "-")));
        let place = place.with_context(|| format!("there is no key {key:?} here, only {}", keys.join(", ")))?;
        ensure!(values[place].replace(value).is_none(), "{} is spelt in two ways; keep to one", keys[place]);
    }
    Ok(values)
}
