//! What a driver's compiler reports of each shader. Mesa's hardware drivers send it as debug messages.

use crate::execute::Session;
use crate::platform::Platform;
use crate::player::Progress;
use anyhow::Result;
use driver::gl;
use glapi::{Class, f, gl};
use reel::event::ContextSpec;
use reel::{Call, Calls, FrameRange, Reel};
use std::collections::BTreeSet;
use std::ffi::{CStr, c_char, c_void};
use std::rc::Rc;
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// For one program to be compiled.
const PATIENCE: Duration = Duration::from_secs(30);

/// They may come from a thread of the driver's.
static MESSAGES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// One shader, or one of the variants that the driver made of it for some state.
#[derive(PartialEq, Debug)]
pub struct Compiled {
    /// Its recorded name; 0 for fixed function.
    pub program: u32,
    pub stage: &'static str,
    /// As the compiler names them.
    pub figures: Vec<(String, u64)>,
}

extern "system" fn on_message(source: u32, _: u32, _: u32, _: u32, _: i32, text: *const c_char, _: *const c_void) {
    if let (gl::DEBUG_SOURCE_SHADER_COMPILER, Ok(mut messages)) = (source, MESSAGES.lock()) {
        // SAFETY: GL ends a message with a NUL.
        messages.push(unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned());
    }
}

/// radeonsi writes `Shader Stats: SGPRS: 8 Code Size: 104 (PS, W32)`, and nouveau `type: 4, gpr: 5, inst: 17`.
fn parse(program: u32, message: &str) -> Option<Compiled> {
    const STAGES: [(&str, &str); 6] = [
        ("(VS,", "vertex"),
        ("(TCS,", "tessellation control"),
        ("(TES,", "tessellation evaluation"),
        ("(GS,", "geometry"),
        ("(PS,", "fragment"),
        ("(CS,", "compute"),
    ];
    let list = message.strip_prefix("Shader Stats: ").or(Some(message).filter(|_| message.starts_with("type: ")))?;
    let mut parts = list.split(": ");
    let (mut name, mut figures) = (parts.next()?, Vec::new());
    for part in parts {
        let (value, next) = part.split_once(' ').unwrap_or((part, ""));
        figures.push((name.to_owned(), value.trim_end_matches(',').parse().ok()?));
        name = next;
    }
    let numbered = figures.extract_if(.., |(name, _)| name == "type").find_map(|(_, stage)| STAGES.get(stage as usize));
    let stage = numbered.or(STAGES.iter().find(|(mark, _)| list.contains(mark))).map_or("", |(_, stage)| stage);
    Some(Compiled { program, stage, figures })
}

/// The driver compiles a program on other threads after its link. Messages would otherwise count for a later program.
fn await_compiler(session: &mut Session, program: u32) -> Result<()> {
    let (program, start) = (session.live_name(Class::Program, program), Instant::now());
    let live = session.contexts.live()?;
    while live.has("GL_KHR_parallel_shader_compile") && start.elapsed() < PATIENCE {
        let mut is_complete = 1u32;
        // SAFETY: there is room for the answer.
        unsafe { gl!(live, glGetProgramiv(program, gl::COMPLETION_STATUS_KHR, &raw mut is_complete)) };
        if is_complete != 0 {
            break;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    Ok(())
}

/// Whether the program's call would take the messages away from us.
fn redirects_messages(call: &Call) -> bool {
    match call.func.canonical {
        f::glEnable | f::glDisable => matches!(call.u32(0), gl::DEBUG_OUTPUT | gl::DEBUG_OUTPUT_SYNCHRONOUS),
        func => matches!(func, f::glDebugMessageCallback | f::glDebugMessageControl),
    }
}

/// Plays some calls, of which the last may have `linked` a program. Returns what the compiler said meanwhile.
fn messages_of(session: &mut Session, calls: &Calls, linked: Option<u32>) -> Result<Vec<String>> {
    if let Some(live) = session.contexts.live().ok().filter(|live| live.offers(43, 32, "GL_KHR_debug")) {
        // SAFETY: the callback has the signature that GL calls, and the list of messages is empty.
        unsafe {
            gl!(live, glDebugMessageCallback(on_message as *const c_void, 0));
            gl!(live, glDebugMessageControl(gl::DONT_CARE, gl::DONT_CARE, gl::DONT_CARE, 0, 0, 1));
            gl!(live, glEnable(gl::DEBUG_OUTPUT));
            // Mesa's threaded drivers drop a synchronous callback.
            gl!(live, glDisable(gl::DEBUG_OUTPUT_SYNCHRONOUS));
        }
    }
    session.play_part(calls)?;
    linked.into_iter().try_for_each(|program| await_compiler(session, program))?;
    Ok(MESSAGES.lock().map(|mut messages| std::mem::take(&mut *messages)).unwrap_or_default())
}

/// Of the programs that the range uses. The driver compiles equal shaders once, for the first program that has them, and
/// so no other session on this device may hold them.
pub fn shader_statistics(
    reel: &Reel,
    range: FrameRange,
    platform: &Rc<Platform>,
    progress: &Progress,
) -> Result<Vec<Compiled>> {
    let (mut session, mut all) = (Session::new(platform.clone())?, Vec::new());
    let (mut in_use, mut used, mut piece) = (0, BTreeSet::new(), Calls::default());
    for (number, frame) in (0..=range.last).zip(reel.frames_from(0)) {
        progress("compiling the shaders", number, range.last + 1);
        for call in frame?.iter().filter(|call| call.func != f::reelLoading && !redirects_messages(call)) {
            let func = call.func.canonical;
            if func == f::reelContext {
                // Only a debug context has to send messages.
                let mut words = call.words.to_vec();
                words[6] = words[6] & !u64::from(ContextSpec::NO_ERROR) | u64::from(ContextSpec::DEBUG);
                piece.push_words(func, &words);
                continue;
            }
            piece.extend([call]);
            let owner = match func {
                f::glLinkProgram => call.u32(0),
                f::glCreateShaderProgramv => call.u32(3),
                f::glUseProgram | f::reelDriver | f::reelSwap => in_use,
                _ => {
                    used.extend(Some(in_use).filter(|_| range.contains(number) && !call.func.is_event()));
                    continue;
                }
            };
            session.cursor.frame = number;
            let linked = matches!(func, f::glLinkProgram | f::glCreateShaderProgramv).then_some(owner);
            let messages = messages_of(&mut session, &std::mem::take(&mut piece), linked)?;
            all.extend(messages.iter().filter_map(|message| parse(owner, message)));
            if func == f::glUseProgram {
                in_use = call.u32(0);
            }
            used.extend(Some(owner).filter(|_| func == f::glCreateShaderProgramv));
        }
    }
    all.retain(|compiled| used.contains(&compiled.program));
    all.sort_by_key(|compiled| compiled.program);
    all.dedup();
    Ok(all)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_drivers_messages_give_a_stage_and_named_figures() {
        let read = |message| parse(3, message).map(|Compiled { stage, figures, .. }| format!("{stage} {figures:?}"));
        assert_eq!(
            read("Shader Stats: VGPRS: 24 Code Size: 104 DivergentLoop: 0, ParamExports: 2, (PS, W32)").unwrap(),
            r#"fragment [("VGPRS", 24), ("Code Size", 104), ("DivergentLoop", 0), ("ParamExports", 2)]"#
        );
        assert_eq!(read("type: 0, gpr: 4, inst: 3").unwrap(), r#"vertex [("gpr", 4), ("inst", 3)]"#);
        assert_eq!(read("0:3(1): warning: `x' used uninitialized"), None);
    }
}
