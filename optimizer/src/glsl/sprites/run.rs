//! Runs a shader on what is known of its values.
//!
//! Where a condition is not known, both branches run, and what they write is joined with what was there. A loop runs
//! until that changes nothing.

use super::value::{Lane, Value, size, swizzle};
use crate::glsl::parse::{has, spell};
use glsl_lang::ast::{
    self, AssignmentOpData as Assign, BinaryOpData as Binary, ExprData, FunctionParameterDeclarationData,
    IterationStatementData, JumpStatementData, SelectionRestStatementData, StatementData, StorageQualifierData,
    UnaryOpData as Unary,
};

const MOST_STEPS: u32 = 50_000;
const DEEPEST: usize = 200;
/// Built-in functions with output parameters.
const WRITERS: [&str; 6] = ["modf", "frexp", "uaddCarry", "usubBorrow", "umulExtended", "imulExtended"];

#[derive(Clone, PartialEq)]
pub struct Variable {
    /// With the instance name of its block, or the index of `gl_TexCoord` and `gl_FragData`.
    pub name: String,
    pub value: Value,
    /// How many conditions were open where it was declared.
    conditions: usize,
}

/// Why the statements that follow do not run.
pub enum Stop {
    Returned,
    Discarded,
    /// The shader is beyond this analysis.
    Lost,
}

/// A call that is running.
#[derive(Default)]
struct Frame {
    /// Where its variables and conditions start.
    variables: usize,
    conditions: usize,
    result: Option<Value>,
    /// The degree of the conditions under which it may have returned by now.
    has_left: Option<u8>,
}

pub struct Run<'a> {
    tree: &'a ast::TranslationUnit,
    /// Gives the result of a plain lookup, from its sampler and its coordinates.
    lookup: &'a mut dyn FnMut(&str, [Lane; 2]) -> Value,
    pub globals: Vec<Variable>,
    locals: Vec<Variable>,
    /// The degree of each open condition that is not known.
    conditions: Vec<u8>,
    frame: Frame,
    steps: u32,
    depth: usize,
}

/// With `[]` for an array.
pub fn type_name(ty: &ast::TypeSpecifier, is_array: bool) -> String {
    spell(ty) + if is_array || ty.array_specifier.is_some() { "[]" } else { "" }
}

/// Each one's name, its type, and whether it is an output.
fn parameters(function: &ast::FunctionDefinition) -> Vec<(&str, String, bool)> {
    let outputs = [StorageQualifierData::Out, StorageQualifierData::InOut];
    let all = function.prototype.parameters.iter().map(|parameter| match &**parameter {
        FunctionParameterDeclarationData::Named(qualifier, named) => {
            let is_output = qualifier.iter().any(|it| outputs.iter().any(|storage| has(it, storage.clone())));
            (&*named.ident.ident.0, type_name(&named.ty, named.ident.array_spec.is_some()), is_output)
        }
        FunctionParameterDeclarationData::Unnamed(_, ty) => ("", spell(ty), false),
    });
    all.filter(|(_, ty, _)| ty != "void").collect()
}

fn fits(argument: &Value, ty: &str) -> bool {
    match argument {
        Value::Vector(lanes) => size(ty) == Some(lanes.len()),
        Value::Whole(_) => !ty.contains("sampler"),
        Value::Sampler { ty: own, .. } => own == ty,
    }
}

fn operate(op: &Binary, left: &Value, right: &Value) -> Value {
    let linear = |each: fn(Lane, Lane) -> Lane| Value::zip(&[left, right], |of| each(of[0], of[1]));
    let test = |holds: fn(f32, f32) -> bool| match Value::bend(&[left, right], |of| Some(holds(of[0], of[1]).into())) {
        Value::Vector(lanes) if lanes.len() == 1 => Value::Vector(lanes),
        other => Value::scalar(Lane::bent(other.degree())),
    };
    let is = |number: f32| [left, right].contains(&&Value::scalar(Lane::Number(number)));
    match op {
        Binary::Add => linear(Lane::plus),
        Binary::Sub => linear(Lane::minus),
        Binary::Mult => linear(Lane::times),
        Binary::Div => linear(Lane::over),
        Binary::Lt => test(|a, b| a < b),
        Binary::Gt => test(|a, b| a > b),
        Binary::Lte => test(|a, b| a <= b),
        Binary::Gte => test(|a, b| a >= b),
        Binary::Equal => test(|a, b| a == b),
        Binary::NonEqual | Binary::Xor => test(|a, b| a != b),
        Binary::Or if is(1.0) => Value::scalar(Lane::Number(1.0)),
        Binary::And if is(0.0) => Value::scalar(Lane::Number(0.0)),
        Binary::Or | Binary::And => test(|a, _| a != 0.0),
        _ => Value::bend(&[left, right], |_| None),
    }
}

