//! Display lists, as far as they bind, draw or write anything, or limit what is written.

use glapi::{Effect, f, gl};
use reel::event::list_offsets;
use reel::{Call, Calls};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The lists of a share group, by name.
pub type Lists = FxHashMap<u32, Rc<Calls>>;

/// One context's side of them.
#[derive(Default)]
pub struct ListState {
    /// The name of the list that is being compiled, whether its calls also run now, and those that are kept.
    compiling: Option<(u32, bool, Calls)>,
    base: u32,
}

fn matters(call: Call) -> bool {
    match call.func.effect {
        Effect::Set { family: f::glEnable, .. } => {
            matches!(call.u32(0), gl::SCISSOR_TEST | gl::DEPTH_TEST | gl::STENCIL_TEST)
        }
        Effect::Set { family, .. } => matches!(
            family,
            f::glBindTexture | f::glBindSampler | f::glScissor | f::glColorMask | f::glDepthMask | f::glStencilMask
        ),
        Effect::Attribute { .. } | Effect::Matrix(_) | Effect::Uniform | Effect::SetIndexed { .. } => false,
        _ => !matches!(call.func.canonical, f::glEnd | f::glArrayElement),
    }
}

impl ListState {
    pub fn is_compiling(&self) -> bool {
        self.compiling.is_some()
    }

    /// Takes any call that the program makes, and says whether it runs now.
    pub fn compile(&mut self, call: Call, lists: &mut Lists) -> bool {
        match (call.func, &mut self.compiling) {
            (f::glNewList, None) if call.u32(0) != 0 => {
                self.compiling = Some((call.u32(0), call.u32(1) == gl::COMPILE_AND_EXECUTE, Calls::default()))
            }
            (f::glEndList, _) => lists.extend(self.compiling.take().map(|(name, _, calls)| (name, Rc::new(calls)))),
            (f::glDeleteLists, _) => {
                lists.retain(|name, _| name.wrapping_sub(call.u32(0)) >= (call.words[1] as i32).max(0) as u32)
            }
            (func, Some((_, runs_now, calls))) if func.listed => {
                // Draws in a row write the same.
                let last = calls.len().checked_sub(1).map(|last| calls.get(last).func);
                if matters(call) && !(func == f::glBegin && last == Some(func)) {
                    calls.extend([call]);
                }
                return *runs_now;
            }
            _ => {}
        }
        true
    }

    /// Takes a call that runs, and returns the lists that it calls.
    pub fn called(&mut self, call: Call, lists: &Lists) -> Vec<Rc<Calls>> {
        let list = |name: u32| lists.get(&name).cloned();
        match call.func {
            f::glCallList => Vec::from_iter(list(call.u32(0))),
            f::glCallLists => {
                list_offsets(call).into_iter().filter_map(|at| list(at.wrapping_add(self.base))).collect()
            }
            f::glListBase => {
                self.base = call.u32(0);
                Vec::new()
            }
            _ => Vec::new(),
        }
    }
}
