//! Compiles the shim as a shared object, to be embedded in the binary. Cargo cannot do this for us:
//! `cargo install` ships no `cdylib`, and artifact dependencies are unstable.

use std::env;
use std::process::Command;

fn compile(name: &str, uses: &[&str], flags: &[&str]) -> Result<(), Box<dyn std::error::Error>> {
    let out = env::var("OUT_DIR")?;
    let [source, generated] =
        ["SOURCE", "GENERATED"].map(|key| env::var(format!("DEP_GLREEL_{}_{key}", name.to_uppercase())));
    let (source, generated) = (source?, generated?);
    println!("cargo::rerun-if-changed={source}\ncargo::rerun-if-changed={generated}");
    let status = Command::new(env::var("RUSTC")?)
        .env("OUT_DIR", generated)
        .arg(format!("{source}/lib.rs"))
        .args(["--edition=2024", "--crate-name", name, "--target", &env::var("TARGET")?, "--out-dir", &out, "-L", &out])
        .args(["-Copt-level=2", "-Cpanic=abort", "--cap-lints=allow"])
        .args(uses.iter().flat_map(|name| ["--extern", name]))
        .args(flags)
        .status()?;
    if status.success() { Ok(()) } else { Err(format!("rustc could not compile {name} for the shim").into()) }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    compile("glapi", &[], &["--crate-type=rlib"])?;
    compile("driver", &["glapi"], &["--crate-type=rlib"])?;
    // -Bsymbolic, since programs have variables that are named like GL functions.
    let flags = ["--crate-type=cdylib", "--cfg=preload", "-Cstrip=debuginfo", "-Clink-arg=-Wl,-Bsymbolic"];
    // Every call of the program's goes through all three crates. Tests can do without the time that this takes.
    let whole_program = if env::var("PROFILE")? == "release" { &["-Clto", "-Ccodegen-units=1"][..] } else { &[] };
    compile("shim", &["glapi", "driver"], &[&flags, whole_program].concat())
}
