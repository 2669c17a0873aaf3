//! The inline checks that make an opcode safe for a value whose type is not known in full.

use piccolo::opcode::{Operation, RCIndex};

use super::emitter::*;
use super::syntax::*;
use super::types::Types;
use super::{Ambient, Flag, LONG_STRING, Trap};

/// A value that has been evaluated.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub place: RCIndex,
    pub types: Types,
    /// Whether it may be a string of more than [`LONG_STRING`] bytes.
    pub may_be_long: bool,
}

impl Operand {
    pub fn new(register: Register, types: Types) -> Self {
        Self { place: register.into(), types, may_be_long: types.contains(Types::STRING) }
    }

    /// Whether an opcode that wants these types can have it, after [`Emitter::trap_if_false`].
    pub fn suits(self, wanted: Types) -> bool {
        self.types.is(wanted) || self.types.is_if_true(wanted) && matches!(self.place, RCIndex::Register(_))
    }
}

impl Emitter<'_, '_> {
    pub fn typed_operand(&mut self, expression: &Expression) -> Emitted<Operand> {
        let types = self.facts.types(expression);
        let is_short = matches!(expression, Expression::String(text) if text.len() <= LONG_STRING);
        let may_be_long = types.contains(Types::STRING) && !is_short;
        Ok(Operand { place: self.operand(expression)?, types, may_be_long })
    }

    /// One instruction, so a test can skip it. It leaves every register as it is.
    pub fn trap(&mut self, trap: Trap, [key, value]: [RCIndex; 2], descriptions: &[&[u8]]) -> Emitted {
        let table = self.upvalue(Captured::Ambient(Ambient::Trap(trap)))?;
        self.emit_described(Operation::SetUpTable { table, key, value }, descriptions, false);
        Ok(())
    }

    /// Has the trap raise the operator's error if an operand is nil or false.
    pub fn trap_if_false(&mut self, trap: Trap, operands: &[Operand], descriptions: &[&[u8]]) -> Emitted {
        for operand in operands.iter().filter(|operand| operand.types.intersects(Types::FALSY)) {
            if let RCIndex::Register(value) = operand.place {
                self.emit(Operation::Test { value, is_true: true });
                self.trap(trap, [operands[0].place, operands[operands.len() - 1].place], descriptions)?;
            }
        }
        Ok(())
    }

    pub fn trap_if_set(&mut self, flag: Flag, trap: Trap, operands: [RCIndex; 2]) -> Emitted {
        let value = self.reserve(1)?;
        self.load_upvalue(value, Captured::Ambient(Ambient::Flag(flag)))?;
        self.emit(Operation::Test { value, is_true: false });
        self.release(value);
        self.trap(trap, operands, &[])
    }

    /// An opcode counts as one unit of work, however long the strings that it compares.
    pub fn pay_for_comparison(&mut self, left: Operand, right: Operand) -> Emitted {
        if left.may_be_long && right.may_be_long {
            self.trap_if_set(Flag::LongStrings, Trap::PayForComparison, [left.place, right.place])?;
        }
        Ok(())
    }

    /// Returns a register with the table that an opcode can index in a value's place. It may be a new one.
    pub fn check_table(
        &mut self,
        value: Register,
        types: Types,
        description: &[u8],
        is_store: bool,
    ) -> Emitted<Register> {
        if types.is(Types::TABLE) {
            return Ok(value);
        }
        let table = self.upvalue(Captured::Ambient(Ambient::CheckedTables))?;
        let dest = if types.is_if_true(Types::TABLE) {
            // The lookup is then reached only to fail.
            self.emit(Operation::Test { value, is_true: true });
            value
        } else {
            self.reserve(1)?
        };
        self.emit_described(
            Operation::GetUpTable { dest, table, key: value.into() },
            &[description],
            is_store,
        );
        Ok(dest)
    }

    /// Replaces a value with a function that does what calling the value does, which may be to fail.
    pub fn check_function(&mut self, value: Register, types: Types, description: &[u8]) -> Emitted {
        if types.is(Types::FUNCTION) {
            return Ok(());
        }
        let table = self.upvalue(Captured::Ambient(Ambient::CheckedFunctions))?;
        if types.is_if_true(Types::FUNCTION) {
            self.emit(Operation::Test { value, is_true: true });
        }
        let look_up = Operation::GetUpTable { dest: value, table, key: value.into() };
        self.emit_described(look_up, &[description], false);
        Ok(())
    }
}
