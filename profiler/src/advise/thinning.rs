//! Frames with one kind of work taken out, to see what that kind costs.

use glapi::{Draw, DrawKind, Effect, Scalar, f};
use reel::{Call, Calls, Value};

/// Enough for one primitive of any common kind.
const FEWEST_VERTICES: u64 = 4;

/// A draw whose count is in a buffer becomes a plain one.
fn push_direct(thin: &mut Calls, call: Call, draw: Draw) {
    let (mode, count) = (Value::Word(call.words[0]), Value::Word(FEWEST_VERTICES));
    match draw.index_type.map(usize::from) {
        Some(slot) => thin.push(f::glDrawElements, [mode, count, Value::Word(call.words[slot]), Value::Word(0)]),
        None => thin.push(f::glDrawArrays, [mode, Value::Word(0), count]),
    }
}

/// The same calls, with each draw cut down to its first primitive.
pub fn without_geometry(calls: &Calls) -> Calls {
    let mut thin = Calls::default();
    for call in calls.iter() {
        let Effect::Draw(draw) = call.func.effect else {
            thin.extend([call]);
            continue;
        };
        let Some(count) =
            draw.count.map(usize::from).filter(|_| matches!(draw.kind, DrawKind::Single | DrawKind::Multi))
        else {
            push_direct(&mut thin, call, draw);
            continue;
        };
        let mut values = Vec::from_iter(call.values());
        if draw.kind == DrawKind::Single {
            values[count] = Value::Word(call.words[count].min(FEWEST_VERTICES));
        } else {
            let counts = Scalar::U32.elements(call.bytes(count)).map(|count| count.min(FEWEST_VERTICES) as u32);
            values[count] = Value::Data(Vec::from_iter(counts.flat_map(u32::to_le_bytes)).into());
        }
        if let Some(instances) = draw.instances.map(usize::from) {
            values[instances] = Value::Word(call.words[instances].min(1));
        }
        thin.push(call.func, values);
    }
    thin
}

pub fn dispatches(calls: &Calls) -> bool {
    calls.iter().any(|call| call.func.effect == Effect::Dispatch)
}

pub fn without_compute(calls: &Calls) -> Calls {
    calls.iter().filter(|call| call.func.effect != Effect::Dispatch).collect()
}
