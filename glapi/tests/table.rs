use glreel_glapi::pixels::{Layout, Store};
use glreel_glapi::{Class, Drawn, Effect, Func, MAX_SLOTS, Operand, Version, extension_is_recordable, f, gl};

fn bytes(func: Func, param: &str, words: &[u32]) -> Option<u64> {
    let words: Vec<_> = words.iter().zip(func.slots).map(|(&word, param)| param.ty.word(word.into())).collect();
    func.slots[func.position(param).unwrap()].bytes(&words)
}

fn image(func: Func, words: &[u32], store: Store) -> Vec<std::ops::Range<usize>> {
    let words: Vec<_> = words.iter().map(|&word| word.into()).collect();
    Layout::of(func.slots.last().unwrap().pointer.unwrap().extent, &words, &store).unwrap().runs().collect()
}

#[test]
fn every_core_command_can_be_recorded() {
    let core: Vec<_> = Func::all().filter(|func| func.since_gl != 0 || func.since_es != 0).collect();
    assert_eq!(core.len(), 1093);
    assert!(core.iter().all(|func| func.recordable));
    assert!(Func::all().all(|func| func.slots.len() <= MAX_SLOTS && Func::named(func.name) == Some(func)));
}

#[test]
fn an_extension_with_an_unrecordable_command_is_hidden() {
    for func in Func::all().filter(|func| !func.recordable) {
        assert!(!func.extensions.iter().any(|name| extension_is_recordable(name)), "{func:?}");
    }
    assert!(
        ["GL_KHR_debug", "GL_EXT_direct_state_access", "GL_OES_fixed_point"].into_iter().all(extension_is_recordable)
    );
    assert!(!["GL_ARB_bindless_texture", "GL_NEW_thing"].into_iter().any(extension_is_recordable));
}

#[test]
fn an_extension_whose_data_passes_through_calls_is_not_hidden() {
    for name in ["NV_fence", "NV_occlusion_query", "ARB_sample_locations", "ARB_imaging", "EXT_window_rectangles"] {
        assert!(extension_is_recordable(&format!("GL_{name}")), "{name}");
    }
    // The registry has had these since 2022.
    assert!(extension_is_recordable("GL_EXT_mesh_shader") && extension_is_recordable("GL_EXT_framebuffer_blit_layers"));
    assert!(!extension_is_recordable("GL_MESA_map_buffer_client_pointer"));
    assert_eq!(f::glDrawMeshTasksEXT.work.draws, Some(Drawn::Geometry));
    assert_eq!([f::glFinishFenceNV, f::glGetOcclusionQueryivNV].map(|func| func.work.waits), [true; 2]);
    // A histogram is reset by reading it, so the call may not be dropped as a query is.
    assert_eq!([f::glGetHistogram.effect, f::glGetHistogramParameteriv.effect], [Effect::ReadBack, Effect::Query]);
}

#[test]
fn pointer_sizes_follow_the_other_arguments() {
    assert_eq!(bytes(f::glUniformMatrix2x3fv, "value", &[0, 5, 0, 0]), Some(5 * 6 * 4));
    assert_eq!(bytes(f::glUniform4fv, "value", &[0, -1i32 as u32, 0]), Some(0));
    assert_eq!(bytes(f::glLightfv, "params", &[gl::LIGHT0, gl::SPOT_DIRECTION, 0]), Some(12));
    assert_eq!(bytes(f::glMaterialfv, "params", &[gl::FRONT, gl::SHININESS, 0]), Some(4));
    assert_eq!(bytes(f::glClearBufferfv, "value", &[gl::DEPTH, 0, 0]), Some(4));
    assert_eq!(bytes(f::glViewportArrayv, "v", &[0, 2, 0]), Some(32));
    assert_eq!(bytes(f::glMultiDrawElementsIndirect, "indirect", &[0, 0, 0, 3, 32]), Some(2 * 32 + 20));
    assert_eq!(bytes(f::glMap2f, "points", &[gl::MAP2_VERTEX_3, 0, 0, 12, 2, 0, 0, 3, 4, 0]), Some((12 + 9 + 3) * 4));
    // The registry counts these two in elements, and in no unit at all.
    assert_eq!(bytes(f::glDrawElementsInstancedBaseInstance, "indices", &[0, 6, gl::UNSIGNED_INT, 0, 1, 0]), Some(24));
    assert_eq!(bytes(f::glNamedBufferSubData, "data", &[1, 8, 100, 0]), Some(100));
}

