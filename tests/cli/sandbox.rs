//! A folder of its own for each test, and the commands that run in it.

use serde_json::Value;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use tempfile::TempDir;

pub const GLREEL: &str = env!("CARGO_BIN_EXE_glreel");

pub struct Sandbox {
    folder: TempDir,
    /// An X server, and its display.
    server: Option<(Child, String)>,
}

pub struct Finished {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl From<Output> for Finished {
    fn from(output: Output) -> Finished {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Finished { code: output.status.code(), out: text(&output.stdout), err: text(&output.stderr) }
    }
}

impl Finished {
    #[track_caller]
    pub fn ok(self) -> Finished {
        assert_eq!(self.code, Some(0), "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok().out).unwrap()
    }

    /// Requires this exit code, and one line of error that has each of `words`.
    #[track_caller]
    pub fn fails(self, code: i32, words: &[&str]) {
        assert_eq!(self.code, Some(code), "{}{}", self.out, self.err);
        let lines: Vec<_> = self.err.lines().filter(|line| !line.starts_with("warning:")).collect();
        assert!(lines.len() == 1 && words.iter().all(|word| lines[0].contains(word)), "{words:?} in {}", self.err);
    }
}

impl Sandbox {
    /// With no display.
    pub fn new() -> Sandbox {
        Sandbox { folder: tempfile::Builder::new().prefix("glreel test ").tempdir().unwrap(), server: None }
    }

    pub fn with_x() -> Sandbox {
        let mut xvfb = Command::new("Xvfb");
        xvfb.args(["-displayfd", "1", "-screen", "0", "800x600x24", "-nolisten", "tcp", "-noreset"]);
        let mut server = xvfb.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb is installed");
        let mut number = String::new();
        BufReader::new(server.stdout.take().unwrap()).read_line(&mut number).unwrap();
        let mut sandbox = Sandbox::new();
        sandbox.server = Some((server, format!(":{}", number.trim())));
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.folder).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY").stdin(Stdio::null());
        command.env("LIBGL_ALWAYS_SOFTWARE", "1").envs(self.server.iter().map(|(_, display)| ("DISPLAY", display)));
        command
    }

    /// Runs glreel with arguments that are separated by spaces.
    pub fn glreel(&self, args: &str) -> Finished {
        self.command(GLREEL).args(args.split_whitespace()).output().unwrap().into()
    }

    /// Compiles `tests/programs/NAME.c` to `./NAME`. `flags` has the libraries.
    pub fn compile(&self, name: &str, flags: &str) {
        let source = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/programs/{name}.c"));
        let mut cc = self.command("cc");
        cc.args(["-Wall", "-Werror", "-o", name]).arg(source).args(flags.split_whitespace());
        Finished::from(cc.output().expect("a C compiler is installed")).ok();
    }

    /// Records a command into `t.reel` and requires every frame to replay exactly. Returns its `info`.
    #[track_caller]
    pub fn round_trip(&self, command: &str) -> Value {
        self.glreel(&format!("record --checksums -o t.reel -- {command}")).ok();
        let info = self.glreel("info t.reel --json").json();
        let replay = self.glreel("replay t.reel --headless --check --json").json();
        assert_eq!(replay["check"]["pictures"], info["frames"], "every frame has a checksum");
        info
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        if let Some((server, _)) = &mut self.server {
            // SIGTERM, so that it removes its socket.
            _ = Command::new("sh").args(["-c", "kill $0", &server.id().to_string()]).status();
            _ = server.wait();
        }
    }
}
