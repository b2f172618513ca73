//! Finds the attribute that a sampler is looked up with, by following values through variables and function calls.
//!
//! Only plain copies are followed, and without regard to their order. Any other use of a value *escapes*, and so does
//! whatever is copied to a variable that is written twice.

use super::parse::spell;
use glsl_lang::ast::{self, AssignmentOpData, ExprData, FunIdentifierData, InitializerData};
use glsl_lang::visitor::{Host, Visit, Visitor};
use rustc_hash::{FxHashMap, FxHashSet};

/// Those that take a 2D sampler and its coordinates first, and reach no further than the filter does.
const LOOKUPS: [&str; 4] = ["texture", "texture2D", "textureLod", "texture2DLod"];

/// The function that it is local to, and its name. An element of an array has its index in the name.
type Variable = (Option<usize>, String);

/// The copies and lookups in the code that `main` reaches.
#[derive(Default)]
pub struct Flow {
    /// For each write to a variable: the one whose first two components it gets, if it is a copy.
    writes: FxHashMap<Variable, Vec<Option<Variable>>>,
    escaped: FxHashSet<Variable>,
    /// The sampler and the coordinates.
    lookups: Vec<[Option<Variable>; 2]>,
}

struct Walk<'a> {
    functions: Vec<&'a ast::FunctionDefinition>,
    reached: Vec<usize>,
    function: Option<usize>,
    types: FxHashMap<Variable, String>,
    flow: Flow,
}

fn parameters(function: &ast::FunctionDefinition) -> impl Iterator<Item = (&str, String)> {
    function.prototype.parameters.iter().filter_map(|parameter| match &**parameter {
        ast::FunctionParameterDeclarationData::Named(_, named) => Some((&*named.ident.ident.0, spell(&named.ty))),
        ast::FunctionParameterDeclarationData::Unnamed(_, ty) => Some(("", spell(ty))).filter(|(_, ty)| ty != "void"),
    })
}

fn has_outputs(function: &ast::FunctionDefinition) -> bool {
    use ast::FunctionParameterDeclarationData::{Named, Unnamed};
    function.prototype.parameters.iter().any(|parameter| {
        let (Named(qualifier, _) | Unnamed(qualifier, _)) = &**parameter;
        let is_output = |qualifier| {
            [ast::StorageQualifierData::Out, ast::StorageQualifierData::InOut]
                .into_iter()
                .any(|storage| super::parse::has(qualifier, storage))
        };
        qualifier.as_ref().is_some_and(is_output)
    })
}

