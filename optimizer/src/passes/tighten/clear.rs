//! Works out which texels leave a draw's target as it is.

use super::quads::{Quads, Sprite};
use crate::glsl::sprites::{Input, Lane, Lookup, Shaders, Zeros};
use crate::ir::frame::Draw;
use crate::ir::program::Program;
use crate::ir::reason::Reason;
use crate::ir::texture::Sampled;
use glam::DVec2;
use glapi::state::Key;
use glapi::{Slot, f, gl};
use glstate::live::{FixedVertex, Setup};
use rustc_hash::FxHashMap;
use std::rc::Rc;

const COMPUTED: Reason = "sprites whose texture coordinates are not those of their corners";

/// A texture of a draw, and the zeros with which a texel of it has no effect.
pub struct Mask<'a> {
    pub sampled: &'a Sampled,
    pub clear: Zeros,
    coordinates: [Lane; 2],
}

impl Mask<'_> {
    pub fn corners(&self, quads: &Quads, sprite: &Sprite) -> Result<[DVec2; 4], Reason> {
        let along = |lane: Lane| match lane {
            Lane::Scaled { input, scale, offset } => {
                Some(quads.at_corners(sprite, input)?.map(|at| at * scale + offset))
            }
            _ => None,
        };
        let (s, t) = along(self.coordinates[0]).zip(along(self.coordinates[1])).ok_or(COMPUTED)?;
        Ok([0, 1, 2, 3].map(|corner| DVec2::new(s[corner].into(), t[corner].into())))
    }
}

/// Whether a fragment with these zeros is dropped, or blends to what was there.
fn has_no_effect(setup: &Setup, Zeros { rgb, alpha }: Zeros) -> bool {
    let fails_at_0 = |(func, reference): (u32, f32)| match func {
        gl::GREATER => true,
        gl::GEQUAL | gl::EQUAL => reference >= 1.0 / 255.0,
        gl::NOTEQUAL => reference == 0.0,
        _ => false,
    };
    let lacks_alpha =
        matches!(setup.formats, Some(Ok(formats)) if [gl::RGB8, gl::RGB565].contains(&formats.colours[0]));
    let is_written = [setup.color_mask[..3].contains(&true), setup.color_mask[3] && !lacks_alpha];
    let blends_away = setup.blend.is_some_and(|blend| {
        [rgb, alpha].into_iter().enumerate().filter(|(part, _)| is_written[*part]).all(|(part, is_zero)| {
            let adds_nothing =
                is_zero || blend.source[part] == gl::ZERO || blend.source[part] == gl::SRC_ALPHA && alpha;
            let keeps_all = match blend.destination[part] {
                gl::ONE_MINUS_SRC_ALPHA => alpha,
                gl::ONE_MINUS_SRC_COLOR => is_zero,
                factor => factor == gl::ONE,
            };
            adds_nothing && keeps_all && matches!(blend.equation[part], gl::FUNC_ADD | gl::FUNC_REVERSE_SUBTRACT)
        })
    });
    let only_blends = !(setup.writes_depth || setup.tests_stencil || setup.has_logic_op || setup.drops_samples);
    alpha && !setup.drops_samples && setup.alpha_test.is_some_and(fails_at_0)
        || blends_away && only_blends && setup.outputs == 1
}

/// `fragments` are as in a [`Lookup`].
fn clear_texels(setup: &Setup, fragments: [Option<Zeros>; 3]) -> Result<Zeros, Reason> {
    let does_nothing =
        |(_, fragment): &(Zeros, Option<Zeros>)| fragment.is_none_or(|zeros| has_no_effect(setup, zeros));
    let found = Zeros::CLEAR.into_iter().zip(fragments).find(does_nothing).map(|(texel, _)| texel);
    found.ok_or(match setup.writes_depth {
        true => "quads that write depth even where they are clear",
        false => "quads that have an effect even where they are clear",
    })
}

/// Whether lighting and texture generation give a new corner what interpolation gave.
fn is_linear(fixed: &FixedVertex, varying: &[Input]) -> bool {
    let varies = |slots: &[Slot]| varying.iter().any(|input| slots.contains(&input.slot));
    let is_lit_evenly = !(fixed.local_viewer || fixed.lights.iter().any(|light| light.is_local || light.is_spot));
    let mut generated = fixed.units.iter().flat_map(|(_, modes)| modes);
    (!fixed.is_lit || is_lit_evenly && !varies(&[Slot::NORMAL, Slot::COLOR]))
        && !(fixed.is_flat && varies(&[Slot::COLOR, Slot::SECONDARY_COLOR]))
        && generated.all(|mode| matches!(*mode, 0 | gl::OBJECT_LINEAR | gl::EYE_LINEAR))
}

