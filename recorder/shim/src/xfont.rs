//! `glXUseXFont`, done here with GL calls that the trace can hold. The driver's own would make them out of our sight.

use crate::capture;
use crate::context::{self, Current};
use crate::hooks::{Hooked, Lazy};
use crate::{stream, sys};
use driver::Word;
use glapi::{Func, Target, f, gl};
use std::ffi::{CStr, c_char};

const XY_PIXMAP: u64 = 1;

/// Xlib's `XCharStruct`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
struct Metrics {
    left: i16,
    right: i16,
    advance: i16,
    ascent: i16,
    descent: i16,
    attributes: u16,
}

/// The start of Xlib's `XFontStruct`.
#[repr(C)]
struct Font {
    extension: u64,
    id: u64,
    direction: u32,
    /// The first and last value of a character's low byte, and of its high byte.
    columns: [u32; 2],
    rows: [u32; 2],
    has_all: i32,
    default_character: u32,
    property_count: i32,
    properties: u64,
    smallest: Metrics,
    largest: Metrics,
    each: *const Metrics,
}

impl Font {
    fn metrics(&self, character: u32) -> Option<Metrics> {
        let (row, column) = if self.rows == [0; 2] { (0, character) } else { (character >> 8, character & 0xff) };
        let place = |value: u32, [first, last]: [u32; 2]| value.checked_sub(first).filter(|_| value <= last);
        let index = place(row, self.rows)? * (self.columns[1] - self.columns[0] + 1) + place(column, self.columns)?;
        // SAFETY: a font that has the table has an entry for each row and column.
        Some(if self.each.is_null() { self.smallest } else { unsafe { *self.each.add(index as usize) } })
    }
}

/// Calls a function of Xlib, which is loaded wherever GLX is.
fn xlib(name: &CStr, args: &[u64]) -> u64 {
    type Entry = unsafe extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64) -> u64;
    // SAFETY: the name is a C string. Each function that we call takes at most eight integers, and ignores the rest.
    unsafe {
        let library = sys::dlopen(c"libX11.so.6".as_ptr().cast::<c_char>(), sys::RTLD_LAZY | sys::RTLD_NOLOAD);
        let Some(address) = crate::loader::look_in(library, name) else { return 0 };
        let [a, b, c, d, e, f, g, h] = std::array::from_fn(|at| args.get(at).copied().unwrap_or(0));
        std::mem::transmute::<usize, Entry>(address)(a, b, c, d, e, f, g, h)
    }
}

/// The glyph as `glBitmap` takes it with an alignment of 1: bottom row first, and the leftmost pixel in the top bit.
fn bitmap(display: u64, font: &Font, character: u32, metrics: Metrics, [width, height]: [u64; 2]) -> Vec<u8> {
    let pixmap = xlib(c"XCreatePixmap", &[display, xlib(c"XDefaultRootWindow", &[display]), width, height, 1]);
    // A new graphics context draws zeros.
    let pen = xlib(c"XCreateGC", &[display, pixmap, 0, 0]);
    xlib(c"XFillRectangle", &[display, pixmap, pen, 0, 0, width, height]);
    xlib(c"XSetForeground", &[display, pen, 1]);
    xlib(c"XSetFont", &[display, pen, font.id]);
    let (text, origin) = ((character as u16).to_be_bytes(), [-i32::from(metrics.left), metrics.ascent.into()]);
    xlib(c"XDrawString16", &[display, pixmap, pen, origin[0].word(), origin[1].word(), text.as_ptr().word(), 1]);
    let image = xlib(c"XGetImage", &[display, pixmap, 0, 0, width, height, 1, XY_PIXMAP]);
    let row_bytes = width.div_ceil(8);
    let mut bits = vec![0u8; (row_bytes * height) as usize];
    if image != 0 {
        for (x, y) in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
            let is_set = xlib(c"XGetPixel", &[image, x, y]) != 0;
            bits[((height - 1 - y) * row_bytes + x / 8) as usize] |= u8::from(is_set) << (7 - x % 8);
        }
        xlib(c"XDestroyImage", &[image]);
    }
    xlib(c"XFreeGC", &[display, pen]);
    xlib(c"XFreePixmap", &[display, pixmap]);
    bits
}

fn compile_lists(current: &mut Current, display: u64, font: &Font, [first, count, base]: [u32; 3]) {
    const STORE: [(u32, u32); 5] = [
        (gl::UNPACK_ALIGNMENT, 1),
        (gl::UNPACK_LSB_FIRST, 0),
        (gl::UNPACK_ROW_LENGTH, 0),
        (gl::UNPACK_SKIP_PIXELS, 0),
        (gl::UNPACK_SKIP_ROWS, 0),
    ];
    let before = STORE.map(|(pname, _)| (pname, current.live.integer(pname)));
    let unpack_buffer = current.live.bound(Target::PixelUnpack);
    // SAFETY: the only pointer is to a bitmap of the size that its call gives.
    let mut call = |func: Func, words: &mut [u64]| unsafe { capture::on_behalf(current, func, words) };
    let unpack_from = |call: &mut dyn FnMut(Func, &mut [u64]), store: [(u32, u32); 5], buffer: u32| {
        store.iter().for_each(|&(pname, value)| call(f::glPixelStorei, &mut [pname.into(), value.into()]));
        if unpack_buffer != 0 {
            call(f::glBindBuffer, &mut [gl::PIXEL_UNPACK_BUFFER.into(), buffer.into()]);
        }
    };
    unpack_from(&mut call, STORE, 0);
    for offset in 0..count {
        let character = first.wrapping_add(offset);
        let metrics =
            font.metrics(character).unwrap_or(Metrics { advance: font.largest.advance, ..Metrics::default() });
        let Metrics { left, right, advance, ascent, descent, .. } = metrics;
        let size = [i64::from(right) - i64::from(left), i64::from(ascent) + i64::from(descent)];
        let size = if size.iter().all(|&side| side > 0) { size.map(|side| side as u64) } else { [0; 2] };
        let bits = if size == [0; 2] { vec![0] } else { bitmap(display, font, character, metrics, size) };
        // The specification of glXUseXFont takes one row off the descent.
        let [x, y, advance] = [-f32::from(left), f32::from(descent) - 1.0, advance.into()].map(Word::word);
        call(f::glNewList, &mut [base.wrapping_add(offset).into(), gl::COMPILE.into()]);
        call(f::glBitmap, &mut [size[0], size[1], x, y, advance, 0, bits.as_ptr().word()]);
        call(f::glEndList, &mut []);
    }
    unpack_from(&mut call, before, unpack_buffer);
}

pub fn use_x_font(call: &Hooked) -> u64 {
    static CURRENT_DISPLAY: Lazy = Lazy::new(c"glXGetCurrentDisplay");
    let [id, first, count, base, ..] = call.args;
    let display = CURRENT_DISPLAY.call(&[]);
    let font = if display != 0 && stream::is_recording() { xlib(c"XQueryFont", &[display, id]) } else { 0 };
    // SAFETY: Xlib gives null or a font, which lasts until it is freed below.
    let Some(info) = (unsafe { (font as *const Font).as_ref() }) else { return call.forward() };
    let numbers = [first as u32, (count as i32).max(0) as u32, base as u32];
    context::with_current(|current| compile_lists(current, display, info, numbers));
    xlib(c"XFreeFontInfo", &[0, font, 1]);
    0
}
