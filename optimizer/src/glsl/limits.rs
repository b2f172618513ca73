//! Tells which shaders are safe to hand to the preprocessor and the parser, which have no limits of their own.

use super::source::{Source, Token};
use rustc_hash::FxHashMap;

const MOST_EXPANDED_TOKENS: u64 = 4_000_000;
const DEEPEST_NESTING: usize = 64;
/// The syntax tree is walked by recursion. It gets deeper with each operator of a statement, and with each `else`.
const MOST_TOKENS_A_STATEMENT: usize = 2000;
const MOST_ELSES: usize = 1000;

struct Macros<'a> {
    /// The rest of each `#define` line, in all branches.
    bodies: FxHashMap<&'a str, Vec<&'a [Token<'a>]>>,
    sizes: FxHashMap<&'a str, u64>,
}

impl<'a> Macros<'a> {
    fn size(&mut self, name: &'a str, depth: usize) -> u64 {
        // A macro is not expanded within itself.
        for body in self.bodies.remove(name).unwrap_or_default() {
            let size = self.expanded(body, depth + 1);
            self.sizes.entry(name).and_modify(|most| *most = size.max(*most)).or_insert(size);
        }
        self.sizes.get(name).map_or(1, |&size| size.max(1))
    }

    /// An estimate from above: each token of a macro's body may stand for all of its arguments.
    fn expanded(&mut self, tokens: &[Token<'a>], depth: usize) -> u64 {
        if depth > DEEPEST_NESTING {
            return u64::MAX;
        }
        // For each open parenthesis: the size so far outside it, and that of the macro which it calls.
        let (mut open, mut total, mut last) = (Vec::<(u64, u64)>::new(), 0u64, 1);
        for token in tokens {
            let size = self.size(token.text, depth);
            match token.text {
                "(" => open.push((std::mem::take(&mut total), last)),
                ")" => {
                    total =
                        open.pop().map_or(total, |(outer, called)| total.saturating_mul(called).saturating_add(outer))
                }
                _ => {}
            }
            (total, last) = (total.saturating_add(size), size);
        }
        open.iter().fold(total, |total, (outer, _)| total.saturating_add(*outer))
    }
}

pub fn can_preprocess(source: &Source) -> bool {
    let (mut macros, tokens) = (Macros { bodies: FxHashMap::default(), sizes: FxHashMap::default() }, &source.tokens);
    for at in source.occurrences(&["#", "define"]) {
        let rest = tokens.get(at + 3..).unwrap_or_default();
        let end = (at + 3..).take(rest.len()).position(|at| !tokens[at].in_directive || source.starts_directive(at));
        macros.bodies.entry(source.at(at + 2)).or_default().push(&rest[..end.unwrap_or(rest.len())]);
    }
    let code = Vec::from_iter(
        tokens.iter().enumerate().filter(|(at, _)| source.at(at.wrapping_sub(1)) != "define").map(|(_, token)| *token),
    );
    macros.expanded(&code, 0) <= MOST_EXPANDED_TOKENS
}

/// `source` has been preprocessed.
pub fn can_parse(source: &Source) -> bool {
    let tokens = &source.tokens;
    tokens.split(|token| token.text == ";").all(|statement| statement.len() <= MOST_TOKENS_A_STATEMENT)
        && tokens.iter().all(|token| token.depth <= DEEPEST_NESTING)
        && tokens.iter().filter(|token| token.text == "else").count() <= MOST_ELSES
}
