//! What each command does to GL's state. Rules match the canonical name without `gl`; the first one holds.

use crate::pattern::{groups, is};
use crate::pointers::option;
use crate::registry::Command;

/// Setters: the commands, the family whose members overwrite each other, and how many leading arguments
/// say which piece of state is meant.
const SETTERS: &[(&str, &str, u8)] = &[
    (r"Enable|Disable", "Enable", 1),
    (r"AlphaFuncx?", "AlphaFunc", 0),
    (r"BlendEquation(Separate)?", "BlendEquation", 0),
    (r"BlendFunc(Separate)?", "BlendFunc", 0),
    (r"ClearColorx?", "ClearColor", 0),
    (r"ClearDepth[fx]?", "ClearDepth", 0),
    (r"DepthRange[fx]?", "DepthRange", 0),
    (r"LineWidthx?", "LineWidth", 0),
    (r"PointSizex?", "PointSize", 0),
    (r"PolygonOffset(x|Clamp)?", "PolygonOffset", 0),
    (r"SampleCoveragex?", "SampleCoverage", 0),
    (r"StencilFunc(Separate)?", "StencilFunc", 0),
    (r"StencilMask(Separate)?", "StencilMask", 0),
    (r"StencilOp(Separate)?", "StencilOp", 0),
    (
        r"BlendColor|ClearAccum|ClearIndex|ClearStencil|ClipControl|ColorMask|ColorMaterial|CullFace|DepthFunc|DepthMask
        |FrontFace|IndexMask|LineStipple|LogicOp|MinSampleShading|PixelZoom|PolygonMode|PrimitiveRestartIndex
        |ProvokingVertex|Scissor|ShadeModel|Viewport",
        "",
        0,
    ),
    (r"Hint|SampleMaski|Bind(Buffer|Framebuffer|Renderbuffer|Sampler|Texture)", "", 1),
    (r"ClipPlane[fx]?", "ClipPlane", 1),
    (r"Fog[fix]v?", "Fogf", 1),
    (r"LightModel[fix]v?", "LightModelf", 1),
    (r"PatchParameter(i|fv)", "PatchParameteri", 1),
    (r"PixelStore[fi]", "PixelStorei", 1),
    (r"PixelTransfer[fi]", "PixelTransferf", 1),
    (r"PointParameter[fix]v?", "PointParameterf", 1),
    (r"BindBuffer(Base|Range)", "BindBufferBase", 2),
    (r"Light[fix]v?", "Lightf", 2),
    (r"Material[fix]v?", "Materialf", 2),
    (r"TexEnv[fix]v?", "TexEnvf", 2),
    (r"TexGen[dfi]v?", "TexGenf", 2),
    (r"TexParameter(I?[fix]|Iui)v?", "TexParameterf", 2),
];

/// Setters for single draw buffers or viewports, and the family whose state they change a part of.
const INDEXED_SETTERS: &[(&str, &str)] = &[
    (r"(Enable|Disable)i", "Enable"),
    (r"BlendFunc(Separate)?i", "BlendFunc"),
    (r"BlendEquation(Separate)?i", "BlendEquation"),
    (r"ColorMaski", "ColorMask"),
    (r"Viewport(Indexed|Array)\w*", "Viewport"),
    (r"Scissor(Indexed|Array)\w*", "Scissor"),
    (r"DepthRange(Indexed|Array)\w*", "DepthRange"),
];

