//! `glreel manual`

use anyhow::Result;
use output::{Kind, Outputs};
use std::fs;
use std::path::Path;

pub fn run(command: clap::Command, folder: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    clap_mangen::generate_to(command, &scratch)?;
    let (mut outputs, mut pages) = (Outputs::without_inputs(), Vec::new());
    for page in fs::read_dir(&scratch)? {
        let page = page?;
        pages.push((outputs.file(&folder.join(page.file_name()), Kind::ManualPage)?, fs::read(page.path())?));
    }
    pages.iter().try_for_each(|(output, text)| output.write(text))
}
