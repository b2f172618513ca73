//! Keeps apitrace's own calls out of the advice on an imported trace.
//!
//! Its replayer leaves out the game's queries and makes some of its own. It also sets every client array's pointer again
//! before each draw.

use glapi::{Effect, Func, f};
use reel::{Call, Calls, Value};

pub const WARNING: &str = "this trace was imported from apitrace, which leaves out the game's queries and sets client \
    array pointers at every draw; the queries and repeated pointers are left out here, but a gain from shared buffers may \
    still include pointer calls that the game does not make; record the game itself for exact figures";

/// Whether the count of this function's calls says nothing about the game.
pub fn is_apitraces(func: Func) -> bool {
    matches!(func.effect, Effect::Array(_) | Effect::Query) || func.canonical == f::glClientActiveTexture
}

/// Those that only ask for state. The others wait for the GPU or read results, as the game did.
fn is_state_query(func: Func) -> bool {
    matches!(func.canonical, f::glGetError | f::glGetIntegerv | f::glGetFloatv | f::glGetBooleanv | f::glIsEnabled)
}

fn points_into_memory(call: Call) -> bool {
    matches!(call.func.effect, Effect::Array(_)) && call.args().any(|arg| matches!(arg, Value::Address(_)))
}

/// A frame without the state queries, and without the pointer calls that repeat what is set.
pub fn without_apitraces_calls(calls: &Calls) -> Calls {
    let mut pointers: Vec<Call> = Vec::new();
    let is_kept = |call: &Call| !is_state_query(call.func);
    let mut kept = Calls::default();
    for call in calls.iter().filter(is_kept) {
        if points_into_memory(call) {
            if pointers.contains(&call) {
                continue;
            }
            let index = |call: &Call| call.func.position("index").map(|slot| call.words[slot]);
            pointers.retain(|other| index(other) != index(&call) || index(&call).is_none() && other.func != call.func);
            pointers.push(call);
        } else if replayer::may_change_arrays(call) {
            pointers.clear();
        }
        kept.extend([call]);
    }
    kept
}
