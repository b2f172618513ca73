//! Calls as the bytes of a chunk. Each chunk names its own functions, so it can be read by itself.

use crate::blobs::BlobPlace;
use crate::calls::{Arg, Calls, Value};
use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use glapi::{Func, Param, Scalar};

/// Data up to this size stands among the calls: a reference would be as long.
pub const INLINE_BYTES: usize = 64;

/// How a pointer is stored.
const WORD: u8 = 0;
const ADDRESS: u8 = 1;
const INLINE: u8 = 2;
const BLOB: u8 = 3;
const NEXT_BLOB: u8 = 4;

fn letter(param: &Param) -> u8 {
    match param.ty {
        _ if param.pointer.is_some() => b'p',
        Scalar::F32 => b'f',
        Scalar::F64 => b'd',
        ty if ty.is_signed() => b'i',
        _ => b'u',
    }
}

/// Where the blob after this one in its chunk would start.
fn after(place: BlobPlace) -> (u32, u32) {
    (place.chunk, place.offset.wrapping_add(place.length))
}

pub struct Encoder {
    pub bytes: Vec<u8>,
    /// Each function's number in this chunk; 0 until it has one.
    numbers: Vec<u16>,
    named: u16,
    /// The end of the furthest blob so far. New blobs follow it, and need no more than their length.
    frontier: (u32, u32),
}

impl Default for Encoder {
    fn default() -> Self {
        Encoder { bytes: Vec::new(), numbers: vec![0; Func::COUNT], named: 0, frontier: (0, 0) }
    }
}

impl Encoder {
    #[inline]
    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.bytes.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.bytes.push(value as u8);
    }

    fn counted(&mut self, bytes: &[u8]) {
        self.varint(bytes.len() as u64);
        self.bytes.extend_from_slice(bytes);
    }

    pub fn call(&mut self, func: Func, args: &[Arg], mut store: impl FnMut(&[u8]) -> Result<BlobPlace>) -> Result<()> {
        if self.numbers[func.index()] == 0 {
            self.named += 1;
            self.numbers[func.index()] = self.named;
            self.varint(0);
            self.counted(func.name.as_bytes());
            self.counted(&func.slots.iter().map(letter).collect::<Vec<_>>());
        }
        self.varint(self.numbers[func.index()].into());
        for (param, arg) in func.slots.iter().zip(args) {
            match (letter(param), *arg) {
                (b'f', Value::Word(word)) => self.bytes.extend((word as u32).to_le_bytes()),
                (b'd', Value::Word(word)) => self.bytes.extend(word.to_le_bytes()),
                (b'i', Value::Word(word)) => self.varint(word << 1 ^ (word as i64 >> 63) as u64),
                (b'u', Value::Word(word)) => self.varint(word),
                (b'p', Value::Word(word)) => [WORD.into(), word].into_iter().for_each(|part| self.varint(part)),
                (b'p', Value::Address(at)) => [ADDRESS.into(), at].into_iter().for_each(|part| self.varint(part)),
                (b'p', Value::Data(data)) if data.len() <= INLINE_BYTES => {
                    self.bytes.push(INLINE);
                    self.counted(data);
                }
                (b'p', Value::Data(data)) => self.blob(store(data)?),
                _ => bail!("{} of {func:?} is not a pointer", param.name),
            }
        }
        Ok(())
    }

    fn blob(&mut self, place: BlobPlace) {
        if (place.chunk, place.offset) == self.frontier {
            self.bytes.push(NEXT_BLOB);
        } else {
            self.bytes.push(BLOB);
            self.varint(place.chunk.into());
            self.varint(place.offset.into());
        }
        self.varint(place.length.into());
        self.frontier = self.frontier.max(after(place));
    }
}

#[derive(Default)]
pub struct Decoder {
    bytes: Bytes,
    at: usize,
    funcs: Vec<Func>,
    frontier: (u32, u32),
}

impl Decoder {
    pub fn new(bytes: Vec<u8>) -> Decoder {
        Decoder { bytes: bytes.into(), ..Decoder::default() }
    }

    pub fn is_finished(&self) -> bool {
        self.at == self.bytes.len()
    }

    #[inline]
    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let bytes = *self.bytes[self.at..].first_chunk().context("a chunk ends inside a call")?;
        self.at += N;
        Ok(bytes)
    }

    #[inline]
    fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..64).step_by(7) {
            let [byte] = self.take()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        bail!("a number is longer than 64 bits")
    }

    fn small(&mut self) -> Result<u32> {
        self.varint()?.try_into().context("a length or offset is longer than 32 bits")
    }

    fn counted(&mut self) -> Result<Bytes> {
        let length = self.small()? as usize;
        ensure!(length <= self.bytes.len() - self.at, "a chunk ends inside a call");
        self.at += length;
        Ok(self.bytes.slice(self.at - length..self.at))
    }

    fn definition(&mut self) -> Result<()> {
        let (name, letters) = (self.counted()?, self.counted()?);
        let name = String::from_utf8_lossy(&name);
        let func =
            Func::named(&name).with_context(|| format!("{name:?} is unknown here: a newer glreel may know it"))?;
        ensure!(func.slots.iter().map(letter).eq(letters), "{name} is stored with the wrong parameters");
        self.funcs.push(func);
        Ok(())
    }

    /// Appends the next call. After an error, `calls` must be thrown away.
    pub fn call(&mut self, calls: &mut Calls, mut load: impl FnMut(BlobPlace) -> Result<Bytes>) -> Result<Func> {
        let func = loop {
            match self.varint()? {
                0 => self.definition()?,
                number => {
                    break *self.funcs.get(number as usize - 1).context("a call is of a function with no name")?;
                }
            }
        };
        calls.start(func);
        for param in func.slots {
            calls.add(match letter(param) {
                b'f' => Value::Word(u32::from_le_bytes(self.take()?).into()),
                b'd' => Value::Word(u64::from_le_bytes(self.take()?)),
                b'i' => {
                    Value::Word(self.varint().map(|zigzag| param.ty.word(zigzag >> 1 ^ (zigzag & 1).wrapping_neg()))?)
                }
                b'u' => Value::Word(param.ty.word(self.varint()?)),
                _ => match self.take()? {
                    [WORD] => Value::Word(self.varint()?),
                    [ADDRESS] => Value::Address(self.varint()?),
                    [INLINE] => Value::Data(self.counted()?),
                    [form @ (BLOB | NEXT_BLOB)] => {
                        let (chunk, offset) = if form == BLOB { (self.small()?, self.small()?) } else { self.frontier };
                        let place = BlobPlace { chunk, offset, length: self.small()? };
                        self.frontier = self.frontier.max(after(place));
                        Value::Data(load(place)?)
                    }
                    [form] => bail!("{} of {func:?} has the unknown form {form}", param.name),
                },
            });
        }
        Ok(func)
    }
}
