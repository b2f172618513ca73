//! `glreel transforms`

use anyhow::Result;
use std::io::{Write, stdout};
use transform::PictureClass;

pub fn run() -> Result<()> {
    let mut out = stdout().lock();
    for (heading, entries) in
        [("pass", Vec::from_iter(profiler::passes())), ("\nschedule", profiler::schedules().collect())]
    {
        writeln!(out, "{heading:<0$}{1:<9}what it does", 16 + heading.matches('\n').count(), "picture")?;
        for entry in entries {
            writeln!(out, "{:<16}{:<9}{}", entry.name, entry.class, entry.about)?;
            for option in entry.options {
                writeln!(out, "{:<25}:{}={} takes {}: {}", "", option.name, option.default, option.kind, option.about)?;
            }
        }
    }
    writeln!(
        out,
        "\nGive -t a list such as coalesce,sort-depth:order=back,merge. Passes run in the order above, and any of them"
    )?;
    writeln!(out, "brings dedup. `-t none` changes nothing. Calls that would break a promise stay as recorded.")?;
    for class in [PictureClass::Exact, PictureClass::Near, PictureClass::Lossy] {
        writeln!(out, "  {class:<7}{}", class.promise())?;
    }
    Ok(())
}
