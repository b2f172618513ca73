//! The passes that change what a draw samples, and how.

use super::{assert_becomes, assert_stays, lowered, optimised};
use crate::ir::frame::Draw;
use glapi::{Slot, f};

/// Textures 1 and 2 of these sizes, with `more` set on both, and texturing on.
fn textures(sides: [u32; 2], more: &str) -> String {
    let texture = |(name, side)| {
        format!(
            "glBindTexture(GL_TEXTURE_2D, {name}); glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, 9729)
            glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA, {side}, {side}, 0, GL_RGBA, GL_UNSIGNED_BYTE, <{}>); {more};",
            4 * side * side
        )
    };
    String::from_iter((1..).zip(sides).map(texture)) + "glEnable(GL_TEXTURE_2D)"
}

/// A triangle with each of the textures, whose coordinates go from `low` to `high`.
fn sprites(names: &[u32], [low, high]: [f32; 2]) -> String {
    let sprite = |name| {
        format!(
            "glBindTexture(GL_TEXTURE_2D, {name}); glBegin(GL_TRIANGLES); glTexCoord2f({low}, {low}); glVertex2f(0, 0)
            glTexCoord2f({high}, {low}); glVertex2f(1, 0); glTexCoord2f({low}, {high}); glVertex2f(0, 1); glEnd();"
        )
    };
    names.iter().map(sprite).collect()
}

fn draws(before: &str, frame: &str) -> usize {
    optimised("atlas", before, &[frame])[0].draws().count()
}

fn coordinates(draw: &Draw) -> Vec<[f32; 2]> {
    let values = draw.meshes().unwrap().1.iter().flat_map(|mesh| mesh.values(Slot::tex_coord(0).unwrap()).unwrap());
    values.map(|value| [value.x, value.y]).collect()
}

#[test]
fn alternating_textures_lie_side_by_side_with_a_border_and_their_draws_merge() {
    let frames = optimised("atlas", &textures([2, 2], ""), &[&sprites(&[1, 2, 1], [3.0, 4.0])]);
    let [(_, draw)] = Vec::from_iter(frames[0].draws())[..] else { panic!("more than one draw") };
    let [first, second] = [1.0, 5.0].map(|x| [[x / 8.0, 0.25], [(x + 2.0) / 8.0, 0.25], [x / 8.0, 0.75]]);
    assert_eq!(coordinates(draw), [first, second, first].concat());
}

#[test]
fn a_border_repeats_or_clamps_as_the_texture_did() {
    let left_border = |more: &str| {
        let calls = lowered("atlas", &textures([2, 2], more), &[&sprites(&[1, 2], [0.0, 1.0])]).remove(0);
        let copy = calls.iter().find(|call| call.func == f::glCopyImageSubData && call.words[9..11] == [0, 1]);
        copy.unwrap().named_u32("srcX").unwrap()
    };
    assert_eq!([left_border(""), left_border("glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, 33071)")], [1, 0]);
}

#[test]
fn textures_stay_apart_where_an_atlas_would_show() {
    let (plain, pair) = (textures([2, 4], ""), sprites(&[1, 2], [0.0, 1.0]));
    assert_eq!(draws(&plain, &pair), 1);
    assert_eq!(draws(&plain, &sprites(&[1, 2], [0.5, 1.5])), 2);
    for more in [
        "glTexParameterf(GL_TEXTURE_2D, GL_TEXTURE_MAX_ANISOTROPY, 4)",
        "glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_T, 10496)",
        "glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, 9728)",
        "glCopyTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 0, 0, 1, 1)",
        "glEnable(GL_TEXTURE_GEN_S)",
        "glMatrixMode(GL_TEXTURE); glScalef(2, 2, 2)",
    ] {
        assert_eq!(draws(&format!("{plain}; {more}"), &pair), 2, "{more}");
    }
    let upload = "glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, <4>)";
    assert_eq!(draws(&plain, &format!("{upload}; {pair}")), 2);
}

#[test]
fn mipmaps_share_a_page_only_if_they_end_together() {
    let more = "glGenerateMipmap(GL_TEXTURE_2D); glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, 9987)";
    let pair = sprites(&[1, 2], [0.0, 1.0]);
    assert_eq!([[4, 4], [4, 2], [3, 3]].map(|sides| draws(&textures(sides, more), &pair)), [1, 2, 2]);
}

#[test]
fn a_cheaper_filter_is_a_sampler_object_that_no_other_draw_sees() {
    let before = textures([2, 2], "") + "; glTexParameterf(GL_TEXTURE_2D, GL_TEXTURE_MAX_ANISOTROPY, 8)";
    let calls = lowered("filtering:anisotropy=2", &before, &["DRAW; glBindTexture(GL_TEXTURE_2D, 1); DRAW"]).remove(0);
    let of =
        |func| Vec::from_iter(calls.iter().filter(|call| call.func == func).map(|call| *call.words.last().unwrap()));
    assert_eq!(of(f::glSamplerParameterf), [9729f32, 2.0].map(|value| u64::from(value.to_bits())));
    assert!(matches!(of(f::glBindSampler)[..], [(1..), 0]));
    assert_stays("filtering:anisotropy=8", &before, "DRAW");
}

#[test]
fn only_a_large_texture_without_mipmaps_gets_them() {
    let generated = |side, more| {
        let calls = lowered("mipmap", &textures([2, side], more), &["DRAW; DRAW"]).remove(0);
        calls.iter().filter(|call| call.func == f::glGenerateMipmap).count()
    };
    let has_them = "glGenerateMipmap(GL_TEXTURE_2D); glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, 9987)";
    assert_eq!([generated(128, ""), generated(64, ""), generated(128, has_them)], [1, 0, 0]);
}

#[test]
fn a_texture_that_changes_during_play_gets_no_mipmaps() {
    let upload = "DRAW; glTexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, 1, 1, GL_RGBA, GL_UNSIGNED_BYTE, <4>)";
    let frames = lowered("mipmap", &textures([2, 128], ""), &[upload, "DRAW"]);
    assert!(frames.iter().flat_map(|calls| calls.iter()).all(|call| call.func != f::glGenerateMipmap));
}

#[test]
fn parameters_that_a_pop_may_have_set_back_are_not_counted_on() {
    let pair = sprites(&[1, 2], [0.0, 1.0]);
    let set = "glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_WRAP_S, 33071)";
    let before = |more: &str| format!("{}; {more}", textures([2, 2], ""));
    assert_eq!(draws(&before(set), &pair), 1);
    assert_eq!(draws(&before(&format!("glPushAttrib(262144); {set}; glPopAttrib()")), &pair), 2);
}

#[test]
fn writes_through_a_mapping_part_no_draws_once_those_have_moved() {
    let frame = "reelBufferWrite(1, 0, <24>); DRAW; reelBufferWrite(1, 24, <24+24>); glDrawArrays(GL_TRIANGLES, 3, 3)";
    assert_becomes("dedup", "", frame, frame);
    let calls = lowered("coalesce,merge", "", &[frame]).remove(0);
    let rest = calls.iter().filter(|call| call.func == f::reelBufferWrite || call.func.work.draws_geometry());
    let rest = Vec::from_iter(rest.map(|call| (call.func, call.words[1], call.bytes(2).len())));
    assert_eq!(rest, [(f::glDrawElements, 6, 0), (f::reelBufferWrite, 0, 48)]);
}
