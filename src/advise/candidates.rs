//! The changes that `advise` tries, and how it puts each to a programmer.

/// What a change's findings are about.
#[derive(Clone, Copy, PartialEq)]
pub enum About {
    /// Draws, by their program and texture.
    Materials,
    Meshes,
    /// GL calls, by their function.
    Calls,
    Frame,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Section {
    /// It may be a part of `best`.
    Keeps,
    Lossy,
    Parallel,
    Ceiling,
}

pub struct Candidate {
    /// As `-t` takes it.
    pub name: &'static str,
    /// Earlier candidates that it brings, or without which it could do little.
    pub needs: &'static [&'static str],
    pub section: Section,
    pub about: About,
    pub title: &'static str,
    /// Follows a number of draws or calls.
    pub fault: &'static str,
    pub remedy: &'static str,
    /// Memory that the passes do not count.
    pub also_costs: &'static str,
}

const fn keeps(
    name: &'static str,
    needs: &'static [&'static str],
    about: About,
    words: [&'static str; 3],
) -> Candidate {
    Candidate {
        name,
        needs,
        section: Section::Keeps,
        about,
        title: words[0],
        fault: words[1],
        remedy: words[2],
        also_costs: "",
    }
}

const fn other(name: &'static str, section: Section, title: &'static str, remedy: &'static str) -> Candidate {
    Candidate { name, needs: &[], section, about: About::Frame, title, fault: "", remedy, also_costs: "" }
}

pub const COALESCE: &str = "coalesce";
const OPAQUE: &[&str] = &["opaque"];
const TARGET: &str = "; and a render target";

const fn parallel(name: &'static str, needs: &'static [&'static str], words: [&'static str; 2]) -> Candidate {
    Candidate {
        needs,
        also_costs: "; and a copy of every GL object for each renderer",
        ..other(name, Section::Parallel, words[0], words[1])
    }
}

/// In each section, a short budget drops the last ones.
pub const CANDIDATES: &[Candidate] = &[
    keeps(
        "dedup",
        &[],
        About::Calls,
        [
            "Drop calls that change nothing",
            "calls set state that is already set or that no draw sees, or ask the driver what the game could remember",
            "Keep a copy of the state, and call GL only where it differs.",
        ],
    ),
    keeps(
        COALESCE,
        &[],
        About::Materials,
        [
            "Draw from shared buffers",
            "draws take their vertices from calls, client memory, display lists or buffers of their own",
            "Keep the geometry in one vertex and one index buffer, and draw by offset.",
        ],
    ),
    keeps(
        "merge",
        &[COALESCE],
        About::Materials,
        [
            "Batch neighbouring draws",
            "draws follow each other with the same state",
            "Collect their triangles, and draw each batch in one call.",
        ],
    ),
    keeps(
        "opaque",
        &[],
        About::Materials,
        [
            "Turn needless blending off",
            "draws blend although their alpha was always 1",
            "Flag these materials as opaque, and draw them with blending off.",
        ],
    ),
    keeps(
        "instance",
        OPAQUE,
        About::Meshes,
        [
            "Instance repeated meshes",
            "draws repeat a mesh",
            "Draw the copies of each as one instanced call, with their matrices and colours as attributes.",
        ],
    ),
    keeps(
        "sort-depth",
        OPAQUE,
        About::Materials,
        [
            "Draw from front to back",
            "draws come after farther ones, whose pixels are shaded and may then be covered",
            "Sort the opaque draws by distance, the nearest first.",
        ],
    ),
    keeps(
        "sort-state",
        OPAQUE,
        About::Materials,
        [
            "Sort draws by material",
            "draws return to a program, texture or state that was left in between",
            "Order the opaque draws by program, and then by texture.",
        ],
    ),
    keeps(
        "cull:drop=off-screen",
        &[],
        About::Materials,
        [
            "Skip what is off screen",
            "draws lie wholly off screen",
            "Test each object's bounds against the view before drawing it.",
        ],
    ),
    keeps(
        "pretransform",
        OPAQUE,
        About::Materials,
        [
            "Bake still objects together",
            "draws are of objects that kept their places among each other",
            "If they always do, transform them into one space while loading, and draw those of one material at once.",
        ],
    ),
    keeps(
        "async-upload",
        &[],
        About::Calls,
        [
            "Upload textures in the background",
            "calls update a texture that is in use, and the frame waits for them",
            "Rotate through three textures, fill the next from a thread with a context of its own, and hand it over with a fence.",
        ],
    ),
    keeps(
        "vertex-cache",
        &[],
        About::Meshes,
        [
            "Reorder triangles for the vertex cache",
            "draws have their triangles in an order that shades vertices again and again",
            "Run these meshes through a vertex cache optimiser when they are built.",
        ],
    ),
    keeps(
        "split-uniforms",
        &[],
        About::Materials,
        [
            "Send uniforms only when they change",
            "draws mix uniforms that change at different rates",
            "Keep a uniform block for each rate: level, frame, material and draw.",
        ],
    ),
    Candidate {
        also_costs: TARGET,
        ..other(
            "scale:factor=0.7",
            Section::Lossy,
            "Draw the scene smaller",
            "Draw the 3D scene at 70% of the width and height, scale it up, and draw the HUD over it.",
        )
    },
    parallel(
        "sort-first",
        &[COALESCE],
        ["Share the screen by draws", "Give each renderer a part of the screen, and the draws whose bounds touch it."],
    ),
    Candidate {
        also_costs: TARGET,
        ..other(
            "foveate",
            Section::Lossy,
            "Keep only the centre sharp",
            "Draw the scene at 30% of the resolution, and again in full where the player looks.",
        )
    },
    other("lod", Section::Lossy, "Simplify small meshes", "Keep levels of detail, and choose by the size on screen."),
    parallel(
        "sort-middle",
        &[COALESCE],
        [
            "Share the screen by triangles",
            "Transform positions once, and give each renderer the triangles of its part of the screen.",
        ],
    ),
    parallel(
        "sort-last",
        &[COALESCE, "opaque"],
        ["Share the draws", "Deal the opaque draws out to the renderers, and merge their pictures by depth."],
    ),
    other(
        "cull",
        Section::Ceiling,
        "Skip all that does not show",
        "Cull by occlusion as well as by the view. This is the gain if that were perfect and free.",
    ),
];
