//! Which state calls go, and which must stay.

use super::{assert_becomes, assert_stays};

const PROGRAMS: &str = r#"
    reelUniform(1, 0, "a[0]"); reelUniform(1, 1, "a[1]"); reelUniform(1, 2, "b"); glUseProgram(1)"#;

#[test]
fn repeated_state_and_queries_are_dropped() {
    let frame = "glEnable(GL_BLEND); DRAW; glEnable(GL_BLEND); glGetError(0); DRAW";
    assert_becomes("dedup", "", frame, "glEnable(GL_BLEND); DRAW; DRAW");
}

#[test]
fn state_that_no_draw_sees_is_dropped() {
    let frame = "glDepthFunc(GL_LESS); glPushMatrix(); glScalef(2, 2, 2); glPopMatrix(); glDepthFunc(GL_EQUAL); DRAW";
    assert_becomes("dedup", "", frame, "glDepthFunc(GL_EQUAL); DRAW");
}

#[test]
fn state_does_not_cross_a_barrier() {
    assert_stays("dedup", "", "glClearStencil(1); glClear(GL_STENCIL_BUFFER_BIT); glClearStencil(2); DRAW");
}

#[test]
fn a_setter_for_one_face_does_not_hide_one_for_both() {
    assert_stays("dedup", "", "glStencilMask(1); glStencilMaskSeparate(GL_BACK, 2); DRAW; glStencilMask(1); DRAW");
}

#[test]
fn each_texture_unit_has_its_own_binding() {
    assert_stays("dedup", "", "glActiveTexture(GL_TEXTURE1); glBindTexture(GL_TEXTURE_2D, 2); DRAW");
}

#[test]
fn what_a_pop_restored_is_not_taken_for_the_pushed_value() {
    let frame = "glPushAttrib(GL_ENABLE_BIT); glEnable(GL_BLEND); glPopAttrib(); glEnable(GL_BLEND); DRAW";
    assert_stays("dedup", "glDisable(GL_BLEND)", frame);
}

#[test]
fn a_pop_does_not_restore_what_its_mask_leaves_out() {
    let frame = "glPushAttrib(GL_FOG_BIT); glEnable(GL_BLEND); glPopAttrib(); glDisable(GL_BLEND); DRAW";
    assert_stays("dedup", "glDisable(GL_BLEND)", frame);
}

#[test]
fn a_material_that_no_draw_saw_is_not_set_for_the_pop_that_overwrites_it() {
    let frame = format!("glPushAttrib(GL_LIGHTING_BIT); {GREEN}; DRAW; glPopAttrib(); DRAW");
    assert_becomes(
        "dedup",
        "glDisable(GL_LIGHTING)",
        &frame,
        "glPushAttrib(GL_LIGHTING_BIT); DRAW; glPopAttrib(); DRAW",
    );
}

#[test]
fn state_that_changed_inside_an_inner_push_is_set_again_after_the_outer_pop() {
    let inner = "glPushAttrib(GL_TEXTURE_BIT); glDepthFunc(GL_LEQUAL); DRAW; glPopAttrib()";
    let frame = format!("glPushAttrib(GL_DEPTH_BUFFER_BIT); {inner}; glPopAttrib(); glDepthFunc(GL_LESS); DRAW");
    assert_becomes("dedup", "glEnable(GL_DEPTH_TEST); glDepthFunc(GL_LESS)", &frame, &frame);
}

const GREEN: &str = "glMaterialfv(GL_FRONT_AND_BACK, GL_AMBIENT_AND_DIFFUSE, {0 1 0 1})";

#[test]
fn calls_stay_from_draw_to_draw_where_mesa_mishandles_a_pending_value() {
    let hazards = [
        "glPushAttrib(GL_CURRENT_BIT); glColor3f(1, 0, 0); glPopAttrib()".to_owned(),
        format!("glPushAttrib(GL_LIGHTING_BIT); {GREEN}; glPopAttrib()"),
        format!("{GREEN}; glEnable(GL_COLOR_MATERIAL); glDisable(GL_COLOR_MATERIAL)"),
        "glEnable(GL_COLOR_MATERIAL); glPushAttrib(GL_LIGHTING_BIT); glColor3f(1, 0, 0); DRAW; glPopAttrib()"
            .to_owned(),
    ];
    for hazard in hazards {
        let repeat = "glEnable(GL_BLEND)";
        let kept = format!("DRAW; {repeat}; {hazard}; {repeat}; DRAW");
        let expected =
            if hazard.contains("DRAW") { kept.replacen(&format!("{repeat}; "), "", 1) } else { kept.clone() };
        assert_becomes("dedup", repeat, &format!("{repeat}; {kept}; {repeat}; DRAW"), &format!("{expected}; DRAW"));
    }
}

