//! A shader's source through every rewriter.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| optimizer::rewrite_every_way(text));
