//! Code for operators and conditions.

use piccolo::opcode::{Operation, RCIndex};

use super::emitter::*;
use super::expressions::count;
use super::syntax::*;
use super::{Helper, Mode};

/// Adding it changes no number, but makes a float of an integer or of a string.
const IDENTITY: f64 = -0.0;

#[derive(Clone, Copy)]
struct Operand {
    place: RCIndex,
    is_number: bool,
    is_literal: bool,
}

impl Emitter<'_, '_> {
    fn typed_operand(&mut self, expression: &Expression) -> Emitted<Operand> {
        let (is_number, is_literal) = (self.numbers.includes(expression), self.literal(expression).is_some());
        Ok(Operand { place: self.operand(expression)?, is_number, is_literal })
    }

    pub fn negate(&mut self, dest: Register, inner: &Expression, line: Line) -> Emitted<Register> {
        let source = self.in_register(inner)?;
        self.line = line;
        if self.mode == Mode::Exact && !self.numbers.includes(inner) {
            return self.help(Helper::Negate, &[source.into()], &[self.describe(inner, &[])]);
        }
        self.emit(Operation::Minus { dest, source });
        Ok(dest)
    }

    pub fn length(&mut self, dest: Register, inner: &Expression, line: Line) -> Emitted<Register> {
        let source = self.in_register(inner)?;
        self.line = line;
        if self.mode == Mode::Exact {
            return self.help(Helper::Length, &[source.into()], &[self.describe(inner, &[])]);
        }
        let (integer, right) = (self.reserve(1)?, self.number(IDENTITY)?);
        self.emit(Operation::Length { dest: integer, source });
        self.emit(Operation::Add { dest, left: integer.into(), right });
        Ok(dest)
    }

    pub fn arithmetic(
        &mut self,
        last_dest: Register,
        first: &Expression,
        chain: &Chain<Arithmetic>,
    ) -> Emitted<Register> {
        let (scratch, mut description) = (self.top(), self.describe(first, &[]));
        let mut left = self.typed_operand(first)?;
        for (index, (operator, second, line)) in chain.iter().enumerate() {
            let right = self.typed_operand(second)?;
            let dest = if index + 1 == chain.len() { last_dest } else { scratch };
            let is_native = self.mode == Mode::Plain || left.is_number && right.is_number;
            self.line = *line;
            if is_native {
                self.native_arithmetic(dest, *operator, left.place, right.place)?;
            } else {
                let more = [count(*operator as usize), description, self.describe(second, &[])];
                let result = self.help(Helper::Arithmetic, &[left.place, right.place], &more)?;
                self.copy(dest, result.into());
            }
            self.release(scratch);
            (left, description) = (
                Operand { place: self.reserve(1)?.into(), is_number: is_native, is_literal: false },
                Literal::Nil,
            );
        }
        Ok(last_dest)
    }

    fn native_arithmetic(
        &mut self,
        dest: Register,
        operator: Arithmetic,
        left: RCIndex,
        right: RCIndex,
    ) -> Emitted {
        let operation = match operator {
            Arithmetic::Add => Operation::Add { dest, left, right },
            Arithmetic::Subtract => Operation::Sub { dest, left, right },
            Arithmetic::Multiply => Operation::Mul { dest, left, right },
            Arithmetic::Divide => Operation::Div { dest, left, right },
            Arithmetic::Power => Operation::Pow { dest, left, right },
            // piccolo's own rounds differently.
            Arithmetic::Modulo => {
                let whole = self.reserve(1)?;
                self.emit(Operation::IDiv { dest: whole, left, right });
                self.emit(Operation::Mul { dest: whole, left: whole.into(), right });
                Operation::Sub { dest, left, right: whole.into() }
            }
        };
        self.emit(operation);
        Ok(())
    }

    /// `and` and `or` as values.
    pub fn first_that_is(&mut self, all: &[Expression], truth: bool) -> Emitted<Register> {
        let (value, mut decided) = (self.reserve(1)?, Jumps::new());
        for (index, expression) in all.iter().enumerate() {
            if index > 0 {
                decided.push(self.jump_if(value, truth));
            }
            self.evaluate(value, expression)?;
        }
        self.land(decided).map(|()| value)
    }

    fn jump_if(&mut self, value: Register, truth: bool) -> usize {
        self.emit(Operation::Test { value, is_true: !truth });
        self.jump(None)
    }

