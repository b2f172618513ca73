//! The fixed-function vertex stage as a shader (GL 4.6 compatibility, chapter 12). The fragment stage stays fixed.

use crate::ir::state::Selectors;
use glapi::state::{Key, tracked_material};
use glapi::{f, gl};
use glstate::live::{FixedVertex, Light};

/// A side of a polygon: its enum, its name in GLSL, and the sign of its normal.
const SIDES: [(u32, &str, &str); 2] = [(gl::FRONT, "Front", ""), (gl::BACK, "Back", "-")];

pub const MATERIAL: [(u32, &str); 5] = [
    (gl::AMBIENT, "ambient"),
    (gl::DIFFUSE, "diffuse"),
    (gl::SPECULAR, "specular"),
    (gl::EMISSION, "emission"),
    (gl::SHININESS, "shininess"),
];

/// Sets `to_light`, `halfway` and `reach`.
fn light_vectors(light: &Light, local_viewer: bool) -> String {
    let source = format!("gl_LightSource[{}]", light.index);
    let mut text = if light.is_local {
        format!(
            "to_light = {source}.position.xyz / {source}.position.w - eye.xyz;\n\
             away = length(to_light);\nto_light /= away;\n\
             reach = 1.0 / ({source}.constantAttenuation + away * ({source}.linearAttenuation + away * {source}.quadraticAttenuation));\n"
        )
    } else {
        format!("to_light = normalize({source}.position.xyz);\nreach = 1.0;\n")
    };
    if light.is_spot {
        text += &format!(
            "away = dot(-to_light, normalize({source}.spotDirection));\n\
             reach *= away < {source}.spotCosCutoff ? 0.0 : power(away, {source}.spotExponent);\n"
        );
    }
    // Mesa leaves `halfVector` at 0 for a light whose position was never set.
    let to_eye = if local_viewer { "-normalize(eye.xyz)" } else { "vec3(0.0, 0.0, 1.0)" };
    text + &format!("halfway = normalize(to_light + {to_eye});\n")
}

fn lighting(vertex: &FixedVertex, selectors: Selectors) -> String {
    let tracked = tracked_material(selectors.tracking[0], selectors.tracking[1]);
    let material = |(face, side, _): (u32, &str, &str)| {
        MATERIAL.map(|(which, member)| match tracked.contains(&Key::new(f::glMaterialf, face, which)) {
            true if selectors.color_material => "gl_Color".to_owned(),
            _ => format!("gl_{side}Material.{member}"),
        })
    };
    let sides = &SIDES[..1 + usize::from(vertex.two_sided)];
    let mut text = "vec3 to_light, halfway;\nfloat away, reach, facing;\n".to_owned();
    for &side @ (_, name, _) in sides {
        let [ambient, _, _, emission, _] = material(side);
        text += &format!(
            "vec3 lit{name} = {emission}.rgb + {ambient}.rgb * gl_LightModel.ambient.rgb, shine{name} = vec3(0.0);\n"
        );
    }
    for light in &vertex.lights {
        text += &light_vectors(light, vertex.local_viewer);
        for &side @ (_, name, sign) in sides {
            let ([ambient, diffuse, specular, _, shininess], source) =
                (material(side), format!("gl_LightSource[{}]", light.index));
            text += &format!(
                "facing = max(dot({sign}normal, to_light), 0.0);\n\
                 lit{name} += reach * ({ambient}.rgb * {source}.ambient.rgb + facing * {diffuse}.rgb * {source}.diffuse.rgb);\n\
                 shine{name} += (facing > 0.0 ? reach * power(dot({sign}normal, halfway), {shininess}) : 0.0) \
                 * {specular}.rgb * {source}.specular.rgb;\n"
            );
        }
    }
    for &side @ (_, name, _) in sides {
        let [_, diffuse, ..] = material(side);
        let (first, second) = if vertex.separate_specular {
            (String::new(), format!("shine{name}"))
        } else {
            (format!(" + shine{name}"), "vec3(0.0)".to_owned())
        };
        text += &format!("gl_{name}Color = vec4(lit{name}{first}, {diffuse}.a);\n");
        if vertex.separate_specular || vertex.sums_colors {
            text += &format!("gl_{name}SecondaryColor = vec4({second}, 0.0);\n");
        }
    }
    text
}