const EFFECTS: &[(&str, &str)] = &[
    (
        r"Get(Query|Sync|(Named)?BufferSubData|Compressed|Tex(ture)?(Sub)?Image|MultiTexImage|n\w*Image)\w* | Readn?Pixels
        |Get(OcclusionQuery|Fence)\w* | Getn?(ColorTable|(Convolution|Separable)Filter|Histogram|Minmax)(ARB|EXT|SGI)?",
        "ReadBack",
    ),
    (r"(Get|Is|Are)[A-Zn]\w* | Check\w*FramebufferStatus\w*", "Query"),
    (r"LoadIdentity | Load(Transpose)?Matrix[fdx]", "Matrix(MatrixOp::Load)"),
    (r"Mult(Transpose)?Matrix[fdx] | (Translate|Rotate|Scale|Frustum|Ortho)[fdx]?", "Matrix(MatrixOp::Multiply)"),
    (r"PushMatrix", "Matrix(MatrixOp::Push)"),
    (r"PopMatrix", "Matrix(MatrixOp::Pop)"),
    (r"(Program)?Uniform(Matrix)?\d\w*", "Uniform"),
    (r"(Client)?ActiveTexture | MatrixMode | UseProgram | BindVertexArray", "Select"),
    (
        r"Begin | End | ArrayElement | (New|End|Call)List | CallLists | (Push|Pop)(Client)?Attrib | LinkProgram
        |(Enable|Disable)(ClientState|VertexAttribArray) | VertexAttribDivisor | (L|Unl)ockArraysEXT",
        "Special",
    ),
    (r"Delete\w*", "Delete"),
    (r"Matrix\w*EXT | (Load|Mult)(Transpose)?Matrix\w*", "Clobbers(Area::Matrices)"),
    (r"(Texture|MultiTex)Parameter\w* | TexParameter\w*", "Clobbers(Area::Textures)"),
    (r"ProgramBinary", "Clobbers(Area::Uniforms)"),
    (
        r"BindVertexBuffers? | Vertex(Array)?(Attrib([IL]?Format|Binding)|BindingDivisor) | (Enable|Disable)VertexArrayAttrib
        |VertexArray(VertexBuffers?|ElementBuffer)",
        "ArrayFormat",
    ),
    (r"InterleavedArrays | (Enable|Disable)?VertexArray\w* | (Enable|Disable)ClientState\w*", "Clobbers(Area::Arrays)"),
    (r"Bind(Textures|TextureUnit|Samplers|Buffers(Base|Range))", "BindUnits"),
    (r"(Viewport|Scissor|DepthRange)\w* | BindTransformFeedback | MultiTex(Env|Gen)\w*", "Clobbers(Area::Settings)"),
    (
        r"Rect\w* | Eval(Mesh|Coord|Point|Maps)\w* | Bitmap | (Draw|Copy)Pixels | DrawTex\w* | \w*DrawMeshTasks\w*",
        "Rasterize",
    ),
    (r"Dispatch\w*", "Dispatch"),
    (r"Clear((Buffer|Named|Tex)\w*)?", "Clear"),
    (r"(Invalidate|Discard)\w*", "Invalidate"),
    (r"Accum | Blit\w* | Generate\w* | (Named)?Copy((Named)?Buffer|((Multi)?Tex(ture)?(Sub)?)?Image)\w*", "Copy"),
    (
        r"(Compressed)?(Tex|Texture|MultiTex)(Sub)?(Image|Storage)\w* | (Named)?Buffer(Data|SubData|Storage)
        |(Named)?RenderbufferStorage\w*",
        "Upload",
    ),
    (r"(Map|Unmap|FlushMapped)(Named)?Buffer\w*", "Map"),
    (r"(Gen|Create)\w* | FenceSync", "Create"),
    (r"Flush\w* | Finish | (Client)?WaitSync | (Memory|Texture|Blend|FramebufferFetch)Barrier\w*", "Sync"),
    (r"(Set|Test|Finish)FenceNV", "Sync"),
    (
        r"(Named)?Framebuffer(Texture|Renderbuffer|ShadingRate)\w* | ((Named)?Framebuffer)?(Draw|Read)Buffers?(EXT)?
        |(Tex|Texture|MultiTex)(Buffer|View)\w*",
        "Attach",
    ),
    (r"(Begin|End|Pause|Resume)((Occlusion)?Query|ConditionalRender|TransformFeedback)\w* | QueryCounter", "Scope"),
    (r"\w*(Debug|Label|Marker)\w*", "Annotate"),
    (r"RasterPos\w*", "RasterPos { is_transformed: true }"),
    (r"WindowPos\w*", "RasterPos { is_transformed: false }"),
    (r"ProgramEnv\w*", "AssemblyParameter { is_local: false }"),
    (r"ProgramLocal\w*", "AssemblyParameter { is_local: true }"),
    (
        r"(Copy|Named|Framebuffer|Map|Eval|PixelMap|Buffer|SamplerParameter)\w*
        |(Shader|Compile|Attach|Detach|Validate|Specialize|Release)\w* | Bind(Attrib|FragData)Location\w*
        |Bind(Image|ProgramPipeline|ProgramARB)\w* | Program(Parameteri|String)\w* | UniformBlockBinding
        |UniformSubroutinesuiv | UseProgramStages | ActiveShaderProgram | TransformFeedback\w* | PolygonStipple
        |RenderMode | (Select|Feedback)Buffer | (Init|Load|Push|Pop)Names? | PassThrough | ListBase | PrioritizeTextures
        |ClampColor | MaxShaderCompiler\w* | PrimitiveBoundingBox",
        "Configure",
    ),
];

const ARRAYS: &str = r"(Vertex|Normal|Color|SecondaryColor|FogCoord|Index|EdgeFlag|PointSize|TexCoord|MultiTexCoord
    |VertexAttrib)([IL]?)Pointer(?:EXT|OES)?";
const ATTRIBUTES: &str = r"(Vertex|Normal|Color|SecondaryColor|FogCoord|Index|EdgeFlag|TexCoord|MultiTexCoord
    |VertexAttrib)([ILP]?)([1-4]?)(N?)(u?[bsi]|[fdhx]|)(v?)(?:NV|OES)?";

