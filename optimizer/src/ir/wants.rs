//! What a pass needs to know about the draws. Each part costs time.

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Wants(u32);

impl Wants {
    pub const NOTHING: Wants = Wants(0);
    pub(crate) const MESHES: Wants = Wants(1);
    /// Display lists replaced by their contents.
    pub(crate) const OPEN_LISTS: Wants = Wants(2).and(Wants::MESHES);
    /// A probe replay, for each draw's state.
    pub const PROBE: Wants = Wants(4).and(Wants::OPEN_LISTS);
    /// Footprints and ties.
    pub(crate) const PLACE: Wants = Wants(8).and(Wants::PROBE);
    pub(crate) const ALPHA: Wants = Wants(16).and(Wants::PLACE);
    pub(crate) const HIDDEN: Wants = Wants(32).and(Wants::PLACE);
    pub(crate) const OWN_TIES: Wants = Wants(64).and(Wants::PLACE);
    /// The matrix that each shader's draw comes to.
    pub(crate) const PLACEMENT: Wants = Wants(128).and(Wants::PLACE);
    /// How each draw lies over the others.
    pub(crate) const COVER: Wants = Wants(1 << 13).and(Wants::HIDDEN);
    /// What each draw and barrier reads and writes.
    pub(crate) const GRAPH: Wants = Wants(256);
    /// A scan of the whole play, for a pass that counts on something to be always so.
    pub const PREMISES: Wants = Wants(512).and(Wants::PROBE);
    /// The textures that each draw samples.
    pub(crate) const TEXTURES: Wants = Wants(1 << 15).and(Wants::GRAPH);
    /// Just which texels and bytes each call uses.
    pub(crate) const EFFECTS: Wants = Wants(1 << 24).and(Wants::TEXTURES);
    /// What the rest of the recording sees, and which draws overwrite their target. The display lists that draw to a
    /// framebuffer object are opened.
    pub const LIVENESS: Wants = Wants(1 << 25).and(Wants::EFFECTS);
    /// A few frames before the range, lifted too.
    pub const LEAD_IN: Wants = Wants(1 << 26).and(Wants::EFFECTS);
    /// A digest of all that each call depends on.
    pub(crate) const INPUTS: Wants = Wants(1 << 27).and(Wants::LEAD_IN);
    pub(crate) const STALLS: Wants = Wants(1 << 28).and(Wants::LEAD_IN);

    pub const fn and(self, other: Wants) -> Wants {
        Wants(self.0 | other.0)
    }

    /// What has to be followed from the start of the trace.
    pub(crate) fn before_range(self) -> Wants {
        Wants(self.0 & Wants::EFFECTS.0)
    }

    pub fn has(self, other: Wants) -> bool {
        self.and(other) == self
    }
}
