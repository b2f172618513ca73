//! Enum values and their names.

use crate::Param;

include!(concat!(env!("OUT_DIR"), "/enums.rs"));

fn find(names: &[(u32, &'static str)], value: u32) -> Option<&'static str> {
    names.binary_search_by_key(&value, |row| row.0).ok().map(|row| names[row].1)
}

fn group(param: &Param) -> &'static [(u32, &'static str)] {
    param.group.map_or(&[], |group| GROUPS[usize::from(group)])
}

/// The name of `value` as an argument of `param`. Small values have many names; only a group settles them.
pub fn enum_name(param: &Param, value: u32) -> Option<&'static str> {
    find(group(param), value).or_else(|| match value {
        0 => Some("GL_NONE"),
        1..0x100 => None,
        _ => find(NAMES, value),
    })
}

/// The names of the bits of a mask, and the bits that have none.
pub fn bit_names(param: &Param, mask: u32) -> (Vec<&'static str>, u32) {
    if let Some(name) = find(group(param), mask) {
        return (vec![name], 0);
    }
    let named = group(param).iter().filter(|(bit, _)| bit.is_power_of_two() && mask & bit != 0);
    (named.clone().map(|row| row.1).collect(), named.fold(mask, |rest, row| rest & !row.0))
}
