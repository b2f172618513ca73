//! Everything that a call reads from the program's memory is recorded, and nothing beyond it is touched or stored.

use crate::cases::cases;
use crate::sandbox::Sandbox;
use glapi::f;
use reel::{Calls, Memory, Reel};

cases! { "mappings":
    whole_buffer_mappings_lose_no_write
    range_mappings_write_at_their_offset
    a_mapping_follows_its_buffer_to_another_target
    a_mapping_that_ends_without_an_unmap_is_not_read
    coherent_writes_need_no_call_to_be_seen
    persistent_writes_are_seen_at_a_flush_or_barrier
    the_kernel_can_write_into_a_coherent_mapping
    coherent_writes_reach_texture_uploads_and_copies
    a_write_that_undoes_the_drivers_is_not_lost
    a_counter_reset_after_a_fence_is_not_lost
    direct_state_access_needs_no_binding
    indirect_and_query_pointers_are_offsets_into_a_bound_buffer
    scattered_writes_to_a_large_mapping_are_all_seen
    writes_are_seen_without_the_kernels_help
    the_pointer_that_gl_reports_can_be_written_to
    a_deleted_buffer_keeps_its_last_writes_for_its_vertex_array
    a_mapping_keeps_what_other_calls_wrote_beside_it
    an_es_mapping_keeps_what_other_calls_wrote_beside_it
    a_mapping_keeps_what_a_shader_wrote_beside_it
}

#[test]
fn a_program_can_write_to_its_mappings_after_the_recording_has_ended() {
    let sandbox = Sandbox::with_program("mappings");
    for case in ["scattered_writes_to_a_large_mapping_are_all_seen", "a_mapping_keeps_what_other_calls_wrote_beside_it"]
    {
        sandbox.glreel(&format!("record --checksums --frames 2 -o t.reel -- ./mappings {case}")).ok();
        assert_eq!(sandbox.checked_frames("t.reel"), 2);
    }
}

#[test]
fn the_drivers_mapping_is_not_read() {
    let sandbox = Sandbox::with_program("mappings");
    sandbox.records_whole("./mappings old_contents_under_an_invalidated_range");
    let frames = Vec::from_iter(Reel::open(&sandbox.path("t.reel")).unwrap().frames_from(0).map(Result::unwrap));
    assert_eq!(leaks(&frames), ["glClearBufferData"]);
}

cases! { "arrays":
    elements_before_the_first_are_not_read
    a_base_vertex_moves_what_is_read
    a_restart_index_is_no_vertex
    instanced_arrays_are_read_by_instance
    a_count_of_zero_reads_nothing
    range_hints_are_not_believed
    indices_in_a_buffer_say_which_vertices_are_read
    every_part_of_a_multi_draw_is_read
    array_elements_are_read_one_by_one
    interleaved_arrays_end_with_their_last_element
    locked_arrays_are_read_at_each_draw
    a_display_list_reads_arrays_when_it_is_compiled
    popped_arrays_are_read_again
    an_enabled_array_that_nothing_reads_may_dangle
    an_array_may_dangle_into_a_library_that_has_gone
    direct_state_access_can_point_at_client_memory
    fixed_function_features_read_their_arrays
    a_fragment_shader_alone_reads_coordinates_with_texturing_off
    a_display_list_reads_arrays_that_nothing_uses_yet
    a_matrix_reads_an_array_for_each_column_even_after_a_failed_link
    a_loaded_binary_reads_other_arrays_than_the_program_did
}

cases! { "pixels":
    the_last_row_has_no_padding
    skipped_pixels_and_rows_are_not_read
    popped_pixel_store_state_counts
    volumes_skip_images_and_flat_textures_do_not
    compressed_textures_follow_their_block_state
    bitmaps_are_measured_in_bits
    pixel_pointers_are_offsets_into_a_bound_buffer
    a_display_list_unpacks_images_when_it_is_compiled
    direct_state_access_uploads_are_measured_too
    a_proxy_texture_reads_nothing
    checksums_leave_the_pack_state_alone
}