impl<'a> Run<'a> {
    pub fn new(tree: &'a ast::TranslationUnit, lookup: &'a mut dyn FnMut(&str, [Lane; 2]) -> Value) -> Run<'a> {
        let (globals, locals, conditions, frame) = Default::default();
        Run { tree, lookup, globals, locals, conditions, frame, steps: 0, depth: 0 }
    }

    pub fn add_global(&mut self, name: String, value: Value) {
        self.globals.push(Variable { name, value, conditions: 0 });
    }

    fn find(&mut self, name: &str) -> Option<&mut Variable> {
        self.globals.iter_mut().chain(&mut self.locals[self.frame.variables..]).rfind(|variable| variable.name == name)
    }

    /// The variable that an expression is as a whole.
    fn named(&mut self, expr: &ast::Expr) -> Option<String> {
        let name = match &**expr {
            ExprData::Variable(name) => name.0.to_string(),
            ExprData::Dot(outer, field) => match &***outer {
                ExprData::Variable(block) => format!("{}.{}", block.0, field.0),
                _ => return None,
            },
            ExprData::Bracket(outer, index) => match (&***outer, &***index) {
                (ExprData::Variable(array), ExprData::IntConst(index)) => format!("{}[{index}]", array.0),
                _ => return None,
            },
            _ => return None,
        };
        self.find(&name).is_some().then_some(name)
    }

    fn nested<Found>(&mut self, work: impl FnOnce(&mut Self) -> Result<Found, Stop>) -> Result<Found, Stop> {
        (self.steps, self.depth) = (self.steps + 1, self.depth + 1);
        let result = if self.steps > MOST_STEPS || self.depth > DEEPEST { Err(Stop::Lost) } else { work(self) };
        self.depth -= 1;
        result
    }

    /// Runs `work` under a condition that is not known. A return or discard then stops only that.
    fn perhaps(&mut self, degree: u8, work: impl FnOnce(&mut Self) -> Result<(), Stop>) -> Result<(), Stop> {
        self.conditions.push(degree);
        let result = work(self);
        self.conditions.pop();
        result.or_else(|stop| if matches!(stop, Stop::Lost) { Err(stop) } else { Ok(()) })
    }

    fn store(&mut self, place: &ast::Expr, value: Value) -> Result<(), Stop> {
        if let Some(name) = self.named(place) {
            let (conditions, has_left) = (self.conditions.clone(), self.frame.has_left);
            let variable = self.find(&name).ok_or(Stop::Lost)?;
            let value = match &variable.value {
                Value::Vector(old) => Value::Vector((0..old.len()).map(|index| value.lane(index)).collect()),
                _ => Value::Whole(Lane::of_degree(value.degree())),
            };
            let condition = conditions.into_iter().skip(variable.conditions).chain(has_left).max();
            variable.value = condition.map_or(value.clone(), |degree| variable.value.either(&value, degree));
            return Ok(());
        }
        let (outer, components, index) = match &**place {
            ExprData::Dot(outer, field) => (outer, swizzle(&field.0), 0),
            ExprData::Bracket(outer, index) => (outer, None, self.value(index)?.degree()),
            _ => return Err(Stop::Lost),
        };
        let whole = match (self.value(outer)?, components) {
            (Value::Vector(mut lanes), Some(components)) => {
                for (from, to) in components.into_iter().enumerate() {
                    *lanes.get_mut(to).ok_or(Stop::Lost)? = value.lane(from);
                }
                Value::Vector(lanes)
            }
            (old, _) => old.either(&Value::scalar(Lane::of_degree(value.degree())), index),
        };
        self.nested(|run| run.store(outer, whole))
    }

    fn invoke(
        &mut self,
        function: &'a ast::FunctionDefinition,
        values: Vec<Value>,
    ) -> Result<(Value, Vec<Value>), Stop> {
        let open = self.conditions.len();
        self.conditions.extend(self.frame.has_left);
        let (variables, conditions) = (self.locals.len(), self.conditions.len());
        let caller = std::mem::replace(&mut self.frame, Frame { variables, conditions, ..Frame::default() });
        for ((name, ty, _), value) in parameters(function).into_iter().zip(values) {
            self.locals.push(Variable { name: name.to_owned(), value: value.into_type(&ty), conditions });
        }
        let ending = self.block(&function.statement.statement_list);
        let after = Vec::from_iter(self.locals.drain(variables..).map(|parameter| parameter.value));
        let Frame { result, has_left, .. } = std::mem::replace(&mut self.frame, caller);
        self.conditions.truncate(open);
        match ending {
            Err(Stop::Discarded) if has_left.is_none() => Err(Stop::Discarded),
            Err(Stop::Lost) => Err(Stop::Lost),
            _ => Ok((
                result.unwrap_or(Value::Whole(Lane::Any)).into_type(&type_name(&function.prototype.ty.ty, false)),
                after,
            )),
        }
    }

    pub fn call(&mut self, name: &str, arguments: &[ast::Expr]) -> Result<Value, Stop> {
        let values = arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>, _>>()?;
        let overloads = self.tree.0.iter().filter_map(|declaration| match &**declaration {
            ast::ExternalDeclarationData::FunctionDefinition(function) if function.prototype.name.0 == name => {
                Some(function)
            }
            _ => None,
        });
        let takes_them = |function: &&ast::FunctionDefinition| {
            let parameters = parameters(function);
            parameters.len() == values.len()
                && values.iter().zip(parameters).all(|(value, (_, ty, _))| fits(value, &ty))
        };
        match (&Vec::from_iter(overloads.filter(takes_them))[..], &values[..]) {
            (&[function], _) => {
                let (result, after) = self.invoke(function, values)?;
                for ((argument, value), (.., is_output)) in arguments.iter().zip(after).zip(parameters(function)) {
                    if is_output {
                        self.store(argument, value)?;
                    }
                }
                Ok(result)
            }
            ([], [Value::Sampler { name: sampler, ty }, at])
                if matches!(name, "texture" | "texture2D") && ty == "sampler2D" =>
            {
                Ok((self.lookup)(sampler, [at.lane(0), at.lane(1)]))
            }
            ([], _) if name != "main" && !WRITERS.contains(&name) => Ok(Value::built_in(name, &values)),
            _ => Err(Stop::Lost),
        }
    }

    /// Evaluates an operand that may be skipped.
    fn value_if(&mut self, degree: u8, expr: &ast::Expr) -> Result<Value, Stop> {
        let mut value = Value::Whole(Lane::Any);
        self.perhaps(degree, |run| run.value(expr).map(|found| value = found))?;
        Ok(value)
    }

    pub fn value(&mut self, expr: &ast::Expr) -> Result<Value, Stop> {
        self.nested(|run| run.evaluate(expr))
    }

    fn evaluate(&mut self, expr: &ast::Expr) -> Result<Value, Stop> {
        if let Some(name) = self.named(expr) {
            return self.find(&name).map(|variable| variable.value.clone()).ok_or(Stop::Lost);
        }
        let number = |number: f32| Value::scalar(Lane::Number(number));
        Ok(match &**expr {
            // Fixed-function state.
            ExprData::Variable(name) if name.0.starts_with("gl_") && !name.0.starts_with("gl_TexCoord") => {
                let is_state = ["Matrix", "Light", "Material", "Plane", "gl_Fog", "Scale", "gl_Max", "gl_DepthRange"];
                Value::Whole(if is_state.iter().any(|part| name.0.contains(part)) { Lane::Flat } else { Lane::Any })
            }
            ExprData::Variable(_) => return Err(Stop::Lost),
            &ExprData::IntConst(whole) => number(whole as f32),
            &ExprData::UIntConst(whole) => number(whole as f32),
            &ExprData::BoolConst(is_true) => number(is_true.into()),
            &ExprData::FloatConst(float) => number(float),
            &ExprData::DoubleConst(double) => number(double as f32),
            ExprData::Unary(op, operand) if !matches!(**op, Unary::Inc | Unary::Dec) => {
                match (&**op, self.value(operand)?) {
                    (Unary::Add, value) => value,
                    (Unary::Minus, value) => operate(&Binary::Mult, &value, &number(-1.0)),
                    (Unary::Not, value) => operate(&Binary::Equal, &value, &number(0.0)),
                    (_, value) => Value::bend(&[&value], |_| None),
                }
            }
            ExprData::Unary(_, place) | ExprData::PostInc(place) | ExprData::PostDec(place) => {
                let value = operate(&Binary::Add, &self.value(place)?, &Value::scalar(Lane::Flat));
                self.store(place, value.clone()).and(Ok(value))?
            }
            ExprData::Binary(op, left, right) => {
                let left = self.value(left)?;
                let may_skip = matches!(**op, Binary::And | Binary::Or);
                operate(op, &left, &if may_skip { self.value_if(left.degree(), right)? } else { self.value(right)? })
            }
            ExprData::Ternary(condition, yes, no) => match self.value(condition)?.lane(0) {
                Lane::Number(holds) => self.value(if holds != 0.0 { yes } else { no })?,
                lane => self.value_if(lane.degree(), yes)?.either(&self.value_if(lane.degree(), no)?, lane.degree()),
            },
            ExprData::Assignment(place, op, from) => {
                let op = match **op {
                    Assign::Equal => None,
                    Assign::Add => Some(Binary::Add),
                    Assign::Sub => Some(Binary::Sub),
                    Assign::Mult => Some(Binary::Mult),
                    Assign::Div => Some(Binary::Div),
                    _ => Some(Binary::Mod),
                };
                let from = self.value(from)?;
                let value = if let Some(op) = op { operate(&op, &self.value(place)?, &from) } else { from };
                self.store(place, value.clone()).and(Ok(value))?
            }
            ExprData::Bracket(outer, index) => match (self.value(outer)?, self.value(index)?.lane(0)) {
                (vector @ Value::Vector(_), Lane::Number(index)) => Value::scalar(vector.lane(index as usize)),
                (outer, index) => Value::Whole(Lane::of_degree(outer.degree() + 2 * index.degree())),
            },
            ExprData::Dot(outer, field) => match (self.value(outer)?, swizzle(&field.0)) {
                (vector @ Value::Vector(_), Some(parts)) => {
                    Value::Vector(parts.into_iter().map(|at| vector.lane(at)).collect())
                }
                (outer, _) => Value::Whole(Lane::of_degree(outer.degree())),
            },
            ExprData::FunCall(callee, arguments) => match &**callee {
                ast::FunIdentifierData::Expr(callee) => match &***callee {
                    ExprData::Variable(name) => self.call(&name.0, arguments)?,
                    _ => return Err(Stop::Lost),
                },
                ast::FunIdentifierData::TypeSpecifier(ty) => {
                    let values =
                        arguments.iter().map(|argument| self.value(argument)).collect::<Result<Vec<_>, _>>()?;
                    Value::construct(&type_name(ty, false), &values)
                }
            },
            ExprData::Comma(first, second) => self.value(first).and_then(|_| self.value(second))?,
        })
    }

    pub fn initial(&mut self, ty: &str, initialiser: Option<&ast::Initializer>) -> Result<Value, Stop> {
        match initialiser.map(|initialiser| &**initialiser) {
            None => Ok(Value::filled(ty, Lane::Unset)),
            Some(ast::InitializerData::Simple(expr)) => Ok(self.value(expr)?.into_type(ty)),
            Some(ast::InitializerData::List(_)) => Err(Stop::Lost),
        }
    }

    fn declare(&mut self, declaration: &ast::Declaration) -> Result<(), Stop> {
        for (name, ty, initialiser) in declared(declaration) {
            let value = self.initial(&ty, initialiser)?;
            self.locals.push(Variable { name: name.to_owned(), value, conditions: self.conditions.len() });
        }
        Ok(())
    }

    fn scoped(&mut self, work: impl FnOnce(&mut Self) -> Result<(), Stop>) -> Result<(), Stop> {
        let count = self.locals.len();
        let result = self.nested(work);
        self.locals.truncate(count);
        result
    }

    fn block(&mut self, statements: &[ast::Statement]) -> Result<(), Stop> {
        self.scoped(|run| statements.iter().try_for_each(|statement| run.statement(statement)))
    }

    /// How often it goes round, and where it leaves, is taken to differ across the sprite.
    fn repeat(&mut self, body: &ast::Statement, expressions: [Option<&ast::Expr>; 2]) -> Result<(), Stop> {
        loop {
            let before = (self.globals.clone(), self.locals.clone());
            self.perhaps(2, |run| run.scoped(|run| run.statement(body)))?;
            expressions.iter().flatten().try_for_each(|expr| self.value_if(2, expr).map(drop))?;
            if before.0 == self.globals && before.1 == self.locals {
                return Ok(());
            }
        }
    }

    fn iterate(&mut self, iteration: &ast::IterationStatement) -> Result<(), Stop> {
        fn test(condition: &ast::Condition) -> Result<&ast::Expr, Stop> {
            if let ast::ConditionData::Expr(expr) = &**condition { Ok(expr) } else { Err(Stop::Lost) }
        }
        match &**iteration {
            IterationStatementData::While(condition, body) => self.repeat(body, [Some(test(condition)?), None]),
            IterationStatementData::DoWhile(body, condition) => self.repeat(body, [Some(condition), None]),
            IterationStatementData::For(start, rest, body) => {
                match &**start {
                    ast::ForInitStatementData::Expression(expr) => {
                        expr.iter().try_for_each(|it| self.value(it).map(drop))?
                    }
                    ast::ForInitStatementData::Declaration(declaration) => self.declare(declaration)?,
                }
                self.repeat(body, [rest.condition.as_ref().map(test).transpose()?, rest.post_expr.as_deref()])
            }
        }
    }

    fn leave(&mut self, result: Option<&ast::Expr>) -> Result<(), Stop> {
        let value = result.map(|expr| self.value(expr)).transpose()?;
        let Frame { conditions, result, has_left, .. } = &mut self.frame;
        *has_left = self.conditions[*conditions..].iter().copied().chain(*has_left).max();
        *result = match (result.take(), value) {
            (Some(earlier), Some(value)) => Some(earlier.either(&value, has_left.unwrap_or(0))),
            (earlier, value) => earlier.or(value),
        };
        Err(Stop::Returned)
    }

    fn statement(&mut self, statement: &ast::Statement) -> Result<(), Stop> {
        match &**statement {
            StatementData::Declaration(declaration) => self.declare(declaration),
            StatementData::Expression(expr) => expr.0.iter().try_for_each(|expr| self.value(expr).map(drop)),
            StatementData::Compound(compound) => self.block(&compound.statement_list),
            StatementData::Selection(selection) => {
                let (yes, no) = match &*selection.rest {
                    SelectionRestStatementData::Statement(yes) => (Some(yes), None),
                    SelectionRestStatementData::Else(yes, no) => (Some(yes), Some(no)),
                };
                let branch = |run: &mut Self, branch: Option<&Box<_>>| {
                    run.scoped(|run| branch.map_or(Ok(()), |statement| run.statement(statement)))
                };
                match self.value(&selection.cond)?.lane(0) {
                    Lane::Number(holds) => branch(self, if holds != 0.0 { yes } else { no }),
                    lane => [yes, no].into_iter().try_for_each(|it| self.perhaps(lane.degree(), |run| branch(run, it))),
                }
            }
            StatementData::Iteration(iteration) => self.scoped(|run| run.iterate(iteration)),
            StatementData::Jump(jump) => match &**jump {
                JumpStatementData::Return(result) => self.leave(result.as_deref()),
                JumpStatementData::Discard => Err(Stop::Discarded),
                // Going on can only add to what the loop may write.
                JumpStatementData::Break | JumpStatementData::Continue => Ok(()),
            },
            StatementData::Switch(_) | StatementData::CaseLabel(_) => Err(Stop::Lost),
        }
    }
}

/// The variables of a declaration, each with its type and its initialiser.
pub fn declared(declaration: &ast::Declaration) -> Vec<(&str, String, Option<&ast::Initializer>)> {
    let ast::DeclarationData::InitDeclaratorList(list) = &**declaration else { return Vec::new() };
    let (head, ty) = (&list.head, |is_array| type_name(&list.head.ty.ty, is_array));
    let first = head.name.iter().map(|name| (&*name.0, ty(head.array_specifier.is_some()), head.initializer.as_ref()));
    let rest = list
        .tail
        .iter()
        .map(|more| (&*more.ident.ident.0, ty(more.ident.array_spec.is_some()), more.initializer.as_ref()));
    first.chain(rest).collect()
}
