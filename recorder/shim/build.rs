//! Generates a C entry point for every GL command.

use glapi::{Func, Param, Scalar};
use std::fmt::Write;
use std::{env, fs, path::Path};

fn rust_type(param: &Param) -> &'static str {
    match param.ty {
        _ if param.pointer.is_some() => "u64",
        Scalar::Void | Scalar::Char | Scalar::Bool | Scalar::U8 => "u8",
        Scalar::I8 => "i8",
        Scalar::I16 => "i16",
        Scalar::U16 => "u16",
        Scalar::I32 => "i32",
        Scalar::Enum | Scalar::Bitfield | Scalar::U32 => "u32",
        Scalar::I64 | Scalar::U64 => "u64",
        Scalar::F32 => "f32",
        Scalar::F64 => "f64",
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut text = String::new();
    for func in Func::all().filter(|func| !func.is_event()) {
        let params = func.params().iter().enumerate();
        let declared: Vec<_> = params.clone().map(|(at, param)| format!("a{at}: {}", rust_type(param))).collect();
        let words: Vec<_> =
            params.map(|(at, _)| format!("a{at}.word()")).chain(func.result().map(|_| "0".into())).collect();
        let call = format!("enter(f::{}, &mut [{}])", func.name, words.join(", "));
        // An integer result of any width is the low end of the same register.
        let (result, body) = match func.result().map(rust_type) {
            Some("f32") => ("f32", format!("f32::from_bits({call} as u32)")),
            _ => ("u64", call),
        };
        writeln!(
            text,
            "#[cfg_attr(preload, unsafe(no_mangle))]\nunsafe extern \"C\" fn {}({}) -> {result} {{\n\
             // SAFETY: the program vouches for its arguments, as it would to the driver.\nunsafe {{ {body} }} }}",
            func.name,
            declared.join(", "),
        )?;
    }
    let entries = Func::all().map(|func| if func.is_event() { "null()".into() } else { format!("{} as _", func.name) });
    writeln!(text, "static ENTRIES: Entries = Entries([{}]);", entries.collect::<Vec<_>>().join(", "))?;

    let out = env::var("OUT_DIR")?;
    fs::write(Path::new(&out).join("exports.rs"), text)?;
    let folder = env::var("CARGO_MANIFEST_DIR")?;
    // The whole path, so that a checkout that was moved or copied does not keep the old `source`.
    println!("cargo::rerun-if-changed={folder}/build.rs");
    println!("cargo::rustc-check-cfg=cfg(preload)");
    println!("cargo::metadata=source={folder}/src");
    println!("cargo::metadata=generated={out}");
    Ok(())
}
