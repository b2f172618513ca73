//! Bindings to a texture unit that the call names, and to several units or binding points at once.
//!
//! Each is taken apart into the single bindings that do the same (GL 4.6, sections 6.1.1, 8.1 and 8.2).

use super::Lifter;
use crate::ir::frame::Span;
use crate::ir::state::{Needs, words_call};
use glapi::state::{Key, TEXTURE_TARGETS, keys};
use glapi::{Class, f, gl};
use reel::{Call, Calls};

/// As for `glActiveTexture`, a call that goes beyond this may be refused.
const UNITS: u64 = 192;

/// One call, what it overwrites, and the texture unit that has to be active for it.
type Single = (Calls, Vec<Key>, Option<u32>);

fn plain(call: Calls) -> Single {
    let keys = keys(call.get(0).func, call.get(0).words, 0);
    (call, keys, None)
}

impl Lifter {
    fn texture_to_unit(&self, unit: u32, name: u32) -> Option<Single> {
        let key = |target: u32| Key::on_unit(f::glBindTexture, unit, target);
        let has_direct_access = self.contexts.current.version.at_least(45, 0);
        if name == 0 {
            let call = if has_direct_access {
                words_call(f::glBindTextureUnit, &[unit, 0])
            } else {
                words_call(f::glBindTextures, &[unit, 1, 0])
            };
            return Some((call, TEXTURE_TARGETS.map(key).to_vec(), None));
        }
        let target = Some(self.model.named(Class::Texture, name)?.target.get()).filter(|&target| target != 0)?;
        Some(match has_direct_access {
            true => (words_call(f::glBindTextureUnit, &[unit, name]), vec![key(target)], None),
            false => (words_call(f::glBindTexture, &[target, name]), vec![key(target)], Some(unit)),
        })
    }

    /// `None` for a call that GL may refuse in part.
    fn singles(&self, call: Call) -> Option<Vec<Single>> {
        if call.func.canonical == f::glBindTextureUnit {
            return Some(vec![self.texture_to_unit(call.u32(0), call.u32(1)).filter(|_| call.words[0] < UNITS)?]);
        }
        let at = call.func.position("first")?;
        let end = call.words[at].checked_add(call.words[at + 1]).filter(|&end| end <= UNITS)?;
        let element = |array: usize, index: usize| call.elements(at + 2 + array).nth(index);
        let single = |(index, unit): (usize, u32)| {
            let name = element(0, index).unwrap_or(0) as u32;
            Some(match call.func.canonical {
                f::glBindTextures => self.texture_to_unit(unit, name)?,
                f::glBindSamplers => plain(words_call(f::glBindSampler, &[unit, name])),
                f::glBindBuffersRange if name != 0 => {
                    let mut range = Calls::default();
                    let words = [call.words[0], unit.into(), name.into(), element(1, index)?, element(2, index)?];
                    range.push_words(f::glBindBufferRange, &words);
                    plain(range)
                }
                _ => plain(words_call(f::glBindBufferBase, &[call.u32(0), unit, name])),
            })
        };
        let mut singles = (call.u32(at)..end as u32).enumerate().map(single).collect::<Option<Vec<_>>>()?;
        if at == 1 {
            // Unlike the single calls, these leave the target's general binding as it is.
            let (target, general) = (call.u32(0), self.model.bound(Class::Buffer, call.u32(0)));
            if target == gl::TRANSFORM_FEEDBACK_BUFFER || general.as_ref().is_some_and(|buffer| buffer.is_deleted.get())
            {
                return None;
            }
            singles.push(plain(words_call(f::glBindBuffer, &[target, general.map_or(0, |buffer| buffer.id.name)])));
        }
        Some(singles)
    }

    pub(super) fn bind_units(&mut self, span: Span, call: Call) {
        let target = if call.func.slots[0].name == "target" { call.u32(0) } else { gl::NONE };
        super::group::names(call, Class::Buffer).for_each(|name| self.contexts.shared.bound_buffer(target, name));
        let Some(singles) = self.singles(call) else {
            return self.barrier(span, |lifter| lifter.contexts.current.state.settings = Default::default());
        };
        self.change(span, self.has_stale_regions(), |lifter| {
            for (single, keys, texture_unit) in singles {
                lifter.learn(lifter.contexts.current.state.settings.knows(&keys));
                let context = &mut lifter.contexts.current;
                context.ever_set.extend(&keys);
                context.state.settings.assign(single.get(0), keys, Needs { texture_unit, ..Needs::default() });
            }
        });
    }
}
