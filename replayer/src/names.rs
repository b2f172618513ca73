//! Recorded names and live ones. Compiling gives each recorded name a slot; executing only indexes.

use glapi::Class;
use rustc_hash::FxHashMap;

/// The names among which a recorded one is unique.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Space {
    pub class: Class,
    /// The share group or, for a class that is not shared, the context.
    pub owner: u32,
    /// For what is numbered within a program, that program's recorded name.
    pub program: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct NameSlot(u32);

const UNASSIGNED: u64 = u64::MAX;

#[derive(Default)]
pub struct Names {
    slots: FxHashMap<(Space, u64), NameSlot>,
    recorded: Vec<(Space, u64)>,
    live: Vec<u64>,
}

impl NameSlot {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Names {
    pub fn slot(&mut self, space: Space, name: u64) -> NameSlot {
        *self.slots.entry((space, name)).or_insert_with(|| {
            self.recorded.push((space, name));
            self.live.push(UNASSIGNED);
            NameSlot(self.live.len() as u32 - 1)
        })
    }

    /// What the trace calls an object of the driver's. It searches all names.
    pub fn recorded(&self, class: Class, owner: u32, live: u32) -> Option<u32> {
        let space = Space { class, owner, program: 0 };
        let mut all = self.live.iter().zip(&self.recorded);
        all.rfind(|(name, recorded)| **name == u64::from(live) && recorded.0 == space)
            .map(|(_, recorded)| recorded.1 as u32)
    }

    pub fn len(&self) -> usize {
        self.live.len()
    }

    #[inline]
    pub fn get(&mut self, slot: NameSlot) -> u64 {
        match self.live[slot.index()] {
            UNASSIGNED => self.adopt(slot),
            name => name,
        }
    }

    #[inline]
    pub fn set(&mut self, slot: NameSlot, name: u64) {
        self.live[slot.index()] = name;
    }

    #[inline]
    pub fn forget(&mut self, slot: NameSlot) {
        self.set(slot, UNASSIGNED);
    }

    /// A name that the driver did not hand out. The program may have made it up, so it stays as it is unless
    /// another recorded name has become it.
    #[cold]
    fn adopt(&mut self, slot: NameSlot) -> u64 {
        let (space, recorded) = self.recorded[slot.index()];
        let name = match space.class {
            // The driver's name for a sync object is a pointer.
            Class::Sync => return 0,
            Class::Uniform | Class::UniformBlock | Class::StorageBlock => recorded,
            _ => {
                let taken = |name: u64| {
                    self.live.iter().zip(&self.recorded).any(|(&live, other)| live == name && other.0 == space)
                };
                let spare =
                    || (1..).map(|step| self.live.len() as u64 + step).find(|&name| !taken(name)).unwrap_or(recorded);
                if taken(recorded) { spare() } else { recorded }
            }
        };
        self.set(slot, name);
        name
    }
}
