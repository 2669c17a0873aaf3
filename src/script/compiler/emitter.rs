//! The state of code generation: registers, constants, upvalues and jumps.

use std::collections::BTreeMap;

use piccolo::compiler::{CompiledPrototype, FunctionRef, LineNumber};
use piccolo::opcode::{OpCode, Operation, RCIndex};
use piccolo::types::*;
use piccolo::{Constant, Value};

use super::facts::Facts;
use super::syntax::*;
use super::{Ambient, Compiled, Helper, LONG_STRING, Needs, Site, SyntaxError, Trap};

pub(super) type Emitted<T = ()> = Result<T, SyntaxError>;
pub(super) type Register = RegisterIndex;
/// The places of jumps whose target is yet to come.
pub(super) type Jumps = Vec<usize>;

const MAX_REGISTERS: usize = 254;
/// Lua 5.1 stops at 20,000 frames, three of which are Redis's.
const MAX_DEPTH: f64 = 19_997.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Captured {
    Ambient(Ambient),
    Variable(Variable),
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Literal {
    Nil,
    Boolean(bool),
    /// As bits.
    Number(u64),
    String(Name),
}

/// A function that is being compiled.
#[derive(Default)]
pub(super) struct Frame {
    code: Vec<Operation>,
    lines: Vec<(usize, LineNumber)>,
    /// The text that [`Site::descriptions`] points into.
    descriptions: Vec<u8>,
    constants: BTreeMap<Literal, u16>,
    upvalues: Vec<(Captured, UpValueDescriptor)>,
    prototypes: Vec<CompiledPrototype<Name>>,
    pub locals: Vec<(Variable, Register)>,
    /// The first free register.
    pub top: u8,
    size: u8,
    /// Holds the depth of this call, in a function that calls.
    pub depth: Option<Register>,
    /// For each open loop, its first register and its `break`s.
    pub loops: Vec<(Register, Jumps)>,
    /// See [`Function::zero`].
    pub zero: Option<f64>,
    /// Instructions that clear the registers above a call's arguments.
    pub clearings: Vec<usize>,
}

pub(super) struct Emitter<'a, 'gc> {
    pub variables: &'a [VariableInfo],
    pub facts: &'a Facts<'a, 'gc>,
    /// Of any function that the code can call.
    pub most_parameters: u8,
    pub frame: Frame,
    pub line: Line,
    /// See [`super::hoisting`].
    pub hoists: bool,
    pub hoisted: Vec<(FunctionId, Ambient)>,
    enclosing: Vec<Frame>,
    /// The main function's upvalues.
    ambient: Vec<Ambient>,
    bound: Vec<Value<'gc>>,
    has_long_strings: bool,
}

impl<'a, 'gc> Emitter<'a, 'gc> {
    pub fn compile(chunk: &'a Chunk, facts: &'a Facts<'a, 'gc>, hoists: bool) -> Emitted<Compiled<'gc>> {
        let mut emitter = Self {
            variables: &chunk.variables,
            facts,
            most_parameters: if facts.is_open { u8::MAX } else { chunk.most_parameters as u8 },
            frame: Frame::default(),
            line: 1,
            hoists,
            hoisted: Vec::new(),
            enclosing: Vec::new(),
            ambient: Vec::new(),
            bound: Vec::new(),
            has_long_strings: false,
        };
        let prototype = emitter.body(&chunk.main)?;
        let needs = Needs {
            keys: facts.is_open || emitter.ambient.contains(&Ambient::Keys),
            arguments: facts.is_open || emitter.ambient.contains(&Ambient::Arguments),
            all_globals: facts.is_open,
            long_strings: emitter.has_long_strings,
        };
        Ok(Compiled { prototype, upvalues: emitter.ambient, bound: emitter.bound, needs })
    }

    pub fn error<T>(&self, message: &str) -> Emitted<T> {
        Err(SyntaxError { line: self.line, message: message.into() })
    }

    pub fn emit(&mut self, operation: Operation) -> usize {
        self.emit_at(Site { line: self.line, descriptions: Site::UNDESCRIBED, is_store: false }, operation)
    }

    /// For an instruction that calls a helper whose errors name its operands.
    pub fn emit_described(&mut self, operation: Operation, descriptions: &[&[u8]], is_store: bool) {
        let mut offset = Site::UNDESCRIBED;
        if descriptions.iter().any(|text| !text.is_empty()) {
            offset = self.frame.descriptions.len() as u32;
            for text in descriptions {
                self.frame.descriptions.extend(text.iter().chain(&[0]));
            }
        }
        self.emit_at(Site { line: self.line, descriptions: offset, is_store }, operation);
    }

    fn emit_at(&mut self, site: Site, operation: Operation) -> usize {
        let (frame, line) = (&mut self.frame, LineNumber(site.pack()));
        if frame.lines.last().is_none_or(|(_, last)| last.0 != line.0) {
            frame.lines.push((frame.code.len(), line));
        }
        frame.code.push(operation);
        frame.code.len() - 1
    }

    pub fn here(&self) -> usize {
        self.frame.code.len()
    }

    pub fn top(&self) -> Register {
        RegisterIndex(self.frame.top)
    }

    /// Returns the first of them.
    pub fn reserve(&mut self, count: usize) -> Emitted<Register> {
        let first = self.top();
        if usize::from(first.0) + count > MAX_REGISTERS {
            return self.error("function or expression too complex");
        }
        self.frame.top += count as u8;
        self.frame.size = self.frame.size.max(self.frame.top);
        Ok(first)
    }

    pub fn release(&mut self, first: Register) {
        self.frame.top = first.0;
    }

    pub fn jump(&mut self, closing: Option<Register>) -> usize {
        self.emit(Operation::Jump { offset: 0, close_upvalues: Opt254::new(closing.map(|first| first.0)) })
    }

    pub fn aim(&mut self, from: usize, target: usize) -> Emitted {
        let Ok(distance @ -32_767..) = i16::try_from(target as i64 - from as i64 - 1) else {
            return self.error("control structure too long");
        };
        if let Operation::Jump { offset, .. }
        | Operation::NumericForLoop { jump: offset, .. }
        | Operation::GenericForLoop { jump: offset, .. } = &mut self.frame.code[from]
        {
            *offset = distance;
        }
        Ok(())
    }

    pub fn land(&mut self, jumps: impl IntoIterator<Item = usize>) -> Emitted {
        jumps.into_iter().try_for_each(|from| self.aim(from, self.here()))
    }

    fn constant_index(&mut self, literal: Literal) -> Emitted<u16> {
        let Ok(next) = u16::try_from(self.frame.constants.len()) else {
            return self.error("constant table overflow");
        };
        self.has_long_strings |= matches!(&literal, Literal::String(text) if text.len() > LONG_STRING);
        Ok(*self.frame.constants.entry(literal).or_insert(next))
    }

    pub fn load(&mut self, dest: Register, literal: Literal) -> Emitted {
        let constant = ConstantIndex16(self.constant_index(literal)?);
        self.emit(Operation::LoadConstant { dest, constant });
        Ok(())
    }

    /// It takes a register if an operand cannot reach it.
    pub fn constant(&mut self, literal: Literal) -> Emitted<RCIndex> {
        if let Ok(index) = u8::try_from(self.constant_index(literal.clone())?) {
            return Ok(RCIndex::Constant(ConstantIndex8(index)));
        }
        let dest = self.reserve(1)?;
        self.load(dest, literal).map(|()| dest.into())
    }

    pub fn number(&mut self, value: f64) -> Emitted<RCIndex> {
        self.constant(Literal::Number(value.to_bits()))
    }

    pub fn copy(&mut self, dest: Register, source: RCIndex) {
        match source {
            RCIndex::Register(source) if source == dest => {}
            RCIndex::Register(source) => _ = self.emit(Operation::Move { dest, source }),
            RCIndex::Constant(index) => {
                _ = self.emit(Operation::LoadConstant { dest, constant: ConstantIndex16(index.0.into()) })
            }
        }
    }

    pub fn is_in_main(&self) -> bool {
        self.enclosing.is_empty()
    }

    pub fn register_of(&self, variable: Variable) -> Option<Register> {
        self.frame.register_of(variable)
    }

    pub fn upvalue(&mut self, mut wanted: Captured) -> Emitted<UpValueIndex> {
        if let Captured::Variable(variable) = wanted {
            wanted = self.stand_in(variable).map_or(wanted, Captured::Ambient);
        }
        if let Captured::Ambient(ambient) = wanted
            && !self.ambient.contains(&ambient)
        {
            self.ambient.push(ambient);
            let main = self.enclosing.first_mut().unwrap_or(&mut self.frame);
            main.upvalues.push((wanted, UpValueDescriptor::Environment));
        }
        capture(&mut self.frame, &mut self.enclosing, wanted)
            .map_or_else(|| self.error("function has too many upvalues"), Ok)
    }

    pub fn load_upvalue(&mut self, dest: Register, wanted: Captured) -> Emitted {
        let source = self.upvalue(wanted)?;
        self.emit(Operation::GetUpValue { dest, source });
        Ok(())
    }

    /// Loads a value that is known now, and that a constant cannot hold.
    pub fn load_bound(&mut self, dest: Register, value: Value<'gc>) -> Emitted {
        let bound = self.bind(value);
        self.load_upvalue(dest, Captured::Ambient(bound))
    }

    pub fn bind(&mut self, value: Value<'gc>) -> Ambient {
        let is_it = |known: &Value<'gc>| crate::script::runtime::raw_equal(*known, value);
        Ambient::Bound(self.bound.iter().position(is_it).unwrap_or_else(|| {
            self.bound.push(value);
            self.bound.len() - 1
        }))
    }

    /// Puts a helper in a new register, for its arguments to follow.
    pub fn open_helper(&mut self, helper: Helper) -> Emitted<Register> {
        let function = self.reserve(1)?;
        self.load_upvalue(function, Captured::Ambient(Ambient::Helper(helper))).map(|()| function)
    }

    /// Calls with all up to the top, or with what an open-ended last argument left. The results take the
    /// function's place.
    pub fn close_helper(
        &mut self,
        func: Register,
        is_open: bool,
        results: u8,
        descriptions: &[&[u8]],
    ) -> Emitted {
        let args =
            if is_open { VarCount::variable() } else { VarCount::constant(self.frame.top - func.0 - 1) };
        self.emit_described(
            Operation::Call { func, args, returns: VarCount::constant(results) },
            descriptions,
            false,
        );
        self.release(func);
        self.reserve(results.into()).map(drop)
    }

    /// Leaves the result in a new register.
    pub fn help(
        &mut self,
        helper: Helper,
        operands: &[RCIndex],
        descriptions: &[&[u8]],
    ) -> Emitted<Register> {
        let function = self.open_helper(helper)?;
        for operand in operands {
            let dest = self.reserve(1)?;
            self.copy(dest, *operand);
        }
        self.close_helper(function, false, 1, descriptions).map(|()| function)
    }

    pub fn closure(&mut self, dest: Register, function: &Function) -> Emitted {
        let line = self.line;
        self.enclosing.push(std::mem::take(&mut self.frame));
        let prototype = self.body(function)?;
        (self.frame, self.line) = (self.enclosing.pop().unwrap_or_default(), line);
        let Ok(index) = u8::try_from(self.frame.prototypes.len()) else {
            return self.error("function has more than 256 functions directly within it");
        };
        let is_hoisted = self.can_hoist(&prototype.upvalues);
        self.frame.prototypes.push(prototype);
        if is_hoisted {
            let hoisted = Ambient::Hoisted(index.into());
            self.hoisted.push((function.id, hoisted));
            return self.load_upvalue(dest, Captured::Ambient(hoisted));
        }
        self.emit(Operation::Closure { dest, proto: PrototypeIndex(index) });
        Ok(())
    }

    fn body(&mut self, function: &Function) -> Emitted<CompiledPrototype<Name>> {
        self.frame.zero = function.zero;
        for parameter in &function.parameters {
            let register = self.reserve(1)?;
            self.frame.locals.push((*parameter, register));
        }
        if self.facts.functions[function.id].calls_lua {
            self.count_depth()?;
        }
        if let Some((arg, is_filled)) = function.arg.filter(|(arg, _)| self.variables[*arg].is_used) {
            self.frame.locals.push((arg, self.top()));
            if is_filled {
                let helper = self.open_helper(Helper::Arguments)?;
                self.push_all(&[Expression::Varargs])?;
                self.close_helper(helper, true, 1, &[])?;
            } else {
                self.push(&Expression::Nil)?;
            }
        }
        self.statements(&function.body)?;
        self.emit(Operation::Return { start: RegisterIndex(0), count: VarCount::constant(0) });
        Ok(std::mem::take(&mut self.frame).finish(function))
    }

    /// piccolo has no limit on recursion, so each caller passes its depth on.
    fn count_depth(&mut self) -> Emitted {
        let depth = self.reserve(1)?;
        self.frame.depth = Some(depth);
        self.load_upvalue(depth, Captured::Ambient(Ambient::Depth))?;
        let (one, limit) = (self.number(1.0)?, self.number(MAX_DEPTH + 1.0)?);
        self.emit(Operation::Add { dest: depth, left: depth.into(), right: one });
        self.emit(Operation::LessEq { skip_if: true, left: depth.into(), right: limit });
        self.trap(Trap::StackOverflow, [depth.into(); 2], &[])
    }
}

