//! What each command reads, writes, draws and waits for. Rules match the canonical name without `gl`.

use crate::pattern::is;
use crate::registry::Command;

/// What the texture, buffer or renderbuffer functions act on, by name or through a binding.
fn object(command: &Command, stem: &str) -> Option<String> {
    let named = |class: &str, name: &str| Some(format!("Named(Class::{class}, {})", command.find(&[name])?));
    let bound = |class: &str| Some(format!("Bound(Class::{class}, {})", command.find(&["target"])?));
    if is(r"\w*Tex\w* | GenerateMipmap", stem) {
        let on_unit = command.find(&["texunit"]).map(|_| "OnUnit".to_owned());
        on_unit.or_else(|| named("Texture", "texture")).or_else(|| bound("Texture"))
    } else if is(r"\w*Renderbuffer\w*", stem) {
        named("Renderbuffer", "renderbuffer").or_else(|| bound("Renderbuffer"))
    } else {
        named("Buffer", "buffer").or_else(|| bound("Buffer"))
    }
}

/// The framebuffer that one of `names` gives, or else the target parameter, or else the `usual` binding.
fn framebuffer(command: &Command, names: &[&str], usual: &str) -> String {
    let named = command.find(names).map(|slot| format!("Named(Class::Framebuffer, {slot})"));
    named.unwrap_or_else(|| match command.find(&["target"]).filter(|_| is(r"gl\w*Framebuffer\w*", &command.name)) {
        Some(slot) => format!("Bound(Class::Framebuffer, {slot})"),
        None => format!("Binding(Class::Framebuffer, gl::{usual})"),
    })
}

fn buffer_at(target: &str) -> String {
    format!("Binding(Class::Buffer, gl::{target}_BUFFER)")
}

/// The source and the destination of a copy between two objects.
fn copy(command: &Command) -> Option<[String; 2]> {
    let side = |image: &str, buffer: &str, target: &str| {
        let image = command.find(&[image]).map(|slot| format!("Named(Class::Tagged({}), {slot})", slot + 1));
        let named = || Some(format!("Named(Class::Buffer, {})", command.find(&[buffer])?));
        image.or_else(named).or_else(|| Some(format!("Bound(Class::Buffer, {})", command.find(&[target])?)))
    };
    Some([side("srcName", "readBuffer", "readTarget")?, side("dstName", "writeBuffer", "writeTarget")?])
}

