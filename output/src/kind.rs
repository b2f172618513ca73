//! Tells the kinds of file that commands write from their contents. A name says nothing: any name can be given.

use crate::target::Target;
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::Path;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Kind {
    Trace,
    /// Of a benchmark, whether it finished or not.
    Results,
    UnfinishedResults,
    /// The CSV of `replay --log`.
    FrameLog,
    Timeline,
    ManualPage,
}

/// The members of a JSON object, or none if the file is something else.
fn members<T: serde::de::DeserializeOwned>(file: impl BufRead) -> BTreeMap<String, T> {
    serde_json::from_reader(file).unwrap_or_default()
}

impl Kind {
    fn noun(self) -> &'static str {
        match self {
            Kind::Trace => "a glreel trace",
            Kind::Results => "a results file",
            Kind::UnfinishedResults => "the results of an interrupted benchmark",
            Kind::FrameLog => "a log of frames",
            Kind::Timeline => "a timeline",
            Kind::ManualPage => "a manual page of glreel",
        }
    }

    pub(crate) fn is_kind_of(self, path: &Path) -> io::Result<bool> {
        const BOM: &[u8] = "\u{feff}".as_bytes();
        let mut file = BufReader::new(File::open(path)?);
        if file.fill_buf()?.starts_with(BOM) {
            file.consume(BOM.len());
        }
        let start = file.fill_buf()?;
        Ok(match self {
            Kind::Trace => start.starts_with(b"\x89glreel\n"),
            Kind::FrameLog => start.starts_with(b"frame,ms,"),
            Kind::ManualPage => String::from_utf8_lossy(start).lines().any(|line| line.starts_with(".TH glreel")),
            Kind::Timeline => members::<serde::de::IgnoredAny>(file).contains_key("traceEvents"),
            Kind::Results | Kind::UnfinishedResults => {
                let members = members::<Value>(file);
                let is_results = members.contains_key("format") && members.contains_key("traces");
                is_results && (self == Kind::Results || members.get("complete") == Some(&Value::Bool(false)))
            }
        })
    }

    /// Fails if the target holds a file of another kind.
    pub(crate) fn check(self, target: &Target) -> Result<()> {
        if !target.is_vacant() {
            let is_same = self.is_kind_of(&target.real).with_context(|| format!("cannot tell what {target} holds"))?;
            ensure!(is_same, "cannot write {target}: it exists and is not {}; choose another name", self.noun());
        }
        Ok(())
    }
}
