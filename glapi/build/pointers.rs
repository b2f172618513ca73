//! The size rules: how far each pointer reaches, where the registry does not say or says it wrongly.

use crate::pattern::{groups, is};
use crate::registry::{Command, Param};

/// Patterns over `command:parameter`, and the length that the registry should have given.
const LENGTHS: &[(&str, &str)] = &[
    (r"gl(Get)?NamedBuffer\w*:data", "size"),
    (r"gl(ViewportArray|ScissorArray)\w*:v", "count*4"),
    (r"glDepthRangeArray\w*:v", "count*2"),
    (r"glDrawTex\w*:coords", "5"),
    (r"gl(Named)?FramebufferSampleLocations\w*:v", "count*2"),
    (r"glWindowRectanglesEXT:box", "count*4"),
    (r"glSpecializeShader\w*:pConstant\w*", "numSpecializationConstants"),
    (r"glGetUniformIndices:uniformIndices", "uniformCount"),
    (r"glGetActiveUniformsiv:params", "uniformCount"),
    (r"glMulti(Mode)?Draw\w*:(first|count|basevertex)", "drawcount|primcount"),
    (r"glPixelMapx:values", "size"),
    (r"glDebugMessageControl\w*:ids", "count"),
    (r"glVertexAttribs2\w*:v", "n|count*2"),
    (r"glVertexAttribs3\w*:v", "n|count*3"),
    (r"glVertexAttribs4\w*:v", "n|count*4"),
    (r"glClipPlane\w*:(eqn|equation)", "4"),
];

/// Pointers that are offsets while a buffer is bound to a target.
const BUFFERS: &[(&str, &str)] = &[
    (r"glPixelMap\w*:values", "PixelUnpack"),
    (r"glGetn?(PixelMap|PolygonStipple|(Compressed)?(Tex|Texture|MultiTex)(Sub)?Image)\w*:\w*", "PixelPack"),
    (
        r"glGetn?(ColorTable|(Convolution|Separable)Filter|Histogram|Minmax)\w*:(table|data|image|row|column|values)",
        "PixelPack",
    ),
    (r"glGetQueryObject\w*:params", "Query"),
];

/// Typed pointers for which null has a meaning. It has one for every `void *` too.
const OPTIONAL: &str = r"\w*:(length|label|bitmap|ids|path) | gl(Bind|VertexArrayVertexBuffers)\w*:\w*";

pub fn option(index: Option<usize>) -> String {
    format!("{index:?}")
}

fn counted(command: &Command, len: &str) -> Option<String> {
    if let Ok(count) = len.parse::<u32>() {
        return Some(format!("Extent::Fixed({count})"));
    }
    let (names, times) = len.split_once('*').unwrap_or((len, "1"));
    let arg = command.find(&names.split('|').collect::<Vec<_>>())?;
    Some(format!("Extent::Count {{ arg: {arg}, times: {times} }}"))
}

fn dimensions(command: &Command) -> String {
    format!("[{}]", ["width", "height", "depth"].map(|name| option(command.find(&[name]))).join(", "))
}

