//! Calls in memory: one vector of words, and the data that some of them stand for.

use crate::encoding::INLINE_BYTES;
use bytes::Bytes;
use glapi::{Func, MAX_SLOTS, f};
use std::ops::Range;

/// An argument or result. Only a pointer is ever anything but a word.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Value<Data = Bytes> {
    /// A number or, for a pointer, null or an offset into a bound buffer.
    Word(u64),
    /// Where a pointer pointed in the recorded program.
    Address(u64),
    /// What a pointer pointed to.
    Data(Data),
}

pub type Arg<'a> = Value<&'a [u8]>;

#[derive(Clone, Copy)]
struct Head {
    func: Func,
    first_word: u32,
    /// One bit for each word that is an index into the blobs, and for each that is an address.
    data: u32,
    addresses: u32,
}

#[derive(Clone, Default)]
pub struct Calls {
    heads: Vec<Head>,
    words: Vec<u64>,
    blobs: Vec<Bytes>,
}

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub func: Func,
    /// One for each of the function's slots. That of a pointer with data means nothing.
    pub words: &'a [u64],
    data: u32,
    addresses: u32,
    blobs: &'a [Bytes],
}

impl Calls {
    pub fn len(&self) -> usize {
        self.heads.len()
    }

    pub fn is_empty(&self) -> bool {
        self.heads.is_empty()
    }

    pub fn clear(&mut self) {
        self.heads.clear();
        self.words.clear();
        self.blobs.clear();
    }

    #[inline]
    pub fn get(&self, index: usize) -> Call<'_> {
        let Head { func, first_word, data, addresses } = self.heads[index];
        let words = &self.words[first_word as usize..][..func.slots.len()];
        Call { func, words, data, addresses, blobs: &self.blobs }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Call<'_>> + ExactSizeIterator {
        self.range(0..self.len())
    }

    pub fn range(&self, range: Range<usize>) -> impl DoubleEndedIterator<Item = Call<'_>> + ExactSizeIterator {
        range.map(|index| self.get(index))
    }

    /// Whether these calls end in a swap, as every frame does. What follows a trace's last frame does not.
    pub fn is_frame(&self) -> bool {
        self.heads.last().is_some_and(|head| head.func == f::reelSwap)
    }

    /// About how much memory the calls hold on to.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.heads)
            + size_of_val(&*self.words)
            + self.blobs.iter().map(|blob| blob.len() + 32).sum::<usize>()
    }

    /// Starts a call, whose values must follow through [`Calls::add`].
    #[inline]
    pub(crate) fn start(&mut self, func: Func) {
        self.heads.push(Head { func, first_word: self.words.len() as u32, data: 0, addresses: 0 });
    }

    #[inline]
    pub(crate) fn add(&mut self, value: Value) {
        let head = self.heads.last_mut().expect("a call was started");
        let bit = 1 << (self.words.len() as u32 - head.first_word);
        self.words.push(match value {
            Value::Word(word) => word,
            Value::Address(address) => {
                head.addresses |= bit;
                address
            }
            Value::Data(bytes) => {
                head.data |= bit;
                self.blobs.push(bytes);
                self.blobs.len() as u64 - 1
            }
        });
    }

    /// Appends a call with a value for each slot of `func`.
    pub fn push(&mut self, func: Func, values: impl IntoIterator<Item = Value>) {
        let before = self.words.len();
        self.start(func);
        values.into_iter().for_each(|value| self.add(value));
        assert_eq!(self.words.len() - before, func.slots.len(), "the values of {func:?}");
    }

    /// Appends a call that is to outlive its neighbours. A reader's small data would keep their whole chunk in memory.
    pub fn push_apart(&mut self, call: Call) {
        self.heads.reserve_exact(1);
        self.words.reserve_exact(call.words.len());
        self.blobs.reserve_exact(call.data.count_ones() as usize);
        let apart = |value| match value {
            Value::Data(data) if Bytes::len(&data) <= INLINE_BYTES => Value::Data(Bytes::copy_from_slice(&data)),
            value => value,
        };
        self.push(call.func, call.values().map(apart));
    }

    pub fn push_words<Word: Copy + Into<u64>>(&mut self, func: Func, words: &[Word]) {
        self.push(func, words.iter().map(|&word| Value::Word(word.into())));
    }
}

impl<'a> Extend<Call<'a>> for Calls {
    fn extend<I: IntoIterator<Item = Call<'a>>>(&mut self, calls: I) {
        calls.into_iter().for_each(|call| self.push(call.func, call.values()));
    }
}

impl<'a> FromIterator<Call<'a>> for Calls {
    fn from_iter<I: IntoIterator<Item = Call<'a>>>(calls: I) -> Calls {
        let mut all = Calls::default();
        all.extend(calls);
        all
    }
}

impl<'a> Call<'a> {
    /// An argument that is an enum, a name or a small count.
    #[inline]
    pub fn u32(&self, slot: usize) -> u32 {
        self.words[slot] as u32
    }

    /// The same by the parameter's name. `None` if the function has no such parameter.
    pub fn named_u32(&self, name: &str) -> Option<u32> {
        self.func.position(name).map(|slot| self.u32(slot))
    }

    #[inline]
    pub fn data(&self, slot: usize) -> Option<&'a Bytes> {
        (self.data >> slot & 1 == 1).then(|| &self.blobs[self.words[slot] as usize])
    }

    /// The data of a pointer; empty if it has none.
    pub fn bytes(&self, slot: usize) -> &'a [u8] {
        self.data(slot).map_or(&[], |data| data)
    }

    #[inline]
    pub fn arg(&self, slot: usize) -> Arg<'a> {
        match self.data(slot) {
            Some(data) => Value::Data(data),
            None if self.addresses >> slot & 1 == 1 => Value::Address(self.words[slot]),
            None => Value::Word(self.words[slot]),
        }
    }

    pub fn args(self) -> impl Iterator<Item = Arg<'a>> {
        (0..self.words.len()).map(move |slot| self.arg(slot))
    }

    pub fn values(self) -> impl Iterator<Item = Value> {
        (0..self.words.len()).map(move |slot| match (self.data(slot), self.arg(slot)) {
            (Some(data), _) => Value::Data(data.clone()),
            (_, Value::Address(address)) => Value::Address(address),
            _ => Value::Word(self.words[slot]),
        })
    }

    /// The words of a scalar argument, or of the elements of an array.
    pub fn elements(self, slot: usize) -> impl Iterator<Item = u64> {
        let param = &self.func.slots[slot];
        param.pointer.is_none().then_some(self.words[slot]).into_iter().chain(param.ty.elements(self.bytes(slot)))
    }

    pub(crate) fn with_args<T>(self, work: impl FnOnce(&[Arg<'a>]) -> T) -> T {
        let mut args = [Value::Word(0); MAX_SLOTS];
        args.iter_mut().zip(self.args()).for_each(|(slot, arg)| *slot = arg);
        work(&args[..self.words.len()])
    }
}

impl PartialEq for Call<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.func == other.func && self.args().eq(other.args())
    }
}

impl std::hash::Hash for Call<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.func.hash(state);
        self.args().for_each(|arg| arg.hash(state));
    }
}
