//! The optimisations that a scene can make in its own source. They carry the names of the passes that predict them.

use anyhow::{Result, bail, ensure};

use crate::Scene;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Order {
    FrontToBack,
    BackToFront,
}

/// The default is the scene as it was written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Twin {
    pub async_upload: bool,
    pub atlas: bool,
    pub coalesce: bool,
    pub cull: bool,
    pub dead_work: bool,
    pub instance: bool,
    pub opaque: bool,
    pub prepass: bool,
    pub pretransform: bool,
    pub reuse: bool,
    pub sort_depth: Option<Order>,
    pub sort_state: bool,
    pub specialize: bool,
    pub split_uniforms: bool,
    pub tighten: bool,
    pub unstall: bool,
    pub vertex_cache: bool,
    /// Whether it times itself. It then works each frame out only once, so that later laps have only GL's side.
    pub is_timed: bool,
}

impl Twin {
    /// `list` is written as for `-t`, and may combine any of the names in the scene's twins.
    pub fn of(scene: &Scene, list: &str) -> Result<Self> {
        let mut offered: Vec<_> = scene.twins.iter().flat_map(|twin| twin.split(',')).collect();
        offered.sort_unstable();
        offered.dedup();

        let mut twin = Self::default();
        for item in list.split(',').map(|item| item.trim().to_lowercase()).filter(|item| !item.is_empty()) {
            let item = item.strip_suffix(":order=front").filter(|&name| name == "sort-depth").unwrap_or(&item);
            ensure!(!offered.is_empty(), "the scene {} has no twins", scene.name);
            match Some(item).filter(|item| offered.contains(item)) {
                Some("async-upload") => twin.async_upload = true,
                Some("atlas") => twin.atlas = true,
                Some("coalesce") => twin.coalesce = true,
                Some("cull") => twin.cull = true,
                Some("dead-work") => twin.dead_work = true,
                Some("instance") => twin.instance = true,
                Some("opaque") => twin.opaque = true,
                Some("prepass") => twin.prepass = true,
                Some("pretransform") => twin.pretransform = true,
                Some("reuse") => twin.reuse = true,
                Some("sort-depth") => twin.sort_by(Order::FrontToBack)?,
                Some("sort-depth:order=back") => twin.sort_by(Order::BackToFront)?,
                Some("sort-state") => twin.sort_state = true,
                Some("specialize") => twin.specialize = true,
                Some("split-uniforms") => twin.split_uniforms = true,
                Some("tighten") => twin.tighten = true,
                Some("unstall") => twin.unstall = true,
                Some("vertex-cache") => twin.vertex_cache = true,
                _ => bail!("the scene {} has no twin {item:?}; it has: {}", scene.name, offered.join(", ")),
            }
        }
        Ok(twin)
    }

    fn sort_by(&mut self, order: Order) -> Result<()> {
        ensure!(self.sort_depth.replace(order).is_none_or(|before| before == order), "sort-depth takes one order");
        Ok(())
    }
}
