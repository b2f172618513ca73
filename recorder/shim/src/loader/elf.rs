//! A loaded module's symbols and relocations, and writing to pages that the loader has sealed.

use crate::modules::Module;
use crate::sys::{self, ElfSymbol, PAGE};
use std::ffi::{CStr, c_int};
use std::ops::Range;

const PT_LOAD: u32 = 1;
const PT_DYNAMIC: u32 = 2;
const PT_GNU_RELRO: u32 = 0x6474_e552;
const DT_PLTRELSZ: u64 = 2;
const DT_HASH: u64 = 4;
const DT_STRTAB: u64 = 5;
const DT_SYMTAB: u64 = 6;
const DT_RELA: u64 = 7;
const DT_RELASZ: u64 = 8;
const DT_SONAME: u64 = 14;
const DT_JMPREL: u64 = 23;
const DT_GNU_HASH: u64 = 0x6fff_fef5;
const DT_RELACOUNT: u64 = 0x6fff_fff9;
pub const R_64: u32 = 1;
pub const R_COPY: u32 = 5;
pub const R_GLOB_DAT: u32 = 6;
pub const R_JUMP_SLOT: u32 = 7;
const PROT_READ: c_int = 1;
const PROT_WRITE: c_int = 2;
const PROT_EXEC: c_int = 4;

#[repr(C)]
pub struct Relocation {
    pub offset: u64,
    pub kind: u32,
    pub symbol: u32,
    pub addend: u64,
}

/// The tables of a module that is lent by the loader. They are as sound as the loader has found them.
pub struct Tables<'a> {
    pub module: &'a Module,
    dynamic: &'a [[u64; 2]],
    names: u64,
    symbols: *mut ElfSymbol,
}

fn segment(module: &Module, kind: u32) -> Option<Range<u64>> {
    module.segments().find(|(segment, _)| segment.kind == kind).map(|(_, addresses)| addresses)
}

impl<'a> Tables<'a> {
    pub fn of(module: &'a Module) -> Option<Tables<'a>> {
        let bytes = segment(module, PT_DYNAMIC)?;
        // SAFETY: the segment is mapped, and is a list of tags and values.
        let dynamic = unsafe { std::slice::from_raw_parts(bytes.start as _, (bytes.end - bytes.start) as usize / 16) };
        let tables = Tables { module, dynamic, names: 0, symbols: std::ptr::null_mut() };
        Some(Tables { names: tables.address(DT_STRTAB)?, symbols: tables.address(DT_SYMTAB)? as _, ..tables })
    }

    fn value(&self, wanted: u64) -> Option<u64> {
        self.dynamic.iter().take_while(|[tag, _]| *tag != 0).find(|[tag, _]| *tag == wanted).map(|entry| entry[1])
    }

    /// The loader adds the base to these in place, unless the section is read-only.
    fn address(&self, tag: u64) -> Option<u64> {
        self.value(tag).map(|at| if at < self.module.base { self.module.base + at } else { at })
    }

    pub fn soname(&self) -> Option<&'a CStr> {
        // SAFETY: it is an offset into the table of strings.
        Some(unsafe { sys::c_string(self.names + self.value(DT_SONAME)?) })
    }

    pub fn name(&self, symbol: &ElfSymbol) -> &'a CStr {
        // SAFETY: it is an offset into the table of strings.
        unsafe { sys::c_string(self.names + u64::from(symbol.name)) }
    }

    /// Only the hash table knows how many there are.
    fn symbol_count(&self) -> Option<usize> {
        // SAFETY: these are the words that the loader reads to look a name up.
        unsafe {
            let Some(table) = self.address(DT_GNU_HASH).map(|table| table as *const u32) else {
                return Some(*(self.address(DT_HASH)? as *const u32).add(1) as usize);
            };
            let [buckets, first, filter_words] = [0, 1, 2].map(|at| *table.add(at) as usize);
            let starts = table.add(4 + 2 * filter_words);
            let last_chain = (0..buckets).map(|at| *starts.add(at) as usize).max().filter(|&start| start >= first)?;
            (last_chain..).find(|index| *starts.add(buckets + index - first) & 1 == 1).map(|last| last + 1)
        }
    }

    pub fn symbols(&self) -> *mut [ElfSymbol] {
        std::ptr::slice_from_raw_parts_mut(self.symbols, self.symbol_count().unwrap_or(0))
    }

    fn relocation_table(&self, start: u64, bytes: u64) -> &'a [Relocation] {
        let Some((start, bytes)) = self.address(start).zip(self.value(bytes)) else { return &[] };
        // SAFETY: the loader has read as much.
        unsafe { std::slice::from_raw_parts(start as _, bytes as usize / size_of::<Relocation>()) }
    }

    /// Those that may have a symbol, each with it. The others come first, and are nearly all.
    pub fn relocations(&self) -> impl Iterator<Item = (&'a Relocation, &'a ElfSymbol)> {
        let data = self.relocation_table(DT_RELA, DT_RELASZ).iter().skip(self.value(DT_RELACOUNT).unwrap_or(0) as _);
        let all = data.chain(self.relocation_table(DT_JMPREL, DT_PLTRELSZ));
        // SAFETY: the index is one of the table of symbols.
        all.map(|relocation| (relocation, unsafe { &*self.symbols.add(relocation.symbol as usize) }))
    }

    /// The pages of these bytes, which lie in one segment.
    pub fn pages(&self, bytes: Range<u64>) -> Pages {
        let page = |address: u64| address / PAGE * PAGE;
        let is_sealed = segment(self.module, PT_GNU_RELRO)
            .is_some_and(|sealed| (page(sealed.start)..page(sealed.end)).contains(&bytes.start));
        let holder =
            self.module.segments().find(|(it, addresses)| it.kind == PT_LOAD && addresses.contains(&bytes.start));
        let flags = holder.filter(|_| !is_sealed).map_or(0, |(segment, _)| segment.flags);
        let granted = |flag: u32, protection: c_int| if flags & flag != 0 { protection } else { 0 };
        Pages {
            addresses: page(bytes.start)..bytes.end.next_multiple_of(PAGE),
            protection: PROT_READ | granted(2, PROT_WRITE) | granted(1, PROT_EXEC),
        }
    }
}

pub struct Pages {
    addresses: Range<u64>,
    /// As the loader has left them.
    protection: c_int,
}

unsafe extern "C" {
    fn mprotect(address: u64, length: u64, protection: c_int) -> c_int;
}

impl Pages {
    /// Runs `write` while they are writable. `None` if the kernel refuses.
    ///
    /// # Safety
    /// Their module is loaded, and the loader has finished relocating it.
    pub unsafe fn unsealed<T>(&self, write: impl FnOnce() -> T) -> Option<T> {
        let Range { start, end } = self.addresses;
        // SAFETY: the caller's. They never allow less than they did.
        let protect = |to: c_int| self.protection & PROT_WRITE != 0 || unsafe { mprotect(start, end - start, to) } == 0;
        let result = protect(self.protection | PROT_WRITE).then(write)?;
        protect(self.protection);
        Some(result)
    }
}