fn capture(frame: &mut Frame, enclosing: &mut [Frame], wanted: Captured) -> Option<UpValueIndex> {
    let mut index = frame.upvalues.iter().position(|(known, _)| *known == wanted);
    if index.is_none() {
        let (parent, outer) = enclosing.split_last_mut()?;
        let local =
            if let Captured::Variable(variable) = wanted { parent.register_of(variable) } else { None };
        let source = match local {
            Some(register) => UpValueDescriptor::ParentLocal(register),
            None => UpValueDescriptor::Outer(capture(parent, outer, wanted)?),
        };
        index = Some(frame.upvalues.len());
        frame.upvalues.push((wanted, source));
    }
    u8::try_from(index?).ok().map(UpValueIndex)
}

impl Frame {
    fn register_of(&self, variable: Variable) -> Option<Register> {
        self.locals.iter().rfind(|(known, _)| *known == variable).map(|(_, register)| *register)
    }

    fn finish(mut self, function: &Function) -> CompiledPrototype<Name> {
        for place in self.clearings {
            if let Operation::LoadNil { dest, count } = &mut self.code[place] {
                *count = (self.size - dest.0).min(*count);
            }
        }
        let mut constants = vec![Constant::Nil; self.constants.len()];
        for (literal, index) in self.constants {
            constants[usize::from(index)] = match literal {
                Literal::Nil => Constant::Nil,
                Literal::Boolean(value) => Constant::Boolean(value),
                Literal::Number(bits) => Constant::Number(f64::from_bits(bits)),
                Literal::String(text) => Constant::String(text),
            };
        }
        CompiledPrototype {
            reference: FunctionRef::Named(self.descriptions.into(), LineNumber(0)),
            fixed_params: function.parameters.len() as u8,
            has_varargs: function.has_varargs,
            stack_size: self.size.into(),
            constants,
            opcodes: self.code.into_iter().map(OpCode::encode).collect(),
            opcode_line_numbers: self.lines,
            upvalues: self.upvalues.into_iter().map(|(_, source)| source).collect(),
            prototypes: self.prototypes.into_iter().map(Box::new).collect(),
        }
    }
}
