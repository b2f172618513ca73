//! Reads calls as `dump` prints them, separated by lines or semicolons.
//!
//! `<96>` stands for 96 bytes that count up from 0, `<96+5>` for ones that count up from 5, and `[0 1]` for
//! those very bytes. `DRAW` is a draw of three vertices, and `TRIANGLE` the vertices of one. In a
//! string, `$` stands for a semicolon and `~` for a line break.

use glapi::{Func, Param, Scalar, bit_names, enum_name};
use reel::{Calls, Value};

fn word(param: &Param, text: &str) -> u64 {
    let named = |value: &u32| match param.ty {
        Scalar::Bitfield => bit_names(param, *value) == (vec![text], 0),
        _ => enum_name(param, *value) == Some(text),
    };
    match param.ty {
        _ if text.starts_with("GL_") => (0..=1 << 18).find(named).unwrap_or_else(|| panic!("{text}")).into(),
        Scalar::F32 => text.parse::<f32>().unwrap().to_bits().into(),
        Scalar::F64 => text.parse::<f64>().unwrap().to_bits(),
        _ => text.parse::<i64>().unwrap() as u64,
    }
}

fn value(param: &Param, text: &str) -> Value {
    let inside = text.get(1..text.len() - 1).unwrap_or("");
    let bytes: Vec<u8> = match text.as_bytes()[0] {
        b'{' => (inside.split(' '))
            .flat_map(|element| word(param, element).to_le_bytes().into_iter().take(param.ty.bytes()))
            .collect(),
        b'[' => inside.split(' ').map(|byte| byte.parse().unwrap()).collect(),
        b'<' => {
            let (length, first) = inside.split_once('+').unwrap_or((inside, "0"));
            (first.parse::<usize>().unwrap()..).take(length.parse().unwrap()).map(|byte| byte as u8).collect()
        }
        b'"' if param.name == "string" => {
            [&(inside.len() as u32).to_le_bytes(), inside.replace('$', ";").replace('~', "\n").as_bytes()].concat()
        }
        b'"' => inside.into(),
        _ => return Value::Word(word(param, text)),
    };
    Value::Data(bytes.into())
}

pub fn calls(text: &str) -> Calls {
    let mut calls = Calls::default();
    for line in text.split(['\n', ';']).map(str::trim).filter(|line| !line.is_empty()) {
        match line {
            _ if line.starts_with("where") => {}
            "DRAW" => calls.extend(self::calls("glDrawArrays(GL_TRIANGLES, 0, 3)").iter()),
            "TRIANGLE" => calls.extend(self::calls("glVertex2f(0, 0); glVertex2f(1, 0); glVertex2f(0, 1)").iter()),
            _ => {
                let (name, args) = line.strip_suffix(')').unwrap().split_once('(').unwrap();
                let func = Func::named(name).unwrap_or_else(|| panic!("{name}"));
                calls.push(func, func.slots.iter().zip(args.split(", ")).map(|(param, arg)| value(param, arg)));
            }
        }
    }
    calls
}
