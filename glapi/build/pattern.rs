//! Whole-name patterns for the rule tables, compiled once each.

use regex_lite::Regex;
use std::cell::RefCell;
use std::collections::HashMap;

thread_local!(static COMPILED: RefCell<HashMap<&'static str, Regex>> = RefCell::default());

/// The capture groups of `pattern` if it matches all of `text`. Spaces in the pattern mean nothing.
pub fn groups(pattern: &'static str, text: &str) -> Option<Vec<String>> {
    COMPILED.with_borrow_mut(|compiled| {
        let regex = compiled.entry(pattern).or_insert_with(|| Regex::new(&format!("(?x)^(?:{pattern})$")).unwrap());
        let captures = regex.captures(text)?;
        Some(captures.iter().skip(1).map(|group| group.map_or("", |found| found.as_str()).to_owned()).collect())
    })
}

pub fn is(pattern: &'static str, text: &str) -> bool {
    groups(pattern, text).is_some()
}
