//! Samples textures more cheaply: with less anisotropy, or from one mipmap in place of two.

use super::pass::{Pass, PassContext};
use super::sampling::{Resampling, resample};
use crate::ir::frame::Frame;
use crate::ir::wants::Wants;
use crate::outcome::Outcome;
use glapi::gl;
use transform::{Advice, Entry, Findings, Kind, OptionSpec, PictureClass, Section, Side};

pub const PASS: Pass = Pass { entry: ENTRY, wants: Wants::OPEN_LISTS.and(Wants::TEXTURES), run: filtering };

const ANISOTROPY: OptionSpec = OptionSpec::new("anisotropy", "1", Kind::Whole(1..=16), "the most that is left");
const MIPMAPS: OptionSpec = OptionSpec::new(
    "mipmaps",
    "blended",
    Kind::OneOf(&["blended", "nearest"]),
    "nearest turns trilinear filtering into bilinear",
);

pub const ENTRY: Entry = Entry {
    name: "filtering",
    about: "lower the anisotropy of texture filtering, and make trilinear filtering bilinear",
    class: PictureClass::Lossy,
    options: &[ANISOTROPY, MIPMAPS],
    advice: &[
        Advice {
            name: "filtering",
            order: 104,
            eases: Side::Drawing,
            needs: &[],
            section: Section::Lossy,
            findings: Findings::Materials("draws filter anisotropically"),
            title: "Turn anisotropic filtering off",
            remedy: "Offer a setting for GL_TEXTURE_MAX_ANISOTROPY, and lower it for these textures first.",
            also_costs: None,
        },
        Advice {
            name: "filtering:mipmaps=nearest",
            order: 106,
            eases: Side::Drawing,
            needs: &[],
            section: Section::Lossy,
            findings: Findings::Materials("draws filter anisotropically or trilinearly"),
            title: "Filter bilinearly",
            remedy: "Give these textures GL_LINEAR_MIPMAP_NEAREST and no anisotropy.",
            also_costs: None,
        },
    ],
};

fn filtering(frames: &mut [Frame], context: &PassContext, outcome: &mut Outcome) {
    let chosen = context.chosen(&ENTRY);
    let (most, is_nearest) = (chosen.number(&ANISOTROPY).unwrap_or(1.0), chosen.word(&MIPMAPS) == "nearest");
    resample(frames, outcome, |_, sampled, _| {
        let mut parameters = sampled.sampling().clone();
        if parameters.anisotropy() > most {
            parameters.set(gl::TEXTURE_MAX_ANISOTROPY, &[most]);
        }
        let has_mipmaps = sampled.texture.levels > 1;
        let filter = match parameters.min_filter() {
            gl::LINEAR_MIPMAP_LINEAR => Some(gl::LINEAR_MIPMAP_NEAREST),
            gl::NEAREST_MIPMAP_LINEAR => Some(gl::NEAREST_MIPMAP_NEAREST),
            _ => None,
        };
        if let Some(filter) = filter.filter(|_| is_nearest && has_mipmaps) {
            parameters.set(gl::TEXTURE_MIN_FILTER, &[filter as f32]);
        }
        if parameters == *sampled.sampling() || sampled.texture.target == gl::TEXTURE_RECTANGLE {
            return Err("lookups that are that cheap already");
        }
        Ok(Resampling { what: "lookups filtered more cheaply", parameters, load: None })
    });
}
