//! GLSL as tokens and uniform declarations, and changes spliced into its text.
//!
//! This is the text before the preprocessor, since a rewritten shader may be compiled by any driver. A change is made
//! in every branch of an `#if`, and code that depends on it is guarded by a macro that is defined beside it.

use crate::ir::reason::Reason;
use std::ops::Range;

#[derive(Clone, Copy)]
pub struct Token<'a> {
    pub text: &'a str,
    start: usize,
    pub in_directive: bool,
    /// How many braces are open before it.
    pub depth: usize,
}

/// One name that a `uniform` statement declares, loose or in a block. Numbers are those of tokens.
#[derive(Clone)]
pub struct Declared {
    /// With its qualifiers.
    pub ty: Range<usize>,
    pub name: usize,
    /// The name and its brackets.
    pub declarator: Range<usize>,
    /// The semicolon of the whole statement.
    pub end: usize,
    pub block: Option<usize>,
}

pub struct DeclaredBlock<'a> {
    pub name: &'a str,
    pub instance: Option<&'a str>,
    pub statement: Range<usize>,
}

pub struct Source<'a> {
    text: &'a str,
    pub tokens: Vec<Token<'a>>,
    pub uniforms: Vec<Declared>,
    pub blocks: Vec<DeclaredBlock<'a>>,
    edits: Vec<(Range<usize>, String)>,
    /// The statements that are added to the start of `main`, and what they need declared.
    prologue: String,
    epilogue: String,
    globals: String,
}

/// What a uniform is renamed to when a variable takes its place.
pub const REPLACED: &str = "glreel_was_";

fn is_word(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_')
}