/// The frames of a case of `unread.c`, which has replayed exactly.
fn frames_of(case: &str) -> Vec<Calls> {
    let sandbox = Sandbox::with_program("unread");
    sandbox.records_whole(&format!("./unread {case}"));
    Reel::open(&sandbox.path("t.reel")).unwrap().frames_from(0).map(Result::unwrap).collect()
}

/// The functions whose data holds the secret of `unread.c`, or just three bytes of it.
fn leaks(frames: &[Calls]) -> Vec<&'static str> {
    let has_secret = |data: &[u8]| data.windows(3).any(|bytes| bytes == b"hus" || bytes == b"ush");
    let calls = frames.iter().flat_map(Calls::iter).filter(|call| call.func != f::reelDriver);
    calls
        .filter(|call| (0..call.words.len()).any(|slot| has_secret(call.bytes(slot))))
        .map(|call| call.func.name)
        .collect()
}

/// A test for each named case of `unread.c`.
macro_rules! not_stored {
    ($($case:ident)+) => {
        mod a_trace_lacks {$(
            #[test]
            fn $case() {
                assert_eq!(super::leaks(&super::frames_of(stringify!($case))), [""; 0]);
            }
        )+}
    };
}

not_stored! {
    the_bytes_between_elements
    vertices_that_no_index_names
    the_gaps_between_the_draws_of_a_multi_draw
    the_bytes_between_indirect_commands_and_modes
    arrays_of_fixed_function_features_that_are_off
    colours_that_lighting_replaces
    arrays_that_the_shader_does_not_read
    arrays_that_a_relinked_shader_no_longer_reads
    arrays_that_a_pipeline_does_not_read
    arrays_that_an_assembly_program_does_not_read
    arrays_that_an_es_shader_does_not_read
    instances_that_are_not_drawn
    the_bytes_between_control_points
    arguments_that_gl_ignores
}

#[test]
fn the_same_bytes_are_stored_where_gl_reads_them() {
    assert_eq!(leaks(&frames_of("a_secret_that_is_read")), ["reelClientMemory"]);
}

#[test]
fn draws_that_each_read_a_part_of_a_static_mesh_do_not_make_a_replay_copy_it_again() {
    let (frames, mut mirror) = (frames_of("a_static_mesh_in_several_draws"), Memory::default());
    let copies = frames.iter().map(|frame| {
        let writes = frame.iter().filter(|call| call.func == f::reelClientMemory).filter(|call| {
            let is_new = !mirror.holds(call.words[0], call.bytes(1));
            mirror.write(call.words[0], call.data(1).unwrap().clone());
            is_new
        });
        writes.count()
    });
    let copies = Vec::from_iter(copies);
    assert!(copies[0] > 0 && copies[2..] == [0, 0], "{copies:?}");
    assert_eq!(leaks(&frames), [""; 0]);
}

#[test]
fn a_draw_that_needs_an_offset_as_a_pointer_is_refused() {
    let sandbox = Sandbox::with_program("stale");
    for (case, array) in [("shader", "attrib1"), ("binding", "attrib1"), ("list", "normal"), ("element", "normal")] {
        sandbox.glreel(&format!("record -o t.reel -- ./stale {case}")).ok();
        sandbox.glreel("replay t.reel --headless").fails(1, &["frame 0", array, "an offset and no buffer"]);
    }
}

#[test]
fn an_offset_without_a_buffer_reaches_the_driver_in_no_round_of_a_loop() {
    let sandbox = Sandbox::with_program("stale");
    sandbox.records_whole("./stale lit_in_every_frame");
    let replay = sandbox.glreel("replay t.reel --frames 6-9 --loop 5 --check --json").json();
    assert_eq!((&replay["check"]["pictures"], &replay["looped_in_place"]), (&20.into(), &true.into()));
}

#[test]
fn an_unread_array_without_a_buffer_keeps_its_format() {
    Sandbox::with_program("stale").records_whole("./stale unread_and_later_given_a_buffer");
}