/// The extent of what a command reads or writes through `param`, and the buffer target that it implies.
fn extent(command: &Command, param: &Param) -> Option<(String, Option<&'static str>)> {
    let site = format!("{}:{}", command.name, param.name);
    let arg = |name: &str| command.find(&[name]);
    let plain = |extent: String| Some((extent, None));
    let pixels = Some(if param.constant { "PixelUnpack" } else { "PixelPack" });

    if let Some((_, len)) = LENGTHS.iter().find(|(pattern, _)| is(pattern, &site)) {
        return plain(counted(command, len)?);
    }
    if param.constant && is(r"GLchar(ARB)?", &param.base) {
        let own = format!("{}len", param.name);
        return if param.stars == 2 {
            let count = command.find(&["count", "uniformCount"])?;
            plain(format!("Extent::Texts {{ count: {count}, lengths: {} }}", option(arg("length"))))
        } else {
            let length = command.find(&[&own, "length", "len"]).filter(|&at| command.params[at].stars == 0);
            plain(format!("Extent::Text {{ length: {} }}", option(length)))
        };
    }
    if is(r"glDraw(Range)?Elements\w*:indices", &site) {
        let extent = format!("Extent::Typed {{ count: {}, ty: {} }}", arg("count")?, arg("type")?);
        return Some((extent, Some("ElementArray")));
    }
    if is(r"glMulti(Mode)?DrawElements\w*:indices", &site) {
        let count = command.find(&["drawcount", "primcount"])?;
        return Some((format!("Extent::IndexLists {{ count: {count} }}"), Some("ElementArray")));
    }
    if let Some(found) = groups(r"gl(?:Multi)?Draw(Arrays|Elements)Indirect(?:Count)?(?:ARB|AMD|EXT)?:indirect", &site)
    {
        let count = option(command.find(&["maxdrawcount", "drawcount", "primcount"]));
        let bytes = if found[0] == "Arrays" { 16 } else { 20 };
        let extent = format!("Extent::Strided {{ count: {count}, stride: {}, bytes: {bytes} }}", option(arg("stride")));
        return Some((extent, Some("DrawIndirect")));
    }
    if is(r"glMultiModeDraw\w*:mode", &site) {
        return plain(format!("Extent::Modes {{ count: {}, stride: {} }}", arg("primcount")?, arg("modestride")?));
    }
    if is(r"glCallLists:lists", &site) {
        return plain(format!("Extent::Typed {{ count: {}, ty: {} }}", arg("n")?, arg("type")?));
    }
    if is(r"glClear(Named)?(Buffer|Tex)\w*:data", &site) {
        return plain(format!("Extent::Texel {{ format: {}, ty: {} }}", arg("format")?, arg("type")?));
    }
    if is(r"glClear(Buffer|NamedFramebuffer)\w*:value", &site) {
        return plain(format!("Extent::ClearValue({})", arg("buffer")?));
    }
    if is(r"glMap[12][fd]:points", &site) {
        let order = command.find(&["order", "uorder"])?;
        return plain(format!("Extent::ControlPoints {{ u_order: {order}, v_order: {} }}", option(arg("vorder"))));
    }
    if is(r"glCompressed\w*:\w*", &site) {
        let extent = format!("Extent::Compressed {{ bytes: {}, size: {} }}", arg("imageSize")?, dimensions(command));
        return Some((extent, pixels));
    }
    if is(r"gl(Bitmap(xOES)?|PolygonStipple):\w*", &site) {
        return Some((format!("Extent::Bitmap {{ size: {} }}", dimensions(command)), pixels));
    }
    if let (Some(format), Some(ty), Some(_), "void") = (arg("format"), arg("type"), arg("width"), &*param.base)
        && !is(r"glGet\w* | glSeparableFilter2D\w*", &command.name)
    {
        return Some((
            format!("Extent::Image {{ format: {format}, ty: {ty}, size: {} }}", dimensions(command)),
            pixels,
        ));
    }
    if let (true, Some(pname)) = (param.constant && is(r"params?|values", &param.name), arg("pname"))
        && is(r"gl(Fog|Light|Material|Point|Patch|Sampler|Tex|MultiTex|ColorTable|Convolution)\w*", &command.name)
    {
        return plain(format!("Extent::Parameter({pname})"));
    }
    if let Some(found) = groups(r"gl(?:SeparableFilter2D|ColorSubTable)\w*:(row|column|data)", &site) {
        let length = option(command.find(if found[0] == "column" { &["height"] } else { &["width", "count"] }));
        let (format, ty) = (arg("format")?, arg("type")?);
        return Some((format!("Extent::Image {{ format: {format}, ty: {ty}, size: [{length}, None, None] }}"), pixels));
    }
    let answer = !param.constant && is(r"gl(Get|Are|Query)\w*", &command.name);
    let by_registry = counted(command, &param.len).filter(|_| param.stars == 1);
    plain(by_registry.or_else(|| answer.then(|| "Extent::Answer".to_owned()))?)
}

/// The `Pointer` expression for a parameter, or `None` if no rule covers it.
pub fn pointer(command: &Command, param: &Param, is_array: bool, creates: bool) -> Option<String> {
    let site = format!("{}:{}", command.name, param.name);
    let (access, (extent, buffer)) = if is(r"glDebugMessageCallback\w*:\w*", &site) {
        ("Withhold", ("Extent::Fixed(0)".to_owned(), None))
    } else if is_array {
        ("Keep", ("Extent::Fixed(0)".to_owned(), Some("Array")))
    } else if command.name.starts_with("reel") {
        ("Read", (if param.base == "void" { "Extent::Any" } else { "Extent::Text { length: None }" }.to_owned(), None))
    } else if param.constant && is(r"gl\w*Pointer\w*:\w* | gl\w*Range(NV|APPLE):pointer", &site) {
        return None;
    } else if param.constant {
        ("Read", extent(command, param)?)
    } else {
        (if creates { "Create" } else { "Write" }, extent(command, param)?)
    };
    let last = command.params.last().is_some_and(|last| last.name == param.name);
    let rule = BUFFERS.iter().find(|(pattern, _)| (last || param.base == "void") && is(pattern, &site));
    let buffer = buffer.or(rule.map(|rule| rule.1));
    let optional = is(OPTIONAL, &site) || param.base == "void" && !is(r"indices|indirect|lists|string", &param.name);
    let buffer = buffer.map_or("None".to_owned(), |target| format!("Some(Target::{target})"));
    Some(format!("Pointer {{ access: Access::{access}, extent: {extent}, buffer: {buffer}, optional: {optional} }}"))
}