fn tokens(text: &str) -> Vec<Token<'_>> {
    let (mut tokens, mut start, mut in_directive, mut depth) = (Vec::new(), 0, false, 0usize);
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let run = |belongs: &dyn Fn(char) -> bool| rest.find(|next| !belongs(next)).unwrap_or(rest.len());
        let (length, is_token) = match first {
            '/' if rest.starts_with("//") => (run(&|next| next != '\n'), false),
            '/' if rest.starts_with("/*") => (rest[2..].find("*/").map_or(rest.len(), |end| end + 4), false),
            '\\' => (rest.find('\n').map_or(rest.len(), |end| end + 1), false),
            '0'..='9' => (run(&|next| next.is_ascii_alphanumeric() || next == '.'), true),
            _ if is_word(rest) => (run(&|next| next.is_ascii_alphanumeric() || next == '_'), true),
            _ => (first.len_utf8(), !first.is_whitespace()),
        };
        in_directive = first == '#' || in_directive && first != '\n';
        tokens.extend(is_token.then(|| Token { text: &rest[..length], start, in_directive, depth }));
        match first {
            '{' if !in_directive => depth += 1,
            '}' if !in_directive => depth = depth.saturating_sub(1),
            _ => {}
        }
        start += length;
    }
    tokens
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Source<'a> {
        let mut source = Source {
            text,
            tokens: tokens(text),
            uniforms: Vec::new(),
            blocks: Vec::new(),
            edits: Vec::new(),
            prologue: String::new(),
            epilogue: String::new(),
            globals: String::new(),
        };
        let mut start = 0;
        for at in 0..source.tokens.len() {
            let token = source.tokens[at];
            let ends_function = token.text == "}" && token.depth == 1 && source.find(start..at, "uniform").is_none();
            if token.in_directive && start == at || !token.in_directive && ends_function {
                start = at + 1;
            } else if !token.in_directive && token.text == ";" && token.depth == 0 {
                source.statement(std::mem::replace(&mut start, at + 1)..at + 1);
            }
        }
        source
    }

    /// The text of a token; empty past either end.
    pub fn at(&self, index: usize) -> &'a str {
        self.tokens.get(index).map_or("", |token| token.text)
    }

    /// Whether the token is a `#` at the start of its line.
    pub fn starts_directive(&self, index: usize) -> bool {
        let is_first = |token: &Token| self.text[..token.start].trim_end_matches([' ', '\t']).ends_with('\n');
        self.tokens.get(index).is_some_and(|token| token.text == "#" && (index == 0 || is_first(token)))
    }

    pub fn find(&self, mut range: Range<usize>, text: &str) -> Option<usize> {
        range.find(|&at| self.at(at) == text)
    }

    /// Where these tokens follow each other.
    pub fn occurrences(&self, words: &[&str]) -> Vec<usize> {
        let is_here = |&at: &usize| (at..).zip(words).all(|(at, word)| self.at(at) == *word);
        (0..self.tokens.len()).filter(is_here).filter(|&at| self.at(at.wrapping_sub(1)) != ".").collect()
    }

    pub fn words(&self) -> impl Iterator<Item = &'a str> {
        self.tokens.iter().map(|token| token.text).filter(|text| is_word(text))
    }

    pub fn mentions(&self, word: &str) -> bool {
        self.words().any(|other| other == word)
    }

    pub fn declares_storage(&self) -> bool {
        self.occurrences(&["buffer"])
            .iter()
            .any(|&at| self.at(at + 2) == "{" && self.at(at.wrapping_sub(1)) != "readonly")
    }

    pub fn spell(&self, range: Range<usize>) -> String {
        Vec::from_iter(range.map(|at| self.at(at))).join(" ")
    }

    fn statement(&mut self, range: Range<usize>) {
        let (Some(keyword), end) = (self.find(range.clone(), "uniform"), range.end - 1) else { return };
        if self.at(keyword + 2) != "{" {
            return self.declarators(keyword + 1..end, end, None);
        }
        let close = (keyword..end).rfind(|&at| self.at(at) == "}").unwrap_or(end);
        let mut start = keyword + 3;
        while let Some(stop) = self.find(start..close, ";") {
            self.declarators(start..stop, end, Some(self.blocks.len()));
            start = stop + 1;
        }
        let instance = Some(self.at(close + 1)).filter(|name| is_word(name) && close < end);
        self.blocks.push(DeclaredBlock { name: self.at(keyword + 1), instance, statement: range });
    }

    /// Reads `TYPE a, b[2]`.
    fn declarators(&mut self, range: Range<usize>, end: usize, block: Option<usize>) {
        let (mut nesting, mut ty, mut names) = (0, None, Vec::new());
        for at in range.clone() {
            nesting +=
                i32::from(matches!(self.at(at), "(" | "[" | "{")) - i32::from(matches!(self.at(at), ")" | "]" | "}"));
            let follows_type = at > range.start && (ty.is_none() && is_word(self.at(at - 1)) || self.at(at - 1) == ",");
            let is_name = is_word(self.at(at)) && matches!(self.at(at + 1), ";" | "," | "[" | "=");
            if nesting == 0 && is_name && follows_type && !self.tokens[at].in_directive {
                names.push((ty.get_or_insert(range.start..at).clone(), at));
            }
        }
        for (index, (ty, name)) in names.iter().cloned().enumerate() {
            let stop = names.get(index + 1).map_or(range.end, |(_, next)| next - 1);
            self.uniforms.push(Declared { ty, name, declarator: name..stop, end, block });
        }
    }

    /// The number of its `#version`, and the profile: `es`, `compatibility`, or else `core`.
    pub fn version(&self, is_es: bool) -> (u32, &'static str) {
        let at = self.occurrences(&["#", "version"]).first().copied();
        let number = at.and_then(|at| self.at(at + 2).parse().ok()).unwrap_or(if is_es { 100 } else { 110 });
        let named =
            ["es", "compatibility"].into_iter().find(|profile| at.is_some_and(|at| self.at(at + 3) == *profile));
        (number, named.unwrap_or(if number == 100 { "es" } else { "core" }))
    }

    /// The qualifiers of a vertex input, and of a constant that is sent on to the fragment shader and received there.
    pub fn qualifiers(&self, is_es: bool) -> [&'static str; 3] {
        if self.version(is_es).0 >= 130 { ["in", "flat out", "flat in"] } else { ["attribute", "varying", "varying"] }
    }

    pub fn full_precision(&self, is_es: bool) -> &'static str {
        if self.version(is_es).1 == "es" { "highp " } else { "" }
    }

    fn span(&self, tokens: Range<usize>) -> Range<usize> {
        let last = self.tokens[tokens.end - 1];
        self.tokens[tokens.start].start..last.start + last.text.len()
    }

    pub fn replace(&mut self, tokens: Range<usize>, text: String) {
        self.edits.push((self.span(tokens), text));
    }

    /// Replaces every occurrence, and says whether there was one.
    pub fn replace_all(&mut self, words: &[&str], text: &str) -> bool {
        let found = self.occurrences(words);
        found.iter().for_each(|&at| self.replace(at..at + words.len(), text.to_owned()));
        !found.is_empty()
    }

    /// Declares something before all code: after `#version` and `#extension`, and outside any `#if`.
    pub fn declare_first(&mut self, declaration: &str) {
        let (mut nesting, mut is_due, mut place) = (0, false, 0);
        for at in self.occurrences(&["#"]) {
            let directive = self.at(at + 1);
            nesting += i32::from(directive.starts_with("if")) - i32::from(directive == "endif");
            is_due |= matches!(directive, "version" | "extension");
            if nesting == 0 && std::mem::take(&mut is_due) {
                let start = self.tokens[at].start;
                place = self.text[start..].find('\n').map_or(self.text.len(), |end| start + end + 1);
            }
        }
        self.edits.push((place..place, format!("{declaration}\n")));
    }

    /// Declares something for the prologue's use.
    pub fn declare(&mut self, declaration: &str) {
        self.globals += &format!("{declaration}\n");
    }

    pub fn run_first(&mut self, statement: &str) {
        self.prologue += &format!("{statement}\n");
    }

    pub fn run_last(&mut self, statement: &str) {
        self.epilogue += &format!("{statement}\n");
    }

    /// The declarations of a uniform; several if they are in the branches of an `#if`.
    pub fn declarations(&self, block: Option<&str>, name: &str) -> Vec<Declared> {
        let is_it = |declared: &&Declared| {
            self.at(declared.name) == name && declared.block.map(|block| self.blocks[block].name) == block
        };
        self.uniforms.iter().filter(is_it).cloned().collect()
    }

    /// The tokens by which the code means a declared uniform.
    pub fn reference(&self, declared: &Declared) -> Vec<&'a str> {
        let (instance, name) = (declared.block.and_then(|block| self.blocks[block].instance), self.at(declared.name));
        instance.map_or(vec![name], |instance| vec![instance, ".", name])
    }

    /// Where the code uses a declared uniform.
    pub fn uses(&self, declarations: &[Declared]) -> Vec<usize> {
        let mut uses = declarations.first().map_or(Vec::new(), |first| self.occurrences(&self.reference(first)));
        uses.retain(|at| self.uniforms.iter().all(|declared| declared.name != *at));
        uses
    }

    /// Puts a variable in place of a uniform, and sets it to `value` before `main`. The uniform stays under another
    /// name, so that its block keeps its layout. Says whether the code uses it.
    pub fn substitute(&mut self, block: Option<&str>, name: &str, value: &str) -> Result<bool, Reason> {
        let declarations = self.declarations(block, name);
        let uses = self.uses(&declarations);
        let is_in_initialiser = |&at: &usize| {
            let before = self.tokens[..at].iter().rev().take_while(|token| !matches!(token.text, ";" | "}"));
            self.tokens[at].depth == 0
                && !self.tokens[at].in_directive
                && before.map(|token| token.text).any(|text| text == "=")
        };
        if uses.iter().any(is_in_initialiser) {
            return Err("draws whose shader uses the uniform outside its functions");
        }
        let Some(reference) = declarations.first().map(|first| self.reference(first)) else { return Ok(false) };
        let variable = if reference.len() == 1 { name.to_owned() } else { format!("glreel_{}_{name}", reference[0]) };
        if reference.len() > 1 {
            self.replace_all(&reference, &variable);
        }
        for declared in declarations {
            let ty = declared.ty.clone().rev().take_while(|&at| self.at(at) != ")").last().unwrap_or(declared.ty.start);
            let (ty, end) = (self.spell(ty..declared.ty.end), self.span(declared.end..declared.end + 1).end);
            self.replace(declared.name..declared.name + 1, format!("{REPLACED}{name}"));
            self.edits.push((end..end, format!("\n{ty} {variable};\n#define GLREEL_{variable}\n")));
        }
        if !uses.is_empty() {
            // The new `main` comes last, and by then the shader may have made a macro of the name.
            self.run_first(&format!("#ifdef GLREEL_{variable}\n#undef {variable}\n{variable} = {value};\n#endif"));
        }
        Ok(!uses.is_empty())
    }

    /// The text with all changes.
    pub fn finish(mut self) -> Result<String, Reason> {
        let mut ending = String::new();
        if !self.prologue.is_empty() || !self.epilogue.is_empty() {
            let inner = format!("glreel_main{}", self.text.len());
            self.replace_all(&["main"], &inner);
            ending = format!("\n{}void main() {{\n{}{inner}();\n{}}}\n", self.globals, self.prologue, self.epilogue);
        }
        self.edits.sort_by_key(|(span, _)| (span.start, span.end));
        let (mut text, mut done) = (String::new(), 0);
        for (span, new) in &self.edits {
            text += self.text.get(done..span.start).ok_or("draws whose shader could not be rewritten")?;
            text += new;
            done = span.end;
        }
        Ok(text + &self.text[done..] + &ending)
    }
}
