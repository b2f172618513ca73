//! Runs the cases of the programs that are built on `tests/programs/cases.h`.

use crate::sandbox::{Finished, GLREEL, Sandbox};
use serde_json::{Value, json};

impl Sandbox {
    /// With no display, and with a program that is linked to EGL and GL.
    pub fn with_program(name: &str) -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.compile(name, "-lEGL -lGL -lpthread");
        sandbox
    }

    /// Runs a shell script, in which `$GLREEL` is the binary.
    pub fn script(&self, text: &str) -> Finished {
        self.command("sh").args(["-c", text]).env("GLREEL", GLREEL).output().unwrap().into()
    }

    /// A round trip that leaves no hole, and that has compared the program's own read-backs.
    #[track_caller]
    pub fn records_whole(&self, command: &str) -> Value {
        let info = self.round_trip(command);
        assert_eq!((&info["complete"], &info["unrecorded"]), (&json!(true), &json!([])), "{command}");
        assert_ne!(info["read_backs"], 0, "{command}");
        info
    }

    /// Requires a trace to replay exactly, and returns how many frames it has.
    #[track_caller]
    pub fn checked_frames(&self, file: &str) -> u64 {
        self.glreel(&format!("replay {file} --headless --check")).ok();
        self.glreel(&format!("info {file} --json")).json()["frames"].as_u64().unwrap()
    }
}

/// A test for each named case of a program: it passes its own checks while recorded, and replays exactly.
macro_rules! cases {
    ($program:literal: $($case:ident)+) => {$(
        #[test]
        fn $case() {
            crate::sandbox::Sandbox::with_program($program).records_whole(concat!("./", $program, " ", stringify!($case)));
        }
    )+};
}
pub(crate) use cases;
