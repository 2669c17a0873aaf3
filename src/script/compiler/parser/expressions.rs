//! Lua 5.1's grammar: expressions.

use super::{Parsed, Parser};
use crate::script::compiler::lexer::Token;
use crate::script::compiler::syntax::*;

const UNARY_PRIORITY: u8 = 8;

#[derive(Clone, Copy)]
enum Operator {
    Or,
    And,
    Compare(Comparison),
    Concatenate,
    Arithmetic(Arithmetic),
}

/// An operator, and how tightly it binds to its left and to its right.
fn binary_operator(symbol: &str) -> Option<(Operator, u8, u8)> {
    let compare = |comparison| (Operator::Compare(comparison), 3, 3);
    let arithmetic = |operator, priority| (Operator::Arithmetic(operator), priority, priority);
    Some(match symbol {
        "or" => (Operator::Or, 1, 1),
        "and" => (Operator::And, 2, 2),
        "==" => compare(Comparison::Equal),
        "~=" => compare(Comparison::NotEqual),
        "<" => compare(Comparison::Less),
        "<=" => compare(Comparison::LessOrEqual),
        ">" => compare(Comparison::Greater),
        ">=" => compare(Comparison::GreaterOrEqual),
        ".." => (Operator::Concatenate, 5, 4),
        "+" => arithmetic(Arithmetic::Add, 6),
        "-" => arithmetic(Arithmetic::Subtract, 6),
        "*" => arithmetic(Arithmetic::Multiply, 7),
        "/" => arithmetic(Arithmetic::Divide, 7),
        "%" => arithmetic(Arithmetic::Modulo, 7),
        "^" => (Operator::Arithmetic(Arithmetic::Power), 10, 9),
        _ => return None,
    })
}

/// What Lua computes while it compiles.
fn fold(operator: Operator, left: &Expression, right: &Expression) -> Option<f64> {
    let (Operator::Arithmetic(operator), Expression::Number(left), Expression::Number(right)) =
        (operator, left, right)
    else {
        return None;
    };
    let divides_by_zero = matches!(operator, Arithmetic::Divide | Arithmetic::Modulo) && *right == 0.0;
    Some(operator.apply(*left, *right)).filter(|result| !result.is_nan() && !divides_by_zero)
}

fn with<T>(mut list: Vec<T>, last: T) -> Vec<T> {
    list.push(last);
    list
}

fn combine(operator: Operator, left: Expression, right: Expression, line: Line) -> Expression {
    use Expression as E;
    match (operator, left) {
        (Operator::And | Operator::Or, left)
            if left.constant_truth() == Some(matches!(operator, Operator::And))
                && right.constant_truth().is_some() =>
        {
            right
        }
        (Operator::Or, E::Or(all)) => E::Or(with(all, right)),
        (Operator::Or, left) => E::Or(vec![left, right]),
        (Operator::And, E::And(all)) => E::And(with(all, right)),
        (Operator::And, left) => E::And(vec![left, right]),
        (Operator::Compare(it), E::Compare(first, chain)) => {
            E::Compare(first, with(chain, (it, right, line)))
        }
        (Operator::Compare(it), left) => E::Compare(left.into(), vec![(it, right, line)]),
        (Operator::Arithmetic(it), E::Arithmetic(first, chain)) => {
            E::Arithmetic(first, with(chain, (it, right, line)))
        }
        (Operator::Arithmetic(it), left) => E::Arithmetic(left.into(), vec![(it, right, line)]),
        (Operator::Concatenate, left) => {
            let mut parts = if let E::Concatenate(parts, _) = right { parts } else { vec![right] };
            parts.insert(0, left);
            E::Concatenate(parts, line)
        }
    }
}