/// The same for one sprite. Fog goes by each corner's distance from the eye's plane, and colours are clamped at the corners.
pub fn interpolates(fixed: &FixedVertex, quads: &Quads, sprite: &Sprite) -> bool {
    let mut channels = (0..4).filter_map(|component| quads.at_corners(sprite, Input { slot: Slot::COLOR, component }));
    !(sprite.reaches_behind_eye && fixed.fog.is_some())
        && channels.all(|values| values == [values[0]; 4] || values.iter().all(|value| (0.0..=1.0).contains(value)))
}

fn fixed_mask<'a>(draw: &Draw, fixed: &FixedVertex, sampled: &'a Sampled) -> Result<Mask<'a>, Reason> {
    let (slot, setup) = (sampled.coordinates.or(Err(COMPUTED))?, &draw.facts()?.setup);
    if !draw.meshes()?.1[0].layout.0.iter().any(|attribute| attribute.slot == slot && (2..4).contains(&attribute.size))
    {
        return Err(COMPUTED);
    }
    let own = fixed.units.iter().position(|(unit, _)| *unit == sampled.unit);
    let (factors, later) = own.and_then(|own| fixed.factors.get(own..)?.split_first()).ok_or(COMPUTED)?;
    let [rgb, alpha] = [0, 1].map(|part| factors[part].texel && later.iter().all(|later| later[part].previous));
    let rgb = rgb && !(fixed.fog.is_some() || fixed.separate_specular || fixed.sums_colors);
    let fragments = Zeros::CLEAR.map(|texel| Some(Zeros { rgb: texel.rgb && rgb, alpha: texel.alpha && alpha }));
    let coordinates =
        [0, 1].map(|component| Lane::Scaled { input: Input { slot, component }, scale: 1.0, offset: 0.0 });
    Ok(Mask { sampled, clear: clear_texels(setup, fragments)?, coordinates })
}

fn shader_mask<'a>(draw: &'a Draw, program: &Program, lookup: &Lookup) -> Result<Mask<'a>, Reason> {
    const UNKNOWN: Reason = "sprites whose texels are not known";
    let sampler = program.code.samplers().and_then(|all| all.iter().find(|sampler| sampler.name == lookup.sampler));
    let [unit] = crate::lift::units(sampler.ok_or(UNKNOWN)?, program, &draw.uniforms)[..] else { return Err(UNKNOWN) };
    let mut textures = draw.textures.iter().flatten();
    let sampled = textures.find(|it| it.unit == unit && it.texture.target == gl::TEXTURE_2D).ok_or(UNKNOWN)?;
    Ok(Mask { sampled, clear: clear_texels(&draw.facts()?.setup, lookup.fragments)?, coordinates: lookup.coordinates })
}

type Lookups = Result<Rc<[Lookup]>, Reason>;

/// Reads each program only once.
#[derive(Default)]
pub struct Masks {
    shaders: FxHashMap<u64, Result<Shaders, Reason>>,
    lookups: FxHashMap<(u64, Vec<Input>), Lookups>,
}

impl Masks {
    fn lookups(&mut self, program: &Program, varying: &[Input]) -> Lookups {
        let find = || {
            let shaders = self.shaders.entry(program.id).or_insert_with(|| Shaders::of(program));
            shaders
                .as_ref()
                .map_err(|reason| *reason)?
                .lookups(program, &|input| varying.contains(&input))
                .map(Rc::from)
        };
        self.lookups.entry((program.id, varying.to_vec())).or_insert_with(find).clone()
    }

    /// One for each lookup of the draw. `varying` are the components that differ between its sprites' corners.
    pub fn of<'a>(&mut self, draw: &'a Draw, varying: &[Input]) -> Result<Vec<Result<Mask<'a>, Reason>>, Reason> {
        let textures = draw.textures.as_ref().map_err(|reason| *reason)?;
        let is_bias = |key: Key| key.family == f::glTexEnvf && key.which[0] == gl::TEXTURE_FILTER_CONTROL;
        if draw.state.settings.iter().any(|(key, bias)| is_bias(key) && bias.call().elements(2).any(|word| word != 0)) {
            return Err("sprites with a bias on their texture unit");
        }
        match (&draw.program, &draw.facts()?.fixed) {
            (Some(program), _) => match &*self.lookups(program, varying)? {
                [] => Err(COMPUTED),
                lookups => Ok(lookups.iter().map(|lookup| shader_mask(draw, program, lookup)).collect()),
            },
            (None, Some(fixed)) if is_linear(fixed, varying) => {
                Ok(textures.iter().map(|sampled| fixed_mask(draw, fixed, sampled)).collect())
            }
            (None, Some(_)) => Err("sprites whose lighting differs between their corners"),
            (None, None) => Err("draws with an assembly program"),
        }
    }
}
