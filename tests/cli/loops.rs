//! A range is played again in the contexts that it ended in, after what it overwrote has been put back.

use crate::sandbox::Sandbox;
use serde_json::json;

/// Whether the rounds shared one replay. Each must show the recorded pictures either way.
#[track_caller]
fn loops_in_place(sandbox: &Sandbox, options: &str) -> bool {
    let replay = sandbox.glreel(&format!("replay t.reel --frames 6-9 --loop 4 --check --json {options}")).json();
    assert_eq!(replay["check"]["pictures"], 16);
    replay["looped_in_place"] == json!(true)
}

macro_rules! loops {
    ($($case:ident)+) => {$(
        #[test]
        fn $case() {
            let sandbox = Sandbox::with_program("loops");
            sandbox.records_whole(concat!("./loops ", stringify!($case)));
            assert!(loops_in_place(&sandbox, ""));
        }
    )+};
}

loops! {
    settings_are_put_back
    settings_that_the_range_is_first_to_change_are_reset
    stacks_get_their_depth_and_contents_back
    arrays_that_were_set_above_a_push_outlive_its_pop
    uniforms_are_put_back_or_zeroed
    buffer_contents_are_put_back
    a_buffer_is_written_through_the_mapping_that_it_still_has
    a_mapping_outlives_the_earlier_ones_that_are_repeated
    texels_come_back_from_a_deleted_buffer_whose_name_is_in_use_again
    a_deleted_buffer_is_made_again_and_its_vertex_array_points_at_it
    a_deleted_program_is_made_again
    a_shader_that_the_range_attaches_is_not_attached_twice
    a_shader_that_the_range_replaces_is_attached_again
    a_program_whose_shaders_were_deleted_is_linked_again
    a_program_outlasts_the_shaders_that_the_range_deletes
    a_reloaded_shader_gets_its_old_source_back
    locations_that_the_range_binds_are_unbound
    a_pipeline_gets_the_program_that_is_built_again
    a_block_gets_its_old_binding_back
    replaced_and_deleted_lists_are_compiled_again
    the_pixels_of_the_frame_before_are_drawn_again
}

#[test]
fn transformed_frames_are_rewound_like_recorded_ones() {
    assert!(loops_in_place(&Sandbox::with_scene("churn"), "-t coalesce,merge"));
}

#[test]
fn a_range_that_shows_every_earlier_frame_is_replayed_from_the_start() {
    assert!(!loops_in_place(&Sandbox::with_scene("trail"), ""));
}
