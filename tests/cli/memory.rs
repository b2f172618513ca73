//! Everything that a call reads from the program's memory is recorded, and nothing beyond it is touched.

use crate::cases::cases;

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
