//! Code for values: literals, variables, lists and table constructors.

use piccolo::opcode::{Operation, RCIndex};
use piccolo::types::VarCount;

use super::Helper;
use super::calls::Results;
use super::emitter::*;
use super::syntax::*;

/// A constructor's values go to the table when they fill this many registers.
const FIELDS_AT_ONCE: u8 = 24;

fn count(value: usize) -> Literal {
    Literal::Number((value as f64).to_bits())
}

pub(super) fn description(kind: &str, name: &[u8]) -> Vec<u8> {
    [kind.as_bytes(), b" '", crate::resp::until_nul(name), b"'"].concat()
}

impl Emitter<'_, '_> {
    pub fn literal(&self, expression: &Expression) -> Option<Literal> {
        Some(match expression {
            Expression::Nil => Literal::Nil,
            Expression::Boolean(value) => Literal::Boolean(*value),
            Expression::Number(zero @ 0.0) => Literal::Number(self.frame.zero.unwrap_or(*zero).to_bits()),
            Expression::Number(value) => Literal::Number(value.to_bits()),
            Expression::String(text) => Literal::String(text.clone()),
            _ => return None,
        })
    }

    /// How an error names a value, such as `local 'x'`.
    pub fn describe(&self, expression: &Expression, suffixes: &[(Suffix, Line)]) -> Vec<u8> {
        let (kind, name) = match (expression, suffixes) {
            (_, [.., (Suffix::Index(Expression::String(name)), _)]) => ("field", name),
            (Expression::Suffixed(base, suffixes), []) => return self.describe(base, suffixes),
            (Expression::Parenthesized(inner), []) => return self.describe(inner, &[]),
            (Expression::Global(name, _), []) => ("global", name),
            (Expression::Local(it), []) => {
                (self.register_of(*it).map_or("upvalue", |_| "local"), &self.variables[*it].name)
            }
            _ => return Vec::new(),
        };
        description(kind, name)
    }

    /// Evaluates into a new register.
    pub fn push(&mut self, expression: &Expression) -> Emitted<Register> {
        let dest = self.reserve(1)?;
        self.evaluate(dest, expression).map(|()| dest)
    }

    /// As in Lua, a local is used where it is, and so is read when its operator runs.
    pub fn in_register(&mut self, expression: &Expression) -> Emitted<Register> {
        match expression {
            Expression::Local(variable) if let Some(register) = self.register_of(*variable) => Ok(register),
            Expression::Parenthesized(inner) => self.in_register(inner),
            _ => self.push(expression),
        }
    }

    pub fn operand(&mut self, expression: &Expression) -> Emitted<RCIndex> {
        match self.literal(expression) {
            Some(literal) => self.constant(literal),
            None => self.in_register(expression).map(RCIndex::from),
        }
    }

    /// Whether `dest` is the newest register and no variable's, so that work can go on in it and above.
    fn is_scratch(&self, dest: Register) -> bool {
        dest.0 + 1 == self.frame.top && self.frame.locals.last().is_none_or(|(_, register)| *register != dest)
    }

    /// A variable's register changes only with the last instruction.
    pub fn evaluate(&mut self, dest: Register, expression: &Expression) -> Emitted {
        let top = self.top();
        if self.is_scratch(dest) {
            self.release(dest);
        }
        let result = self.evaluate_near(dest, expression)?;
        self.copy(dest, result.into());
        self.release(top);
        Ok(())
    }

    /// Leaves the value in `dest` if that takes no extra step, and returns where it is.
    fn evaluate_near(&mut self, dest: Register, expression: &Expression) -> Emitted<Register> {
        use Expression as E;
        match expression {
            E::Nil | E::Boolean(_) | E::Number(_) | E::String(_) => {
                let literal = self.literal(expression).unwrap_or(Literal::Nil);
                self.load(dest, literal)?;
            }
            E::Varargs => _ = self.emit(Operation::VarArgs { dest, count: VarCount::constant(1) }),
            E::Local(variable) => match self.register_of(*variable) {
                Some(register) => return Ok(register),
                None => self.load_upvalue(dest, Captured::Variable(*variable))?,
            },
            E::Function(function) => self.closure(dest, function)?,
            E::Parenthesized(inner) => return self.evaluate_near(dest, inner),
            E::Global(..) => return self.suffixed(expression, &[], Results::Exactly(1)),
            E::Suffixed(base, suffixes) => return self.suffixed(base, suffixes, Results::Exactly(1)),
            E::Table(fields) => return self.table(fields),
            E::Not(inner) => {
                let source = self.in_register(inner)?;
                self.emit(Operation::Not { dest, source });
            }
            E::Negate(inner, line) => return self.negate(dest, inner, *line),
            E::Length(inner, line) => return self.length(dest, inner, *line),
            E::Arithmetic(first, chain) => return self.arithmetic(dest, first, chain),
            E::Compare(first, chain) => return self.comparison_value(first, chain),
            E::And(all) | E::Or(all) => return self.first_that_is(all, matches!(expression, E::Or(_))),
            E::Concatenate(parts, line) => {
                let helper = self.open_helper(Helper::Concatenate)?;
                parts.iter().try_for_each(|part| self.push(part).map(drop))?;
                self.line = *line;
                let descriptions: Vec<_> = parts.iter().map(|part| self.describe(part, &[])).collect();
                let descriptions: Vec<_> = descriptions.iter().map(Vec::as_slice).collect();
                return self.close_helper(helper, false, 1, &descriptions).map(|()| helper);
            }
        }
        Ok(dest)
    }

