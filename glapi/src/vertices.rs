//! Where the elements that a draw reads lie in the program's memory. The shim sends these to the launcher as words.

/// `count` elements of a client array, or those of them that a list of indices names.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Elements {
    /// The address of the first.
    pub start: u64,
    pub stride: u64,
    pub element_bytes: u64,
    pub count: u64,
    /// The place of its [`IndexList`] among those of the draw.
    pub list: Option<usize>,
}

/// How to read the indices of a draw, or of one part of a multi-draw.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct IndexList {
    /// 1, 2 or 4.
    pub index_bytes: u64,
    pub count: u64,
    /// The index that names the first of the [`Elements`], and the one that names the last.
    pub lowest: u32,
    pub highest: u32,
    /// The index that restarts primitives, and names no element.
    pub restart: Option<u32>,
}

const NONE: u64 = u64::MAX;

impl Elements {
    pub fn dense(start: u64, bytes: u64) -> Elements {
        Elements { start, stride: bytes, element_bytes: bytes, count: 1, list: None }
    }

    /// From the first byte of the first to the last byte of the last.
    pub fn bytes(&self) -> std::ops::Range<u64> {
        let last = self.start.saturating_add(self.count.saturating_sub(1).saturating_mul(self.stride));
        self.start..last.saturating_add(self.element_bytes)
    }

    /// Whether every one of [`Elements::bytes`] is certainly read.
    pub fn is_dense(&self) -> bool {
        self.count == 1 || self.list.is_none() && self.stride <= self.element_bytes
    }

    fn words(&self) -> [u64; 5] {
        [self.start, self.stride, self.element_bytes, self.count, self.list.map_or(NONE, |list| list as u64)]
    }

    fn of([start, stride, element_bytes, count, list]: [u64; 5]) -> Elements {
        Elements { start, stride, element_bytes, count, list: (list != NONE).then_some(list as usize) }
    }
}

impl IndexList {
    fn words(&self) -> [u64; 5] {
        [self.index_bytes, self.count, self.lowest.into(), self.highest.into(), self.restart.map_or(NONE, u64::from)]
    }

    fn of([index_bytes, count, lowest, highest, restart]: [u64; 5]) -> IndexList {
        IndexList {
            index_bytes,
            count,
            lowest: lowest as u32,
            highest: highest as u32,
            restart: restart.try_into().ok(),
        }
    }
}

/// The number of lists, the lists, and then the elements.
pub fn encode(lists: &[IndexList], elements: impl Iterator<Item = Elements>, out: &mut Vec<u8>) {
    out.extend((lists.len() as u64).to_le_bytes());
    for row in lists.iter().map(IndexList::words).chain(elements.map(|elements| elements.words())) {
        out.extend_from_slice(row.map(u64::to_le_bytes).as_flattened());
    }
}

/// The reverse of [`encode`].
pub fn decode(bytes: &[u8]) -> Option<(impl Iterator<Item = IndexList>, impl Iterator<Item = Elements>)> {
    let (count, rows) = bytes.split_first_chunk()?;
    let (lists, elements) =
        rows.as_chunks::<8>().0.as_chunks::<5>().0.split_at_checked(usize::from_le_bytes(*count))?;
    let words = |row: &[[u8; 8]; 5]| row.map(u64::from_le_bytes);
    Some((lists.iter().map(words).map(IndexList::of), elements.iter().map(words).map(Elements::of)))
}