impl Parser<'_> {
    pub(super) fn expressions(&mut self) -> Parsed<Vec<Expression>> {
        let mut all = vec![self.expression()?];
        while self.accept(",")? {
            all.push(self.expression()?);
        }
        Ok(all)
    }

    pub(super) fn expression(&mut self) -> Parsed<Expression> {
        self.binding_above(0).inspect(|value| self.note_loaded(value))
    }

    /// Lua does not load a number of which only the truth matters.
    pub(super) fn condition(&mut self) -> Parsed<Expression> {
        self.binding_above(0)
    }

    /// Marks the point where Lua's compiler would load a value, which decides [`Function::zero`].
    fn note_loaded(&mut self, value: &Expression) {
        if let Expression::Number(zero @ 0.0) = value.last_alternative() {
            self.current.function.zero.get_or_insert(*zero);
        }
    }

    fn binary(&mut self, operator: Operator, left: Expression, priority: u8) -> Parsed<Expression> {
        let may_fold = matches!((operator, &left), (Operator::Arithmetic(_), Expression::Number(_)));
        if !may_fold && !matches!(operator, Operator::And) {
            self.note_loaded(&left);
        }
        let right = self.binding_above(priority)?;
        if let Some(number) = fold(operator, &left, &right) {
            return Ok(Expression::Number(number));
        }
        if !matches!(operator, Operator::And | Operator::Or) {
            self.note_loaded(&right);
            self.note_loaded(&left);
        }
        Ok(combine(operator, left, right, self.last_line))
    }

    fn binding_above(&mut self, floor: u8) -> Parsed<Expression> {
        self.descend()?;
        let mut left = self.operand()?;
        while let Some((operator, _, priority)) = binary_operator(self.symbol()).filter(|it| it.1 > floor) {
            self.advance()?;
            left = self.binary(operator, left, priority)?;
        }
        self.nesting -= 1;
        Ok(left)
    }

    fn operand(&mut self) -> Parsed<Expression> {
        let literal = match self.token.clone() {
            Token::Number(number) => Expression::Number(number),
            Token::String(text) => Expression::String(text),
            Token::Symbol("nil") => Expression::Nil,
            Token::Symbol(word @ ("true" | "false")) => Expression::Boolean(word == "true"),
            Token::Symbol("...") if self.current.function.has_varargs => {
                self.current.function.arg = self.current.function.arg.map(|(arg, _)| (arg, false));
                Expression::Varargs
            }
            Token::Symbol("...") => {
                return Err(self.lexer.error("cannot use '...' outside a vararg function"));
            }
            Token::Symbol("{") => return self.table(),
            Token::Symbol("function") => {
                self.advance()?;
                return self.function(false, self.lexer.line).map(Expression::Function);
            }
            Token::Symbol(operator @ ("not" | "-" | "#")) => {
                self.advance()?;
                return Ok(match (operator, self.binding_above(UNARY_PRIORITY)?) {
                    ("-", Expression::Number(number)) => Expression::Number(-number),
                    ("not", inner) if let Some(truth) = inner.constant_truth() => Expression::Boolean(!truth),
                    ("not", inner) => Expression::Not(inner.into()),
                    (_, inner) => {
                        self.note_loaded(&inner);
                        let operation = if operator == "-" { Expression::Negate } else { Expression::Length };
                        operation(inner.into(), self.last_line)
                    }
                });
            }
            _ => return self.suffixed(),
        };
        self.advance().map(|_| literal)
    }

    fn primary(&mut self) -> Parsed<Expression> {
        let line = self.lexer.line;
        if matches!(self.token, Token::Name(_)) {
            return self.name().map(|name| self.resolve(name));
        }
        if !self.accept("(")? {
            return Err(self.lexer.error("unexpected symbol"));
        }
        let inner = self.binding_above(0)?;
        self.close(")", "(", line)?;
        Ok(if matches!(inner, Expression::Number(_)) {
            inner
        } else {
            Expression::Parenthesized(inner.into())
        })
    }

    pub(super) fn suffixed(&mut self) -> Parsed<Expression> {
        let (base, mut suffixes) = (self.primary()?, Vec::new());
        loop {
            let line = self.lexer.line;
            if matches!(self.token, Token::String(_) | Token::Symbol("." | "[" | ":" | "(" | "{")) {
                self.note_loaded(&base);
            }
            let suffix = if self.accept(".")? {
                Suffix::Index(Expression::String(self.name()?))
            } else if self.symbol() == "[" {
                Suffix::Index(self.bracketed()?)
            } else if self.accept(":")? {
                Suffix::Method(self.name()?, self.arguments()?)
            } else if matches!(self.token, Token::String(_) | Token::Symbol("(" | "{")) {
                Suffix::Call(self.arguments()?)
            } else {
                return Ok(if suffixes.is_empty() {
                    base
                } else {
                    Expression::Suffixed(base.into(), suffixes)
                });
            };
            suffixes.push((suffix, line));
        }
    }

    fn bracketed(&mut self) -> Parsed<Expression> {
        self.expect("[")?;
        let key = self.expression()?;
        self.expect("]").map(|()| key)
    }

    fn arguments(&mut self) -> Parsed<Vec<Expression>> {
        let line = self.lexer.line;
        match self.token {
            Token::String(_) | Token::Symbol("{") => Ok(vec![self.operand()?]),
            Token::Symbol("(") if line != self.last_line => {
                Err(self.lexer.error("ambiguous syntax (function call x new statement)"))
            }
            Token::Symbol("(") => {
                self.advance()?;
                let all = if self.symbol() == ")" { Vec::new() } else { self.expressions()? };
                self.close(")", "(", line).map(|()| all)
            }
            _ => Err(self.lexer.error("function arguments expected")),
        }
    }

    fn table(&mut self) -> Parsed<Expression> {
        let (line, mut fields) = (self.lexer.line, Vec::new());
        self.expect("{")?;
        while self.symbol() != "}" {
            let key = match self.token {
                Token::Name(_) if self.lexer.clone().next()? == Token::Symbol("=") => {
                    Some(Expression::String(self.name()?))
                }
                Token::Symbol("[") => Some(self.bracketed()?),
                _ => None,
            };
            fields.push(match key {
                Some(key) => {
                    self.expect("=").and_then(|()| self.expression()).map(|it| Field::Keyed(key, it))?
                }
                None => Field::Item(self.expression()?),
            });
            if !self.accept(",")? && !self.accept(";")? {
                break;
            }
        }
        self.close("}", "{", line).map(|()| Expression::Table(fields))
    }
}