#[test]
fn a_client_pop_takes_back_the_arrays() {
    let pointer = "glVertexPointer(3, GL_FLOAT, 0, 0)";
    assert_stays("dedup", "", &format!("glPushClientAttrib(2); {pointer}; glPopClientAttrib(); {pointer}; DRAW"));
}

#[test]
fn a_light_keeps_the_modelview_that_it_was_set_under() {
    let light = "glLightfv(GL_LIGHT0, GL_POSITION, {0 0 1 1})";
    assert_stays("dedup", light, &format!("glPushMatrix(); glScalef(2, 2, 2); {light}; glPopMatrix(); DRAW"));
}

#[test]
fn material_keeps_the_last_colour_that_it_followed() {
    let frame =
        "glEnable(GL_COLOR_MATERIAL); glColor3f(1, 0, 0); glDisable(GL_COLOR_MATERIAL); glColor3f(0, 1, 0); DRAW";
    let expected = "glMaterialfv(GL_FRONT_AND_BACK, GL_AMBIENT_AND_DIFFUSE, {1 0 0 1}); glColor3f(0, 1, 0); DRAW";
    assert_becomes("dedup", "", frame, expected);
}

#[test]
fn the_colour_left_by_gl_end_is_not_taken_for_the_older_one() {
    let frame = "glBegin(GL_TRIANGLES); glColor3f(0, 1, 0); TRIANGLE; glEnd(); glColor3f(1, 0, 0); DRAW";
    assert_stays("dedup", "glColor3f(1, 0, 0)", frame);
}

#[test]
fn a_call_that_gl_begin_refuses_is_not_believed() {
    assert_stays("dedup", "", "glBegin(GL_TRIANGLES); glEnable(GL_BLEND); glEnd(); glEnable(GL_BLEND); DRAW");
}

#[test]
fn uniforms_belong_to_their_program() {
    let frame = "glUniform1f(2, 5); DRAW; glUseProgram(2); glUniform1f(2, 5); DRAW; glUseProgram(1)";
    assert_becomes("dedup", PROGRAMS, &format!("{frame}; glUniform1f(2, 5); DRAW"), &format!("{frame}; DRAW"));
}

#[test]
fn an_array_of_uniforms_overwrites_its_elements() {
    let frame = "glUniform1f(1, 5); DRAW; glUniform1fv(0, 2, {3 4}); DRAW; glUniform1f(1, 5); DRAW";
    assert_stays("dedup", PROGRAMS, frame);
}

#[test]
fn linking_resets_uniforms() {
    assert_stays("dedup", PROGRAMS, "glUniform1f(2, 5); glLinkProgram(1); glUniform1f(2, 5); DRAW");
}

#[test]
fn a_pipeline_sees_the_uniforms_set_while_its_program_was_current() {
    let before = format!("{PROGRAMS}; glUseProgramStages(1, 1, 1)");
    assert_stays("dedup", &before, "glUniform1f(2, 5); glUseProgram(0); DRAW");
}

#[test]
fn a_deleted_program_is_not_used_again_to_set_its_uniforms() {
    let frame = "glDeleteProgram(1); glUseProgram(1); glUniform1f(2, 5); glUseProgram(2); DRAW";
    assert_stays("dedup", PROGRAMS, frame);
}

#[test]
fn binding_again_after_another_context_ran_is_kept() {
    let block = "glBindBufferBase(GL_UNIFORM_BUFFER, 0, 2)";
    let before = format!("{PROGRAMS}; {block}; reelContext(2, 1, 0, 1, 0, 0, 0); reelMakeCurrent(2, 1, 1, 0)");
    let frame = format!("reelMakeCurrent(1, 1, 1, 0); glUseProgram(0); {block}; glUseProgram(1); DRAW");
    assert_stays("dedup", &before, &frame);
}

#[test]
fn the_index_buffer_belongs_to_the_vertex_array_object() {
    let bind = "glBindBuffer(GL_ELEMENT_ARRAY_BUFFER, 1)";
    let before = format!("glBindVertexArray(1); glBindVertexArray(2); {bind}");
    let frame = format!("{bind}; DRAW; glBindVertexArray(1); {bind}; DRAW");
    assert_becomes("dedup", &before, &frame, &format!("DRAW; glBindVertexArray(1); {bind}; DRAW"));
}

#[test]
fn parameters_belong_to_their_texture() {
    let (wrap, bind) = ("glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, 10497)", "glBindTexture(GL_TEXTURE_2D, 1)");
    assert_becomes(
        "dedup",
        wrap,
        &format!("{wrap}; DRAW; {bind}; {wrap}; DRAW"),
        &format!("DRAW; {bind}; {wrap}; DRAW"),
    );
}

#[test]
fn a_name_that_is_used_again_is_a_new_texture() {
    let wrap = "glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, 10497)";
    assert_stays("dedup", wrap, &format!("glDeleteTextures(1, {{2}}); glBindTexture(GL_TEXTURE_2D, 2); {wrap}; DRAW"));
}
