//! The state of every draw, with each row and each section of rows kept once.

use std::collections::HashMap;
use std::hash::Hash;

use serde::{Serialize, Serializer};

/// Numbers distinct items in the order in which they come.
#[derive(Default)]
struct Numbered<Item>(HashMap<Item, usize>);

impl<Item: Clone + Eq + Hash> Numbered<Item> {
    fn number(&mut self, item: &Item) -> usize {
        let next = self.0.len();
        self.0.get(item).copied().unwrap_or_else(|| *self.0.entry(item.clone()).or_insert(next))
    }
}

impl<Item: Serialize> Serialize for Numbered<Item> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let mut items = Vec::from_iter(&self.0);
        items.sort_unstable_by_key(|(_, number)| **number);
        to.collect_seq(items.into_iter().map(|(item, _)| item))
    }
}

#[derive(Default, Serialize)]
pub struct States {
    rows: Numbered<(String, String)>,
    sections: Numbered<(String, Vec<usize>)>,
}

impl States {
    /// Returns the section's number.
    pub fn add(&mut self, title: &str, rows: &[(String, String)]) -> usize {
        let rows = rows.iter().map(|row| self.rows.number(row)).collect();
        self.sections.number(&(title.to_owned(), rows))
    }
}