fn texture_coordinates(unit: u32, modes: [u32; 4]) -> String {
    let component = |((mode, field), plane): ((u32, char), char)| match mode {
        gl::OBJECT_LINEAR => format!("dot(gl_ObjectPlane{plane}[{unit}], gl_Vertex)"),
        gl::EYE_LINEAR => format!("dot(gl_EyePlane{plane}[{unit}], eye)"),
        gl::SPHERE_MAP => format!("mirrored.{field} / (2.0 * length(mirrored + vec3(0.0, 0.0, 1.0))) + 0.5"),
        gl::REFLECTION_MAP => format!("mirrored.{field}"),
        gl::NORMAL_MAP => format!("normal.{field}"),
        _ => format!("gl_MultiTexCoord{unit}.{field}"),
    };
    let components = Vec::from_iter(modes.into_iter().zip("xyzw".chars()).zip("STRQ".chars()).map(component));
    format!("gl_TexCoord[{unit}] = gl_TextureMatrix[{unit}] * vec4({});\n", components.join(", "))
}

pub fn vertex_shader(vertex: &FixedVertex, selectors: Selectors) -> String {
    let mut body = match (vertex.is_lit, vertex.sums_colors) {
        (true, _) => lighting(vertex, selectors),
        (_, true) => "gl_FrontColor = gl_Color;\ngl_FrontSecondaryColor = gl_SecondaryColor;\n".to_owned(),
        _ => "gl_FrontColor = gl_Color;\n".to_owned(),
    };
    if vertex.has_two_sided_programs && !vertex.two_sided {
        body += "gl_BackColor = gl_FrontColor;\ngl_BackSecondaryColor = gl_FrontSecondaryColor;\n";
    }
    body.extend(vertex.units.iter().map(|&(unit, modes)| texture_coordinates(unit, modes)));
    body.extend(vertex.fog.map(|source| match source {
        gl::FOG_COORD => "gl_FogFragCoord = gl_FogCoord;\n",
        _ => "gl_FogFragCoord = abs(eye.z);\n",
    }));
    body.extend(vertex.clips.then_some("gl_ClipVertex = eye;\n"));
    let normal = match (vertex.normalises, vertex.rescales) {
        (true, _) => "normalize(gl_NormalMatrix * gl_Normal)",
        (_, true) => "gl_NormalScale * (gl_NormalMatrix * gl_Normal)",
        _ => "gl_NormalMatrix * gl_Normal",
    };
    // Only what is used is declared, since passes go by what a shader mentions.
    let needs = [
        ("mirrored", "vec3", "reflect(normalize(eye.xyz), normal)"),
        ("normal", "vec3", normal),
        ("eye", "vec4", "gl_ModelViewMatrix * gl_Vertex"),
    ];
    for (name, ty, value) in needs {
        if body.split(|next: char| !next.is_alphanumeric()).any(|word| word == name) {
            body = format!("{ty} {name} = {value};\n{body}");
        }
    }
    format!(
        "#version 110\n\
         float power(float base, float exponent) {{ return exponent == 0.0 ? 1.0 : pow(max(base, 0.0), exponent); }}\n\
         void main() {{\ngl_Position = gl_ModelViewProjectionMatrix * gl_Vertex;\n{body}}}\n"
    )
}

/// What has to be enabled for the shader's colours to be used as those of fixed-function lighting are.
pub fn enables(vertex: &FixedVertex) -> Vec<u32> {
    let wanted = [
        (vertex.two_sided && !vertex.has_two_sided_programs, gl::VERTEX_PROGRAM_TWO_SIDE),
        (vertex.separate_specular && !vertex.sums_colors, gl::COLOR_SUM),
    ];
    wanted.into_iter().filter(|(is_wanted, _)| vertex.is_lit && *is_wanted).map(|(_, cap)| cap).collect()
}