pub fn takes_array(command: &Command) -> bool {
    let stem = &command.canonical[2..];
    stem == "InterleavedArrays" || is(ARRAYS, stem)
}

fn draw(command: &Command, stem: &str) -> Option<String> {
    let found = groups(r"(Multi(?:Mode)?)?Draw(?:Range)?(Arrays|Elements|TransformFeedback)(Indirect)?\w*", stem)?;
    let multi = !found[0].is_empty();
    let kind = match (&*found[1], found[2].is_empty(), multi) {
        ("TransformFeedback", ..) => "Feedback",
        (_, false, _) => "Indirect",
        (_, _, true) => "Multi",
        _ => "Single",
    };
    let at = |names: &[&str]| option(command.find(names));
    Some(format!(
        "Draw(Draw {{ kind: DrawKind::{kind}, first: {}, count: {}, index_type: {}, indices: {}, base_vertex: {}, \
         instances: {}, base_instance: {} }})",
        at(&["first", if found[1] == "Arrays" { "start" } else { "first" }]),
        at(&["count"]),
        at(&["type"]),
        at(&["indices", "indirect"]),
        at(&["basevertex"]),
        if multi { option(None) } else { at(&["instancecount", "primcount"]) },
        at(&["baseinstance"]),
    ))
}

fn attribute(stem: &str) -> Option<String> {
    let [input, width, size, normalised, ty, _] = &groups(ATTRIBUTES, stem)?[..] else { return None };
    let normalised = !normalised.is_empty() || is(r"Normal|\w*Color", input);
    let conversion = match (&**width, &**ty, normalised) {
        _ if is(r"Index|EdgeFlag", input) => "Other",
        ("", "f" | "d", _) | ("", "b" | "s" | "i" | "ub" | "us" | "ui", false) => "Plain",
        ("", "ub", true) => "UnitByte",
        _ => "Other",
    };
    let size = if size.is_empty() { "1" } else { size };
    Some(format!("Attribute {{ input: Input::{input}, size: {size}, conversion: Conversion::{conversion} }}"))
}

pub fn effect(command: &Command) -> String {
    let stem = &command.canonical[2..];
    let setter = || {
        let (_, family, keys) = SETTERS.iter().find(|(pattern, ..)| is(pattern, stem))?;
        Some(format!("Set {{ family: f::gl{}, keys: {keys} }}", if family.is_empty() { stem } else { family }))
    };
    let indexed_setter = || {
        let (_, family) = INDEXED_SETTERS.iter().find(|(pattern, _)| is(pattern, stem))?;
        let whole = stem.strip_suffix('i').map_or("None".to_owned(), |whole| format!("Some(f::gl{whole})"));
        Some(format!("SetIndexed {{ family: f::gl{family}, whole: {whole} }}"))
    };
    let effect = (command.name.starts_with("reel").then(|| "Event".to_owned()))
        .or_else(|| draw(command, stem))
        .or_else(|| groups(ARRAYS, stem).map(|found| format!("Array(Input::{})", found[0])))
        .or_else(|| attribute(stem))
        .or_else(setter)
        .or_else(indexed_setter)
        .or_else(|| EFFECTS.iter().find(|(pattern, _)| is(pattern, stem)).map(|rule| rule.1.to_owned()));
    format!("Effect::{}", effect.as_deref().unwrap_or("Clobbers(Area::Everything)"))
}

/// Whether `glNewList` stores the command. The rest run at once (GL 4.6 compatibility, section 21.4.1).
pub fn is_listed(command: &Command) -> bool {
    let immediate = r"(Get|Is|Are|Check|Gen|Create|Delete|Map(Named)?Buffer|Unmap|Buffer|Named(Copy)?Buffer|Flush)\w*
        |Finish | TestFenceNV | Readn?Pixels | \w*Pointer\w* | (Enable|Disable)(ClientState|VertexAttribArray|VertexArray)\w*
        |(Push|Pop)ClientAttrib\w* | ClientA\w* | InterleavedArrays | PixelStore\w* | (New|End)List | RenderMode
        |(Select|Feedback)Buffer | Bind(Buffer|VertexArray|VertexBuffer|Framebuffer|Renderbuffer|Attrib|FragData)\w*
        |(Attach|Detach|Compile|Specialize)Shader | Shader(Source|Binary) | (Link|Validate)Program | ProgramBinary
        |(Named)?(Framebuffer|Renderbuffer)\w* | (Fence|ClientWait)Sync | (L|Unl)ockArraysEXT | PrimitiveRestartIndex
        |Vertex(Array|Binding|Attrib[IL]?(Format|Binding))\w* | Copy(Named)?BufferSubData | Tex(ture)?(Buffer|Storage)\w*";
    command.canonical.strip_prefix("gl").is_some_and(|stem| !is(immediate, stem))
}
