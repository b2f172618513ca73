//! Keeps apitrace's own calls out of the advice on an imported trace.
//!
//! Its replayer leaves out the game's queries and makes some of its own. It also sets every client array's pointer again
//! before each draw, to a fresh copy of the array.

use glapi::{Area, Effect, Func, f};
use reel::{Call, Calls, Value};

pub const WARNING: &str = "this trace was imported from apitrace, which leaves out the game's queries and sets client \
    array pointers at every draw; those are left out here, and so are any that the game makes to point at another \
    array of the same layout; record the game itself for exact figures";

/// Whether the count of this function's calls says nothing about the game.
pub fn is_apitraces(func: Func) -> bool {
    matches!(func.effect, Effect::Array(_) | Effect::Query) || func.canonical == f::glClientActiveTexture
}

/// Those that only ask for state. The others wait for the GPU or read results, as the game did.
fn is_state_query(func: Func) -> bool {
    matches!(func.canonical, f::glGetError | f::glGetIntegerv | f::glGetFloatv | f::glGetBooleanv | f::glIsEnabled)
}

/// A client array. It is given one address for the whole frame, so that its pointer calls repeat and can be dropped.
struct Array {
    /// The function that sets it, its generic index, and its texture unit if the frame has chosen one.
    key: (Func, Option<u64>, Option<u64>),
    /// The last call that set it, with the new address. Empty if that is not known to hold.
    pointer: Vec<Value>,
    /// Where apitrace has put it for the next draw.
    copy: Option<u64>,
}

/// Far above any address of a program's, and further apart than the largest array.
fn new_address(array: usize) -> u64 {
    1 << 56 | (array as u64) << 32
}

#[derive(Default)]
struct Filter {
    arrays: Vec<Array>,
    client_unit: Option<u64>,
    /// Whether the arrays' copies have been drawn from, so that the next pointer call starts a new set.
    has_drawn: bool,
    kept: Calls,
}

impl Filter {
    fn pointer(&mut self, call: Call) {
        if std::mem::take(&mut self.has_drawn) {
            self.arrays.iter_mut().for_each(|array| array.copy = None);
        }
        let unit = self.client_unit.filter(|_| call.func.canonical == f::glTexCoordPointer);
        let key = (call.func, call.func.position("index").map(|slot| call.words[slot]), unit);
        let number = self.arrays.iter().position(|array| array.key == key).unwrap_or(self.arrays.len());
        if number == self.arrays.len() {
            self.arrays.push(Array { key, pointer: Vec::new(), copy: None });
        }
        let (mut pointer, mut copy) = (Vec::from_iter(call.values()), None);
        for value in &mut pointer {
            if let Value::Address(address) = value {
                copy = Some(std::mem::replace(address, new_address(number)));
            }
        }
        if copy.is_none() || pointer != self.arrays[number].pointer {
            // Another function may have set the same array.
            let is_rival = |array: &&mut Array| array.key.1.is_some() && array.key.1 == key.1;
            self.arrays.iter_mut().filter(is_rival).for_each(|array| array.pointer.clear());
            self.kept.push(call.func, pointer.clone());
        }
        self.arrays[number] = Array { key, pointer, copy };
    }

    /// Copies do not overlap, so each byte belongs to the nearest one that starts at or below it.
    fn memory(&mut self, call: Call) {
        let (start, Some(data)) = (call.words[0], call.data(1)) else { return };
        let copies =
            self.arrays.iter().enumerate().filter_map(|(number, array)| Some((array.copy?, new_address(number))));
        let mut copies = Vec::from_iter(copies.chain([(0, 0)]));
        copies.sort_unstable();
        let mut end = start.saturating_add(data.len() as u64);
        for (copy, address) in copies.into_iter().rev() {
            let from = copy.max(start);
            if from < end {
                let part = data.slice((from - start) as usize..(end - start) as usize);
                self.kept.push(call.func, [Value::Word(address.wrapping_add(from - copy)), Value::Data(part)]);
                end = from;
            }
        }
        self.has_drawn = true;
    }

    fn call(&mut self, call: Call) {
        match (call.func.effect, call.func.canonical) {
            _ if is_state_query(call.func) => return,
            (Effect::Array(_), _) => return self.pointer(call),
            (_, f::reelClientMemory) => return self.memory(call),
            (_, f::glClientActiveTexture) => self.client_unit = Some(call.words[0]),
            (Effect::ArrayFormat | Effect::Clobbers(Area::Arrays | Area::Everything), _)
            | (_, f::glPopClientAttrib | f::glBindVertexArray | f::glDeleteVertexArrays | f::reelMakeCurrent) => {
                (self.arrays, self.client_unit) = Default::default()
            }
            _ => {}
        }
        self.kept.extend([call]);
    }
}

/// A frame without the state queries, and without the pointer calls that change nothing but the address.
pub fn without_apitraces_calls(calls: &Calls) -> Calls {
    let mut filter = Filter::default();
    calls.iter().for_each(|call| filter.call(call));
    filter.kept
}
