//! Code for operators and conditions.

use piccolo::opcode::{Operation, RCIndex};

use super::checks::Operand;
use super::emitter::*;
use super::syntax::*;
use super::types::Types;
use super::{Helper, Trap};

/// Adding it changes no number, but makes a float of an integer.
const IDENTITY: f64 = -0.0;

impl Emitter<'_, '_> {
    pub fn negate(&mut self, dest: Register, inner: &Expression, line: Line) -> Emitted<Register> {
        let source = self.in_register(inner)?;
        let (operand, description) =
            (Operand::new(source, self.facts.types(inner)), self.describe(inner, &[]));
        self.line = line;
        if !operand.suits(Types::NUMBER) {
            return self.help(Helper::Negate, &[operand.place], &[&description]);
        }
        self.trap_if_false(Trap::Arithmetic, &[operand], &[&description])?;
        self.emit(Operation::Minus { dest, source });
        Ok(dest)
    }

    pub fn length(&mut self, dest: Register, inner: &Expression, line: Line) -> Emitted<Register> {
        let source = self.in_register(inner)?;
        let (operand, description) =
            (Operand::new(source, self.facts.types(inner)), self.describe(inner, &[]));
        self.line = line;
        if !operand.suits(Types::TABLE | Types::STRING) {
            return self.help(Helper::Length, &[operand.place], &[&description]);
        }
        self.trap_if_false(Trap::Length, &[operand], &[&description])?;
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
            let descriptions = [&description[..], &self.describe(second, &[])];
            self.line = *line;
            if left.suits(Types::NUMBER) && right.suits(Types::NUMBER) {
                self.trap_if_false(Trap::Arithmetic, &[left, right], &descriptions)?;
                self.native_arithmetic(dest, *operator, left.place, right.place)?;
            } else {
                let result =
                    self.help(Helper::Arithmetic(*operator), &[left.place, right.place], &descriptions)?;
                self.copy(dest, result.into());
            }
            self.release(scratch);
            let types = self.facts.of_operator(Types::NUMBER, || left.types | right.types);
            left = Operand::new(self.reserve(1)?, types);
            description.clear();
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
            left = Operand::new(self.reserve(1)?, Types::BOOLEAN);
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
        self.pay_for_comparison(left, right)?;
        self.emit(Operation::Eq { skip_if: !truth, left: left.place, right: right.place });
        Ok(vec![self.jump(None)])
    }

    /// piccolo would compare a number with a string that spells one, which Lua refuses.
    fn order(&mut self, helper: Helper, left: Operand, right: Operand, truth: bool) -> Emitted<Jumps> {
        if ![Types::NUMBER, Types::STRING].into_iter().any(|types| left.suits(types) && right.suits(types)) {
            let result = self.help(helper, &[left.place, right.place], &[])?;
            return Ok(vec![self.jump_if(result, truth)]);
        }
        self.trap_if_false(Trap::Order, &[left, right], &[])?;
        self.pay_for_comparison(left, right)?;
        let (left, right, skip_if) = (left.place, right.place, !truth);
        self.emit(match helper {
            Helper::Less => Operation::Less { skip_if, left, right },
            _ => Operation::LessEq { skip_if, left, right },
        });
        Ok(vec![self.jump(None)])
    }
}
