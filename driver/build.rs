//! Generates one thunk for each way in which the C ABI passes a command's arguments.

use glapi::{Func, Scalar};
use std::collections::BTreeSet;
use std::fmt::Write;
use std::{env, fs, path::Path};

/// On x86-64, every integer and pointer takes one whole register or stack slot, so only floats differ.
fn shape(func: Func) -> String {
    let letter = |param: &glapi::Param| match param.ty {
        Scalar::F32 if param.pointer.is_none() => 'f',
        Scalar::F64 if param.pointer.is_none() => 'd',
        _ => 'i',
    };
    let result = if func.result().is_some_and(|result| result.ty == Scalar::F32) { "_f" } else { "" };
    format!("call_{}{result}", func.params().iter().map(letter).collect::<String>())
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut text = String::new();
    for name in Func::all().map(shape).collect::<BTreeSet<_>>() {
        let mut parts = name.split('_').skip(1);
        let (letters, float_result) = (parts.next().unwrap_or_default(), parts.next().is_some());
        let (types, args): (Vec<_>, Vec<_>) = (letters.chars().enumerate())
            .map(|(at, letter)| match letter {
                'f' => ("f32", format!("f32::from_bits(*_words.add({at}) as u32)")),
                'd' => ("f64", format!("f64::from_bits(*_words.add({at}))")),
                _ => ("u64", format!("*_words.add({at})")),
            })
            .unzip();
        let (result, to_word) = if float_result { ("f32", ".to_bits().into()") } else { ("u64", "") };
        writeln!(
            text,
            "unsafe fn {name}(address: usize, _words: *const u64) -> u64 {{\n\
             // SAFETY: the caller's, as `Thunk` says.\n\
             unsafe {{ std::mem::transmute::<usize, unsafe extern \"C\" fn({}) -> {result}>(address)({}){to_word} }} }}",
            types.join(", "),
            args.join(", ")
        )?;
    }
    let table: Vec<_> = Func::all().map(shape).collect();
    writeln!(text, "static THUNKS: [Thunk; Func::COUNT] = [{}];", table.join(", "))?;

    let out = env::var("OUT_DIR")?;
    fs::write(Path::new(&out).join("thunks.rs"), text)?;
    let folder = env::var("CARGO_MANIFEST_DIR")?;
    // The whole path, so that a checkout that was moved or copied does not keep the old `source`.
    println!("cargo::rerun-if-changed={folder}/build.rs");
    println!("cargo::metadata=source={folder}/src");
    println!("cargo::metadata=generated={out}");
    Ok(())
}