/// Whose contents it reads, and whose it writes.
fn contents(command: &Command, stem: &str, effect: &str) -> [Vec<String>; 2] {
    let drawn = framebuffer(command, &["framebuffer", "drawFramebuffer"], "DRAW_FRAMEBUFFER");
    let read = framebuffer(command, &["readFramebuffer"], "READ_FRAMEBUFFER");
    let (object, shaders) = (Vec::from_iter(object(command, stem)), || "ShaderResources".to_owned());
    let indirect = |target: &str| is(r"\w*Indirect\w*", stem).then(|| buffer_at(target));
    let has_pixels = command.find(&["pixels", "data", "bits", "bitmap"]).is_some() && !is(r"\w*Buffer\w*", stem);
    let unpacked = Vec::from_iter(has_pixels.then(|| buffer_at("PIXEL_UNPACK")));
    let counted = is(r"\w*IndirectCount\w*", stem).then(|| buffer_at("PARAMETER"));
    match effect {
        _ if stem == "Begin" || is(r"\w*DrawMeshTasks\w*", stem) => {
            [[shaders()].into_iter().chain(indirect("DRAW_INDIRECT")).chain(counted).collect(), vec![drawn, shaders()]]
        }
        "Draw" => {
            let inputs = [shaders(), "VertexArrays".to_owned()].into_iter().chain(indirect("DRAW_INDIRECT"));
            [inputs.chain(counted).collect(), vec![drawn, shaders()]]
        }
        "Rasterize" if stem == "CopyPixels" => [vec![shaders(), read], vec![drawn, shaders()]],
        "Rasterize" => [[vec![shaders()], unpacked].concat(), vec![drawn, shaders()]],
        "Dispatch" => [[shaders()].into_iter().chain(indirect("DISPATCH_INDIRECT")).collect(), vec![shaders()]],
        "Clear" | "Invalidate" if is(r"Clear(Buffer(u?iv|f[vi]))? | \w*Framebuffer\w*", stem) => [vec![], vec![drawn]],
        "Clear" | "Invalidate" => [vec![], object],
        "Upload" => [unpacked, object],
        "Copy" if is(r"Accum | Blit\w*", stem) => [vec![read], vec![drawn]],
        "Copy" if is(r"Generate\w*", stem) => [object.clone(), object],
        "Copy" => copy(command).map_or([vec![read], object], |sides| sides.map(|side| vec![side])),
        "ReadBack" if is(r"Readn?Pixels", stem) => [vec![read], vec![buffer_at("PIXEL_PACK")]],
        "ReadBack" if is(r"GetQueryBuffer\w*", stem) => [vec![], object],
        "ReadBack" if is(r"GetQueryObject\w*", stem) => [vec![], vec![buffer_at("QUERY")]],
        "ReadBack" if is(r"Get((Occlusion)?Query|Sync|Fence)\w*", stem) => [vec![], vec![]],
        "ReadBack" if is(r"Getn?(ColorTable|\w*Filter|Histogram|Minmax)\w*", stem) => {
            [vec![], vec![buffer_at("PIXEL_PACK")]]
        }
        "ReadBack" if is(r"\w*BufferSubData", stem) => [object, vec![]],
        "ReadBack" => [object, vec![buffer_at("PIXEL_PACK")]],
        "Event" if command.name == "reelBufferWrite" => [vec![], object],
        "Event" if command.name == "reelSwap" => [vec!["Window".to_owned()], vec![]],
        _ => [vec![], vec![]],
    }
}

/// The object whose state it changes, where that is not its contents.
fn configured(command: &Command, stem: &str, effect: &str) -> Option<String> {
    match effect {
        "Attach" if is(r"\w*ReadBuffer\w*", stem) => Some(framebuffer(command, &["framebuffer"], "READ_FRAMEBUFFER")),
        "Attach" if is(r"\w*Framebuffer\w* | DrawBuffers?", stem) => {
            Some(framebuffer(command, &["framebuffer"], "DRAW_FRAMEBUFFER"))
        }
        "Attach" | "Map" => object(command, stem),
        _ if is(r"(Tex|Texture|MultiTex)(Parameter|PageCommitment)\w*", stem) => object(command, stem),
        _ => None,
    }
}

/// `effect` is the command's, as the table spells it.
pub fn work(command: &Command, effect: &str) -> String {
    let stem = &command.canonical[2..];
    let effect = effect.split([':', '(', ' ']).nth(2).unwrap_or_default();
    let draws = match effect {
        "Rasterize" if is(r"Bitmap | \w*Pixels | DrawTex\w*", stem) => "Some(Drawn::Pixels)",
        // These stand for one vertex between `glBegin` and `glEnd`.
        "Rasterize" if is(r"Eval(Coord|Point)\w*", stem) => "None",
        "Draw" | "Rasterize" => "Some(Drawn::Geometry)",
        _ if stem == "Begin" => "Some(Drawn::Geometry)",
        _ if is(r"CallLists?", stem) => "Some(Drawn::Lists)",
        _ => "None",
    };
    let waits = match effect {
        "ReadBack" => !is(r"Get(Sync|Fence)\w* | GetQuery(Buffer\w*|(Indexed)?iv)", stem),
        _ => is(r"Finish(FenceNV)? | ClientWaitSync | Map(Named)?Buffer(Range)?", stem),
    };
    let [reads, writes] = contents(command, stem, effect)
        .map(|operands| Vec::from_iter(operands.iter().map(|operand| format!("Operand::{operand}"))).join(", "));
    let configures = configured(command, stem, effect).map_or("None".to_owned(), |it| format!("Some(Operand::{it})"));
    format!(
        "Work {{ reads: &[{reads}], writes: &[{writes}], configures: {configures}, draws: {draws}, waits: {waits} }}"
    )
}