    fn push_many(&mut self, expression: &Expression, results: Results) -> Emitted {
        if let Expression::Suffixed(base, suffixes) = expression {
            return self.suffixed(base, suffixes, results).map(drop);
        }
        let dest = self.reserve(results.registers())?;
        self.emit(Operation::VarArgs { dest, count: results.count() });
        Ok(())
    }

    /// Returns whether the number of values is open. If so, the next instruction that looks at them must
    /// be a call or a return, and none before it may touch a register above them.
    pub fn push_all(&mut self, expressions: &[Expression]) -> Emitted<bool> {
        let is_open = expressions.last().is_some_and(Expression::has_many_values);
        let (single, many) = expressions.split_at(expressions.len() - usize::from(is_open));
        single.iter().try_for_each(|expression| self.push(expression).map(drop))?;
        many.iter().try_for_each(|expression| self.push_many(expression, Results::All))?;
        Ok(is_open)
    }

    /// Fills `wanted` new registers, and returns the first.
    pub fn push_exactly(&mut self, expressions: &[Expression], wanted: usize) -> Emitted<Register> {
        let first = self.top();
        for (index, expression) in expressions.iter().enumerate() {
            if index + 1 == expressions.len() && expression.has_many_values() {
                self.push_many(expression, Results::Exactly(wanted.saturating_sub(index).min(254) as u8))?;
            } else {
                self.push(expression)?;
            }
        }
        let (dest, missing) = (self.top(), wanted.saturating_sub((self.frame.top - first.0).into()));
        self.release(first);
        self.reserve(wanted)?;
        if missing > 0 {
            self.emit(Operation::LoadNil { dest, count: missing as u8 });
        }
        Ok(first)
    }

    fn push_fields(&mut self, fields: &[Field], is_open: bool) -> Emitted {
        fields.iter().enumerate().try_for_each(|(index, field)| match field {
            Field::Keyed(key, value) => [key, value].into_iter().try_for_each(|it| self.push(it).map(drop)),
            Field::Item(value) if is_open && index + 1 == fields.len() => self.push_many(value, Results::All),
            Field::Item(value) => self.push(value).map(drop),
        })
    }

    /// Unless it is a short list or record, each batch for the helpers is some pairs and then some items.
    fn table(&mut self, fields: &[Field]) -> Emitted<Register> {
        let is_pair = |field: &&Field| matches!(field, Field::Keyed(..));
        let all_pairs = fields.iter().filter(is_pair).count();
        let ends_open = matches!(fields.last(), Some(Field::Item(last)) if last.has_many_values());
        let is_record = fields.iter().all(|it| matches!(it, Field::Keyed(Expression::String(_), _)));
        if (is_record || all_pairs == 0) && fields.len() + all_pairs <= FIELDS_AT_ONCE.into() {
            let helper = self.open_helper(if is_record { Helper::NewRecord } else { Helper::NewList })?;
            self.push_fields(fields, ends_open)?;
            return self.close_helper(helper, ends_open, 1, &[]).map(|()| helper);
        }
        let (table, mut rest, mut items_so_far) = (self.top(), fields, 0);
        loop {
            let is_first = rest.len() == fields.len();
            let pairs = rest.iter().take(usize::from(FIELDS_AT_ONCE / 2)).take_while(is_pair).count();
            let items =
                rest[pairs..].iter().take(FIELDS_AT_ONCE.into()).take_while(|it| !is_pair(it)).count();
            let batch = rest.split_off(..pairs + items).unwrap_or_default();
            let helper = self.open_helper(if is_first { Helper::NewTable } else { Helper::FillTable })?;
            let header = [(); 3].map(|()| self.reserve(1));
            let [first, second, third] = header;
            if is_first {
                self.load(first?, count(fields.len() - all_pairs - usize::from(ends_open)))?;
            } else {
                self.copy(first?, table.into());
            }
            self.load(second?, count(if is_first { all_pairs } else { items_so_far }))?;
            self.load(third?, count(pairs))?;
            let is_open = ends_open && rest.is_empty();
            self.push_fields(batch, is_open)?;
            self.close_helper(helper, is_open, is_first.into(), &[])?;
            items_so_far += items;
            if rest.is_empty() {
                return Ok(table);
            }
        }
    }
}
