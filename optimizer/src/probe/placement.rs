//! Finds the matrix by which a vertex shader places a mesh, from the positions that it gave.

use crate::ir::mesh::Mesh;
use glam::{DMat4, DVec4, Mat4, Vec4};
use glapi::{Slot, gl};

/// How many corners the matrix is fitted to. All of them have to agree with it.
const SAMPLES: usize = 256;
/// As a part of the viewport's half width: a quarter of a pixel at 4,096.
const TOLERANCE: f32 = 1.0 / 8192.0;

/// By least squares. A flat mesh leaves one direction open, and the small ridge settles that.
fn fit(pairs: impl Iterator<Item = (Vec4, Vec4)>) -> Mat4 {
    let outer = |a: DVec4, b: DVec4| DMat4::from_cols(a * b.x, a * b.y, a * b.z, a * b.w);
    let (mut spread, mut products) = (DMat4::ZERO, DMat4::ZERO);
    for (from, to) in pairs.map(|(from, to)| (from.as_dvec4(), to.as_dvec4())) {
        (spread, products) = (spread + outer(from, from), products + outer(to, from));
    }
    let size = spread.x_axis.x + spread.y_axis.y + spread.z_axis.z + spread.w_axis.w;
    (products * (spread + DMat4::IDENTITY * (size * 1e-11)).inverse()).as_mat4()
}

/// `corners` are in clip space, three for each triangle. `None` if the shader does more than multiply.
pub fn placement(mesh: &Mesh, corners: &[Vec4]) -> Option<(Slot, Mat4)> {
    let indices = mesh.list(gl::TRIANGLES);
    let is_list = mesh.mode == gl::TRIANGLES && indices.len() == corners.len();
    mesh.layout.0.iter().filter(|_| is_list).find_map(|attribute| {
        let values = mesh.values(attribute.slot)?;
        let pairs = || indices.iter().zip(corners).map(|(&index, &corner)| (values[index as usize], corner));
        let matrix = fit(pairs().step_by(corners.len() / SAMPLES + 1));
        pairs()
            .all(|(from, to)| (matrix * from).abs_diff_eq(to, TOLERANCE * to.w.abs()))
            .then_some((attribute.slot, matrix))
    })
}
