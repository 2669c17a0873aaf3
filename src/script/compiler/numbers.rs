//! Which variables and expressions can only be numbers.

use super::Mode;
use super::syntax::*;

pub struct Numbers {
    mode: Mode,
    is_number: Vec<bool>,
    changed: bool,
}

/// Each pass can only find more variables that are not numbers. A chain longer than this gives up.
const MAX_PASSES: usize = 8;

impl Numbers {
    pub fn of(chunk: &Chunk, mode: Mode) -> Self {
        let mut numbers = Self { mode, is_number: vec![true; chunk.variables.len()], changed: true };
        for _ in 0..MAX_PASSES {
            if !std::mem::take(&mut numbers.changed) {
                return numbers;
            }
            numbers.function(&chunk.main);
        }
        numbers.is_number.fill(false);
        numbers
    }

    pub fn includes(&self, expression: &Expression) -> bool {
        // In plain code, arithmetic gives a number or fails.
        let given = |operand: &Expression| self.mode == Mode::Plain || self.includes(operand);
        match expression {
            Expression::Number(_) => true,
            Expression::Local(variable) => self.is_number[*variable],
            // Lua 5.1 has `__len` only for userdata, which scripts cannot make.
            Expression::Length(..) => true,
            Expression::Parenthesized(inner) => self.includes(inner),
            Expression::Negate(inner, _) => given(inner),
            Expression::Arithmetic(first, chain) => {
                given(first) && chain.iter().all(|(_, operand, _)| given(operand))
            }
            _ => false,
        }
    }

    fn assign(&mut self, variable: Variable, value: Option<&Expression>) {
        if self.is_number[variable] && !value.is_some_and(|value| self.includes(value)) {
            (self.is_number[variable], self.changed) = (false, true);
        }
    }

    fn function(&mut self, function: &Function) {
        let arg = function.arg.map(|(arg, _)| arg);
        function.parameters.iter().copied().chain(arg).for_each(|parameter| self.assign(parameter, None));
        self.block(&function.body);
    }

    fn block(&mut self, block: &Block) {
        block.iter().for_each(|(_, statement)| self.statement(statement));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Local(variables, values) => {
                variables.iter().enumerate().for_each(|(index, it)| self.assign(*it, values.get(index)));
                self.all(values);
            }
            Statement::LocalFunction(variable, function) => {
                self.assign(*variable, None);
                self.function(function);
            }
            Statement::Assign(targets, values) => {
                for (index, target) in targets.iter().enumerate() {
                    if let Expression::Local(variable) = target {
                        self.assign(*variable, values.get(index));
                    }
                }
                self.all(targets);
                self.all(values);
            }
            Statement::Call(call) => self.visit(call),
            Statement::Do(body) => self.block(body),
            Statement::While(condition, body) | Statement::Repeat(body, condition) => {
                self.visit(condition);
                self.block(body);
            }
            Statement::If(branches, otherwise) => {
                for (condition, body) in branches {
                    self.visit(condition);
                    self.block(body);
                }
                self.block(otherwise);
            }
            Statement::NumericFor(_, bounds, body) => {
                self.all(&bounds[..]);
                self.block(body);
            }
            Statement::GenericFor(variables, sources, body) => {
                variables.iter().for_each(|variable| self.assign(*variable, None));
                self.all(sources);
                self.block(body);
            }
            Statement::Return(values) => self.all(values),
            Statement::Break => {}
        }
    }

    fn all(&mut self, expressions: &[Expression]) {
        expressions.iter().for_each(|expression| self.visit(expression));
    }

    /// Finds the functions within an expression, whose bodies may assign.
    fn visit(&mut self, expression: &Expression) {
        use Expression as E;
        match expression {
            E::Nil
            | E::Boolean(_)
            | E::Number(_)
            | E::String(_)
            | E::Varargs
            | E::Local(_)
            | E::Global(..) => {}
            E::Function(function) => self.function(function),
            E::Parenthesized(inner) | E::Not(inner) | E::Negate(inner, _) | E::Length(inner, _) => {
                self.visit(inner)
            }
            E::Concatenate(all, _) | E::And(all) | E::Or(all) => self.all(all),
            E::Arithmetic(first, chain) => {
                chain.iter().map(|it| &it.1).chain([&**first]).for_each(|it| self.visit(it))
            }
            E::Compare(first, chain) => {
                chain.iter().map(|it| &it.1).chain([&**first]).for_each(|it| self.visit(it))
            }
            E::Table(fields) => fields.iter().for_each(|field| match field {
                Field::Item(value) => self.visit(value),
                Field::Keyed(key, value) => [key, value].into_iter().for_each(|it| self.visit(it)),
            }),
            E::Suffixed(base, suffixes) => {
                self.visit(base);
                suffixes.iter().for_each(|(suffix, _)| match suffix {
                    Suffix::Index(key) => self.visit(key),
                    Suffix::Call(arguments) | Suffix::Method(_, arguments) => self.all(arguments),
                });
            }
        }
    }
}
