//! Names, locations and indices mean the same objects on a driver that numbers them differently.

use crate::cases::cases;
use crate::sandbox::Sandbox;
use glapi::{Class, f};
use reel::{Call, Calls, Reel, Value, Writer};
use std::fs::File;

cases! { "names":
    made_up_and_huge_names_work
    a_deleted_name_can_be_used_again
    sync_objects_are_not_the_recorded_pointers
}

fn class_of(call: Call, slot: usize) -> Option<Class> {
    match (call.func, slot) {
        (f::reelUniform, 1) => Some(Class::Uniform),
        (f::reelBlock, 2) => Some(Class::UniformBlock),
        _ => call.func.slots[slot].class.map(|class| class.resolve(call.words)),
    }
}

/// Records a case, and replays it as if the recording driver had chosen the numbers that `rename` gives.
fn replays_renamed(case: &str, rename: impl Fn(Class, u64) -> u64) {
    let sandbox = Sandbox::with_program("names");
    let info = sandbox.records_whole(&format!("./names {case}"));
    let reel = Reel::open(&sandbox.path("t.reel")).unwrap();
    let mut writer = Writer::new(File::create(sandbox.path("renamed.reel")).unwrap(), &reel.header).unwrap();
    let mut changed = false;
    for frame in reel.frames_from(0) {
        let (frame, mut renamed) = (frame.unwrap(), Calls::default());
        for call in frame.iter() {
            let values = call.values().enumerate().map(|(slot, value)| match (class_of(call, slot), value) {
                (Some(class), Value::Word(name)) => Value::Word(rename(class, name)),
                (Some(class), Value::Data(_)) => {
                    let names = call.elements(slot).flat_map(|name| (rename(class, name) as u32).to_le_bytes());
                    Value::Data(names.collect())
                }
                (_, value) => value,
            });
            renamed.push(call.func, values);
        }
        changed |= !frame.iter().eq(renamed.iter());
        writer.calls(&renamed).unwrap();
    }
    writer.finish(None).unwrap();
    assert!(changed);
    assert_eq!(info["frames"], sandbox.checked_frames("renamed.reel"));
}

fn shifted(class: Class, name: u64) -> u64 {
    match class {
        Class::Uniform if name as i64 == -1 => name,
        Class::Uniform | Class::UniformBlock | Class::StorageBlock => name + 1,
        _ if name == 0 => 0,
        _ => name + 40,
    }
}

#[test]
fn objects_of_every_class_are_found_under_other_names() {
    replays_renamed("every_class_of_object", shifted);
}

#[test]
fn reused_names_are_found_under_other_names() {
    replays_renamed("a_deleted_name_can_be_used_again", shifted);
}

#[test]
fn a_made_up_name_does_not_take_a_generated_ones_object() {
    replays_renamed("generated_and_made_up", |class, name| if name == 100 { 1 } else { shifted(class, name) });
}

#[test]
fn uniforms_and_their_elements_are_found_at_other_locations() {
    replays_renamed("uniforms", shifted);
}

#[test]
fn a_refused_program_does_not_take_over_the_uniforms() {
    replays_renamed("refused_program", shifted);
}

#[test]
fn blocks_are_found_at_other_indices() {
    replays_renamed("blocks", shifted);
}

#[test]
fn a_binary_from_this_run_keeps_its_uniforms() {
    replays_renamed("cached_binary", shifted);
}

#[test]
fn a_binary_from_an_earlier_run_gives_way_to_its_source() {
    let sandbox = Sandbox::with_program("names");
    sandbox.script("./names cached_binary").ok();
    assert_eq!(sandbox.records_whole("./names cached_binary")["functions"]["glShaderSource"], 2);
}
