//! Which integers name objects. The registry marks only some, so the rules go by name.

use crate::pattern::is;
use crate::registry::{Command, Param};

/// Patterns over `command:parameter`; a result is the parameter named like its command. The first match holds.
const CLASSES: &[(&str, &str)] = &[
    (r"gl(Bind|Gen|Delete|Is)Programs?(ARB|NV):\w* | gl(Get)?NamedProgram\w*:program", "AssemblyProgram"),
    (r"gl\w*FragmentShaders?ATI:(id|gl\w*)", "AssemblyProgram"),
    (r"gl(CallList|NewList|DeleteLists|IsList):list | glGenLists:glGenLists", "List"),
    (r"\w*:(textures?|origtexture) | gl(TexEstimateMotion|ExtrapolateTex)\w*:\w*", "Texture"),
    (r"\w*:(buffers?|readBuffer|writeBuffer)", "Buffer"),
    (r"\w*:renderbuffers?", "Renderbuffer"),
    (r"\w*:(framebuffers?|readFramebuffer|drawFramebuffer)", "Framebuffer"),
    (r"\w*:samplers?", "Sampler"),
    (r"\w*:pipelines?", "Pipeline"),
    (r"\w*:vaobj | gl\w*VertexArrays?\w*:arrays?", "VertexArray"),
    (r"\w*:(program|shaders?) | glCreate(Program|Shader)\w*:gl\w*", "Program"),
    (r"\w*:xfb | gl\w*TransformFeedback\w*:ids?", "TransformFeedback"),
    (r"gl(Begin|Gen|Create|Delete|Is|Get)?(Occlusion)?(Query|Queries|ConditionalRender)\w*:ids?", "Query"),
    (r"gl\w*Fence(s|iv)?NV:fences?", "Fence"),
    (r"\w*:uniformBlockIndex", "UniformBlock"),
    (r"\w*:storageBlockIndex", "StorageBlock"),
];

/// Names whose class another parameter gives.
const TAGGED: &[(&str, &[&str])] = &[
    (r"glCopyImageSubData\w*:srcName", &["srcTarget"]),
    (r"glCopyImageSubData\w*:dstName", &["dstTarget"]),
    (r"gl(Get)?(ObjectLabel|LabelObject)\w*:(name|object)", &["identifier", "type"]),
];

pub fn is_sync(command: &Command, param: &Param) -> bool {
    param.base == "GLsync" || param.name == "ptr" && command.name.contains("ObjectPtrLabel")
}

pub fn class(command: &Command, param: &Param) -> Option<String> {
    let site = format!("{}:{}", command.name, param.name);
    let class = if is_sync(command, param) {
        "Sync".to_owned()
    } else if param.base == "GLhandleARB" {
        "Program".to_owned()
    } else if param.name == "location" && is(r"gl(Program|Getn?)?Uniform(Matrix)?(\d|[fdiu])\w*", &command.name) {
        "Uniform".to_owned()
    } else if param.base != "GLuint" || command.name == "glSelectBuffer" {
        return None;
    } else if let Some((_, tags)) = TAGGED.iter().find(|(pattern, _)| is(pattern, &site)) {
        format!("Tagged({})", command.find(tags)?)
    } else {
        CLASSES.iter().find(|(pattern, _)| is(pattern, &site))?.1.to_owned()
    };
    Some(format!("Class::{class}"))
}