#[test]
fn an_image_ends_at_its_last_pixel_and_not_at_its_last_row() {
    let aligned = Store { alignment: 4, ..Store::default() };
    assert_eq!(image(f::glDrawPixels, &[3, 2, gl::RGB, gl::UNSIGNED_BYTE, 0], aligned), [0..9, 12..21]);
    let skipping = Store { row_length: 10, image_height: 3, skip: [2, 1, 1], ..aligned };
    assert_eq!(image(f::glDrawPixels, &[1, 2, gl::RGBA, gl::UNSIGNED_BYTE, 0], skipping), [48..52, 88..92]);
    let volume = [gl::TEXTURE_3D, 0, gl::RGBA, 1, 1, 2, 0, gl::RGBA, gl::UNSIGNED_BYTE, 0];
    assert_eq!(image(f::glTexImage3D, &volume, skipping), [168..172, 288..292]);
    assert_eq!(
        image(f::glBitmap, &[9, 2, 0, 0, 0, 0, 0], Store { skip: [15, 0, 0], row_length: 24, ..aligned }),
        [1..3, 5..7]
    );
}

#[test]
fn names_that_look_alike_get_their_own_classes() {
    let class = |func: Func, param: &str| func.slots[func.position(param).unwrap()].class;
    assert_eq!(class(f::glBindProgramARB, "program"), Some(Class::AssemblyProgram));
    assert_eq!(class(f::glUseProgram, "program"), Some(Class::Program));
    assert_eq!(class(f::glBeginQuery, "id"), Some(Class::Query));
    assert_eq!(class(f::glBeginOcclusionQueryNV, "id"), Some(Class::Query));
    assert_eq!(class(f::glTestFenceNV, "fence"), Some(Class::Fence));
    assert_eq!(class(f::glDrawTransformFeedback, "id"), Some(Class::TransformFeedback));
    assert_eq!(
        [class(f::glPushDebugGroup, "id"), class(f::glSelectBuffer, "buffer"), class(f::glClearBufferfv, "buffer")],
        [None; 3]
    );
}

#[test]
fn versions_are_read_from_every_style_of_string() {
    let parsed =
        ["4.5 (Core Profile) Mesa 22.3.6", "OpenGL ES-CM 1.1 Mesa", "OpenGL ES 3.2 NVIDIA 535"].map(Version::parse);
    assert_eq!(parsed.map(|version| (version.es, version.number)), [(false, 45), (true, 11), (true, 32)]);
}

#[test]
fn every_core_command_that_moves_contents_says_which() {
    for func in Func::all().filter(|func| func.since_gl != 0 || func.since_es != 0) {
        let (work, effect) = (func.work, func.effect);
        if matches!(effect, Effect::Clear | Effect::Upload | Effect::Copy | Effect::Invalidate | Effect::Dispatch) {
            assert_eq!(work.writes.len(), 1, "{func:?}");
        }
        assert!(effect != Effect::Copy || work.reads.len() == 1, "{func:?}");
        assert!(!matches!(effect, Effect::Attach | Effect::Map) || work.configures.is_some(), "{func:?}");
        for operand in work.reads.iter().chain(work.writes).chain(&work.configures) {
            match *operand {
                Operand::Named(class, slot) => assert_eq!(func.slots[usize::from(slot)].class, Some(class), "{func:?}"),
                Operand::Bound(_, slot) => assert!(func.slots[usize::from(slot)].name.ends_with("arget"), "{func:?}"),
                _ => {}
            }
        }
    }
}

#[test]
fn names_that_look_alike_do_different_work() {
    assert_eq!(f::glClearBufferfv.work.writes, [Operand::DRAW_FRAMEBUFFER]);
    assert_eq!(f::glClearBufferData.work.writes, [Operand::Bound(Class::Buffer, 0)]);
    assert_eq!(
        [f::glClearColor, f::glDrawBuffers, f::glBindImageTexture].map(|func| func.work.touches_contents()),
        [false; 3]
    );
    let draws = [f::glRectf, f::glDrawPixels, f::glCallLists, f::glBeginQuery].map(|func| func.work.draws);
    assert_eq!(draws, [Some(Drawn::Geometry), Some(Drawn::Pixels), Some(Drawn::Lists), None]);
    assert_eq!([f::glClientWaitSync, f::glWaitSync].map(|func| func.work.waits), [true, false]);
}