    pub fn comparison_value(
        &mut self,
        first: &Expression,
        chain: &[(Comparison, Expression, Line)],
    ) -> Emitted<Register> {
        let dest = self.top();
        let mut left = self.typed_operand(first)?;
        for link in chain {
            let holds = self.compare(left, link, true)?;
            self.release(dest);
            left = Operand { place: self.reserve(1)?.into(), is_number: false, is_literal: false };
            self.emit(Operation::LoadBool { dest, value: false, skip_next: true });
            self.land(holds)?;
            self.emit(Operation::LoadBool { dest, value: true, skip_next: false });
        }
        Ok(dest)
    }

    /// Jumps if the condition's truth is `truth`, and goes on otherwise.
    pub fn branch(&mut self, condition: &Expression, truth: bool) -> Emitted<Jumps> {
        let top = self.top();
        let jumps = match condition {
            Expression::Parenthesized(inner) => self.branch(inner, truth)?,
            Expression::Not(inner) => self.branch(inner, !truth)?,
            Expression::Boolean(value) => (*value == truth).then(|| self.jump(None)).into_iter().collect(),
            Expression::Number(_) if !truth => Jumps::new(),
            Expression::Compare(first, chain) if chain.len() == 1 => {
                let left = self.typed_operand(first)?;
                self.compare(left, &chain[0], truth)?
            }
            Expression::And(all) | Expression::Or(all) => {
                let (deciding, mut early) = (matches!(condition, Expression::Or(_)), Jumps::new());
                for expression in &all[..all.len() - 1] {
                    early.extend(self.branch(expression, deciding)?);
                }
                let mut jumps = self.branch(&all[all.len() - 1], truth)?;
                if deciding == truth {
                    jumps.extend(early)
                } else {
                    self.land(early)?
                }
                jumps
            }
            _ => {
                let value = self.in_register(condition)?;
                vec![self.jump_if(value, truth)]
            }
        };
        self.release(top);
        Ok(jumps)
    }

    fn compare(
        &mut self,
        left: Operand,
        link: &(Comparison, Expression, Line),
        truth: bool,
    ) -> Emitted<Jumps> {
        let right = self.typed_operand(&link.1)?;
        self.line = link.2;
        match link.0 {
            Comparison::Equal => self.equal(left, right, truth),
            Comparison::NotEqual => self.equal(left, right, !truth),
            Comparison::Less => self.order(Helper::Less, left, right, truth),
            Comparison::LessOrEqual => self.order(Helper::LessOrEqual, left, right, truth),
            Comparison::Greater => self.order(Helper::Less, right, left, truth),
            Comparison::GreaterOrEqual => self.order(Helper::LessOrEqual, right, left, truth),
        }
    }

    fn equal(&mut self, left: Operand, right: Operand, truth: bool) -> Emitted<Jumps> {
        if self.mode == Mode::Plain || [left, right].iter().any(|it| it.is_literal || it.is_number) {
            self.emit(Operation::Eq { skip_if: !truth, left: left.place, right: right.place });
            return Ok(vec![self.jump(None)]);
        }
        let result = self.help(Helper::Equal, &[left.place, right.place], &[])?;
        Ok(vec![self.jump_if(result, truth)])
    }

    /// piccolo would compare a number with a string that spells one, which Lua refuses.
    fn order(&mut self, helper: Helper, left: Operand, right: Operand, truth: bool) -> Emitted<Jumps> {
        let unknown: Vec<_> = [left, right].into_iter().filter(|it| !it.is_number).collect();
        let (left, right, skip_if) = (left.place, right.place, !truth);
        let native = match helper {
            Helper::Less => Operation::Less { skip_if, left, right },
            _ => Operation::LessEq { skip_if, left, right },
        };
        match unknown[..] {
            [] => {}
            [only] if self.mode == Mode::Plain => {
                let (dest, identity) = (self.reserve(1)?, self.number(IDENTITY)?);
                self.emit(Operation::Add { dest, left: only.place, right: identity });
                self.insist(Operation::Eq { skip_if: true, left: only.place, right: dest.into() })?;
            }
            _ => {
                let result = self.help(helper, &[left, right], &[])?;
                return Ok(vec![self.jump_if(result, truth)]);
            }
        }
        self.emit(native);
        Ok(vec![self.jump(None)])
    }
}