impl Walk<'_> {
    fn variable(&self, name: &str) -> Variable {
        let local = (self.function, name.to_owned());
        if self.types.contains_key(&local) { local } else { (None, local.1) }
    }

    /// The variable whose first two components an expression has as its own.
    fn place(&self, expr: &ast::Expr) -> Option<Variable> {
        match &**expr {
            ExprData::Variable(name) => Some(self.variable(&name.0)),
            ExprData::Dot(vector, swizzle) if matches!(&*swizzle.0, "xy" | "st" | "rg") => self.place(vector),
            ExprData::Bracket(array, index) => match (&***array, &***index) {
                (ExprData::Variable(name), ExprData::IntConst(index)) if name.0 == "gl_TexCoord" => {
                    Some((None, format!("gl_TexCoord[{index}]")))
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// The same for a value that is read. All else in the expression is visited.
    fn value(&mut self, expr: &ast::Expr) -> Option<Variable> {
        if let ExprData::FunCall(callee, arguments) = &**expr
            && let (FunIdentifierData::TypeSpecifier(ty), [first, rest @ ..]) = (&**callee, &arguments[..])
            && let Some(place) = self.place(first).filter(|_| matches!(&*spell(ty), "vec2" | "vec3" | "vec4"))
            && self.types.get(&place).is_none_or(|ty| ty.starts_with("vec"))
        {
            rest.iter().for_each(|argument| argument.visit(self));
            return Some(place);
        }
        self.place(expr).or_else(|| {
            expr.visit(self);
            None
        })
    }

    fn declare(&mut self, name: &str, ty: &str, initialiser: Option<&ast::Initializer>) {
        let value = initialiser.map(|initialiser| match &**initialiser {
            InitializerData::Simple(expr) => self.value(expr),
            InitializerData::List(_) => {
                initialiser.visit(self);
                None
            }
        });
        // Scopes within a function are not told apart.
        let (variable, hidden) = ((self.function, name.to_owned()), self.variable(name));
        if self.function.is_some() && self.types.contains_key(&hidden) {
            self.flow.escaped.extend([hidden, variable.clone()]);
        }
        self.types.insert(variable.clone(), ty.to_owned());
        self.flow.writes.entry(variable).or_default().extend(value);
    }

    fn call(&mut self, name: &str, arguments: &[ast::Expr]) {
        let values = Vec::from_iter(arguments.iter().map(|argument| self.value(argument)));
        let takes = |(value, (_, ty)): (&Option<Variable>, (&str, String))| {
            let given = value.as_ref().and_then(|value| self.types.get(value)).filter(|ty| ty.contains("sampler"));
            given.is_none_or(|given| *given == ty)
        };
        let fits = |&index: &usize| {
            let function = self.functions[index];
            function.prototype.name.0 == name
                && parameters(function).count() == values.len()
                && values.iter().zip(parameters(function)).all(takes)
        };
        let overloads = Vec::from_iter((0..self.functions.len()).filter(fits));
        let mut followed = 0;
        if overloads.is_empty() && LOOKUPS.contains(&name) && values.len() >= 2 {
            self.flow.lookups.push([values[0].clone(), values[1].clone()]);
            followed = 2;
        } else if !overloads.is_empty() && !overloads.iter().any(|&index| has_outputs(self.functions[index])) {
            followed = values.len();
        }
        for index in overloads {
            for (value, (parameter, _)) in values.iter().zip(parameters(self.functions[index])) {
                self.flow.writes.entry((Some(index), parameter.to_owned())).or_default().push(value.clone());
            }
            self.reached.extend((!self.reached.contains(&index)).then_some(index));
        }
        self.flow.escaped.extend(values.into_iter().skip(followed).flatten());
    }
}

impl Visitor for Walk<'_> {
    fn visit_init_declarator_list(&mut self, list: &ast::InitDeclaratorList) -> Visit {
        let ty = spell(&list.head.ty.ty);
        let head = list.head.name.iter().map(|name| (name, &list.head.initializer));
        for (name, initialiser) in head.chain(list.tail.iter().map(|more| (&more.ident.ident, &more.initializer))) {
            self.declare(&name.0, &ty, initialiser.as_ref());
        }
        Visit::Parent
    }

    fn visit_expr_statement(&mut self, statement: &ast::ExprStatement) -> Visit {
        if let Some(ExprData::Assignment(to, op, from)) = statement.0.as_deref()
            && let Some(variable) = self.place(to).filter(|_| **op == AssignmentOpData::Equal)
        {
            let value = self.value(from);
            self.flow.writes.entry(variable).or_default().push(value);
            return Visit::Parent;
        }
        Visit::Children
    }

    fn visit_expr(&mut self, expr: &ast::Expr) -> Visit {
        if let Some(variable) = self.place(expr) {
            self.flow.escaped.insert(variable);
            return Visit::Parent;
        }
        let ExprData::FunCall(callee, arguments) = &**expr else { return Visit::Children };
        match &**callee {
            FunIdentifierData::Expr(callee) => match &***callee {
                ExprData::Variable(name) => self.call(&name.0, arguments),
                _ => return Visit::Children,
            },
            FunIdentifierData::TypeSpecifier(ty) => self.call(&spell(ty), arguments),
        }
        Visit::Parent
    }
}

impl Flow {
    pub fn of(tree: &ast::TranslationUnit) -> Flow {
        let functions = tree.0.iter().filter_map(|declaration| match &**declaration {
            ast::ExternalDeclarationData::FunctionDefinition(function) => Some(function),
            _ => None,
        });
        let (functions, types, flow) = (Vec::from_iter(functions), FxHashMap::default(), Flow::default());
        let reached = Vec::from_iter(functions.iter().position(|function| function.prototype.name.0 == "main"));
        let mut walk = Walk { functions, reached, function: None, types, flow };
        for declaration in &tree.0 {
            if let ast::ExternalDeclarationData::Declaration(declaration) = &**declaration {
                declaration.visit(&mut walk);
            }
        }
        let mut done = 0;
        while let Some(&index) = walk.reached.get(done) {
            let function = walk.functions[index];
            (walk.function, done) = (Some(index), done + 1);
            walk.types.extend(parameters(function).map(|(name, ty)| ((Some(index), name.to_owned()), ty)));
            function.statement.visit(&mut walk);
        }
        walk.flow
    }

    /// The variables that have a global's value, itself included. `None` if that escapes or mixes with another.
    fn copies(&self, global: &str) -> Option<Vec<Variable>> {
        let (mut copies, mut done) = (vec![(None, global.to_owned())], 0);
        while let Some(from) = copies.get(done).cloned() {
            let gets_it = |(to, values): &(&Variable, &Vec<Option<Variable>>)| {
                !copies.contains(to) && values.iter().flatten().any(|value| *value == from)
            };
            let more = Vec::from_iter(self.writes.iter().filter(gets_it).map(|(to, _)| to.clone()));
            copies.extend(more);
            done += 1;
        }
        let is_copy = |value: &Option<Variable>| value.as_ref().is_some_and(|value| copies.contains(value));
        let is_pure = |variable: &Variable| {
            let array = (None, variable.1.split('[').next().unwrap_or_default().to_owned());
            let is_element = variable.1.ends_with(']');
            !(self.escaped.contains(variable) || is_element && self.escaped.contains(&array))
                && self.writes.get(variable).into_iter().flatten().all(is_copy)
        };
        copies.iter().all(is_pure).then_some(copies)
    }

    /// The globals that nothing writes.
    fn inputs(&self) -> impl Iterator<Item = &str> {
        let read = self.writes.values().flatten().chain(self.lookups.iter().flatten()).flatten();
        let is_input = |read: &&Variable| read.0.is_none() && self.writes.get(*read).is_none_or(Vec::is_empty);
        FxHashSet::from_iter(read.filter(is_input).map(|(_, name)| &**name)).into_iter()
    }

    /// Which of the lookups have one of `copies` as their sampler (0) or their coordinates (1).
    fn lookups_with(&self, argument: usize, copies: &[Variable]) -> Vec<bool> {
        let has_it = |lookup: &[Option<Variable>; 2]| lookup[argument].as_ref().is_some_and(|it| copies.contains(it));
        self.lookups.iter().map(has_it).collect()
    }

    fn is_unused(&self, global: &str, argument: usize) -> bool {
        self.copies(global).is_some_and(|copies| !self.lookups_with(argument, &copies).contains(&true))
    }
}

/// The attribute that gives all lookups of a sampler their coordinates, and is used for nothing else.
pub fn coordinates<'a>(vertex: &'a Flow, fragment: &Flow, sampler: &str) -> Option<&'a str> {
    let lookups = fragment.lookups_with(0, &fragment.copies(sampler)?);
    if !lookups.contains(&true) || !vertex.is_unused(sampler, 0) {
        return None;
    }
    let is_output = |(function, name): &Variable| function.is_none() && name.starts_with("gl_") && !name.ends_with(']');
    let varying = fragment.inputs().find(|input| {
        fragment.copies(input).is_some_and(|copies| {
            // A copy in a global may be the fragment's colour.
            fragment.lookups_with(1, &copies) == lookups && copies[1..].iter().all(|(function, _)| function.is_some())
        })
    })?;
    vertex.inputs().find(|attribute| {
        vertex.copies(attribute).is_some_and(|copies| {
            let mut sent = copies[1..].iter().filter(|(function, _)| function.is_none());
            let is_idle = |name: &str| fragment.copies(name).is_some_and(|copies| copies.len() == 1);
            !vertex.lookups_with(1, &copies).contains(&true)
                && sent.clone().any(|(_, name)| name == varying)
                && sent.all(|to| to.1 == varying || !is_output(to) && is_idle(&to.1) && fragment.is_unused(&to.1, 1))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use glsl_lang::parse::DefaultParse;

    fn found(vertex: &str, functions: &str, fragment: &str) -> Option<String> {
        let vertex = format!("in vec4 place, uv; out vec4 at; void main() {{ gl_Position = place; {vertex}; }}");
        let fragment = format!(
            "uniform sampler2D image, other; in vec4 at; out vec4 colour; {functions} void main() {{ {fragment}; }}"
        );
        let [vertex, fragment] = [vertex, fragment].map(|text| Flow::of(&ast::TranslationUnit::parse(&*text).unwrap()));
        coordinates(&vertex, &fragment, "image").map(str::to_owned)
    }

    #[test]
    fn coordinates_are_followed_through_copies_and_overloads() {
        let texel = "vec4 texel(sampler2D s, vec2 c) { return texture(s, c); }
            vec4 texel(samplerCube s, vec3 c) { return texture(s, -c); }";
        for (vertex, functions, fragment, attribute) in [
            ("at = uv", "", "colour = texture(image, at.st)", "uv"),
            ("at = vec4(uv.xy, 0, 1)", "", "vec2 c = at.xy; colour = 2. * texture(image, c, 1.)", "uv"),
            ("at = uv", texel, "colour = texel(image, at.st) + texel(image, at.xy)", "uv"),
            ("gl_TexCoord[1] = gl_MultiTexCoord0", "", "texture2D(image, gl_TexCoord[1].st)", "gl_MultiTexCoord0"),
        ] {
            assert_eq!(found(vertex, functions, fragment).as_deref(), Some(attribute), "{vertex} / {fragment}");
        }
    }

    #[test]
    fn any_other_use_of_the_sampler_or_the_coordinates_counts_against_them() {
        let lookup = "colour = texture(image, at.st)";
        for vertex in ["at = 2. * uv", "at = uv; at.x += 1.", "at = uv; at = place", "at = place", "at = uv.yxzw"] {
            assert_eq!(found(vertex, "", lookup), None, "{vertex}");
        }
        let functions =
            "void bend(inout vec2 c) { c *= 2.; } vec4 texel(sampler2D s, vec2 c) { return texture(s, c); }";
        for more in [
            "colour.x = at.x",
            "colour = at",
            "colour += texture(other, at.st)",
            "colour += texture(image, vec2(0))",
            "colour.xy = textureSize(image, 0)",
            "vec2 c = at.st; bend(c); colour = texture(image, c)",
            "colour = texel(image, at.st) + texel(other, vec2(0))",
            "{ vec4 at = vec4(0); colour += texture(image, at.st); }",
        ] {
            assert_eq!(found("at = uv", functions, &format!("{lookup}; {more}")), None, "{more}");
        }
    }
}
