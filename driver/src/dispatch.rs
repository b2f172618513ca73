//! Entry points, and calls through them with arguments as words.

use glapi::{Effect, Func};
use std::sync::atomic::{AtomicUsize, Ordering};

/// Calls the function at an address. The words must be its arguments, and valid for it.
pub type Thunk = unsafe fn(usize, *const u64) -> u64;

include!(concat!(env!("OUT_DIR"), "/thunks.rs"));

pub fn thunk(func: Func) -> Thunk {
    THUNKS[func.index()]
}

/// The entry points of a driver, each looked up on first use.
pub struct Gl {
    addresses: [AtomicUsize; Func::COUNT],
    look_up: fn(Func) -> usize,
    around_queries: Option<Wrapper>,
}

/// Makes a call, and does something besides.
type Wrapper = fn(&mut dyn FnMut() -> u64) -> u64;

impl Gl {
    /// `look_up` gives 0 for a function that the driver lacks.
    pub const fn new(look_up: fn(Func) -> usize) -> Gl {
        Gl { addresses: [const { AtomicUsize::new(0) }; Func::COUNT], look_up, around_queries: None }
    }

    /// Has `wrapper` make each call that only asks the driver something.
    pub const fn around_queries(mut self, wrapper: Wrapper) -> Gl {
        self.around_queries = Some(wrapper);
        self
    }

    #[inline]
    pub fn address(&self, func: Func) -> usize {
        match self.addresses[func.index()].load(Ordering::Relaxed) {
            0 => self.provide(func, (self.look_up)(func)),
            address => address,
        }
    }

    /// Supplies an address that was found some other way.
    pub fn provide(&self, func: Func, address: usize) -> usize {
        self.addresses[func.index()].store(address, Ordering::Relaxed);
        address
    }

    /// Does nothing if the driver lacks the function.
    ///
    /// # Safety
    /// `words` are the function's arguments, and every pointer among them is valid for it.
    #[inline]
    pub unsafe fn call(&self, func: Func, words: &[u64]) -> u64 {
        debug_assert!(words.len() >= func.params().len(), "too few arguments for {func:?}");
        let mut call = || match self.address(func) {
            0 => 0,
            // SAFETY: the thunk is this function's, and the caller vouches for the words.
            address => unsafe { thunk(func)(address, words.as_ptr()) },
        };
        let raw = match self.around_queries {
            Some(wrapper) if func.effect == Effect::Query => wrapper(&mut call),
            _ => call(),
        };
        func.result().map_or(0, |result| result.ty.word(raw))
    }
}

/// A value that can be an argument.
pub trait Word {
    fn word(self) -> u64;
}

macro_rules! words {
    ($($ty:ty),*) => {$(
        impl Word for $ty {
            #[inline]
            fn word(self) -> u64 {
                self as u64
            }
        }
    )*};
}
words!(bool, i8, u8, i16, u16, i32, u32, i64, u64, usize);

impl Word for f32 {
    #[inline]
    fn word(self) -> u64 {
        self.to_bits().into()
    }
}

impl Word for f64 {
    #[inline]
    fn word(self) -> u64 {
        self.to_bits()
    }
}

impl<T> Word for *const T {
    fn word(self) -> u64 {
        self as u64
    }
}

impl<T> Word for *mut T {
    fn word(self) -> u64 {
        self as u64
    }
}

/// `gl!(live, glViewport(0, 0, width, height))` calls the driver of a [`Live`](crate::Live). It is unsafe.
#[macro_export]
macro_rules! gl {
    ($live:expr, $name:ident($($arg:expr),* $(,)?)) => {
        $live.gl.call($crate::glapi::f::$name, &[$($crate::Word::word($arg)),*])
    };
}
