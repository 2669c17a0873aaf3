//! Code for globals, indexing and calls.

use piccolo::opcode::Operation;
use piccolo::types::{RegisterIndex, VarCount};

use super::emitter::*;
use super::expressions::description;
use super::facts::Origin;
use super::syntax::*;
use super::types::Types;
use super::{Ambient, ChunkKind, Flag, Helper, Trap};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Results {
    Exactly(u8),
    All,
    /// The call replaces its caller.
    Tail,
}

impl Results {
    pub fn registers(self) -> usize {
        if let Self::Exactly(count) = self { count.into() } else { 0 }
    }

    pub fn count(self) -> VarCount {
        if let Self::Exactly(count) = self { VarCount::constant(count) } else { VarCount::variable() }
    }
}

impl Emitter<'_, '_> {
    /// Loads a global, or the field of one that is a builtin, into a new register.
    fn global(&mut self, name: &Name, origin: &Origin) -> Emitted {
        if self.facts.is_argument_list(name) {
            let dest = self.reserve(1)?;
            let ambient = if **name == *b"KEYS" { Ambient::Keys } else { Ambient::Arguments };
            return self.load_upvalue(dest, Captured::Ambient(ambient));
        }
        let Origin::Builtin(builtin) = origin else {
            let helper = self.open_helper(Helper::GetGlobal)?;
            self.push(&Expression::String(name.clone()))?;
            return self.close_helper(helper, false, 1, &[]);
        };
        if self.facts.kind == ChunkKind::Library {
            let top = self.top();
            let global = self.constant(Literal::String(name.clone()))?;
            let field = self.constant(builtin.field.clone().map_or(Literal::Nil, Literal::String))?;
            self.trap_if_set(Flag::Loading, Trap::CheckGlobal, [global, field])?;
            self.release(top);
        }
        let dest = self.reserve(1)?;
        self.load_bound(dest, self.facts.globals.look_up(name, builtin.field.as_deref()).unwrap_or_default())
    }

    /// Applies suffixes to a value. The results are in new registers, the first of which is returned.
    pub fn suffixed(
        &mut self,
        base: &Expression,
        suffixes: &[(Suffix, Line)],
        results: Results,
    ) -> Emitted<Register> {
        let dest = self.top();
        let (mut known, done) = self.facts.start(base, suffixes);
        let mut value = dest;
        // What a call gives has most likely not been checked before, and a helper costs less than a first check.
        let mut is_fresh = false;
        if let Expression::Global(name, line) = base {
            self.line = *line;
            self.global(name, &known.origin)?;
        } else {
            value = self.in_register(base)?;
        }
        for (index, (suffix, line)) in suffixes.iter().enumerate().skip(done) {
            let description = self.describe(base, &suffixes[..index]);
            let results = if index + 1 == suffixes.len() { results } else { Results::Exactly(1) };
            match suffix {
                Suffix::Index(key) => {
                    let key = self.operand(key)?;
                    self.line = *line;
                    if is_fresh && !known.types.is_if_true(Types::TABLE) {
                        let result = self.help(Helper::Index, &[value.into(), key], &[&description])?;
                        self.copy(dest, result.into());
                    } else {
                        let table = self.check_table(value, known.types, &description, false)?;
                        self.emit(Operation::GetTable { dest, table, key });
                    }
                    self.release(dest);
                    self.reserve(1)?;
                }
                Suffix::Call(arguments) => {
                    self.release(dest);
                    self.reserve(1)?;
                    self.copy(dest, value.into());
                    self.line = *line;
                    self.check_function(dest, known.types, &description)?;
                    self.call(dest, &known.origin, arguments, results, b"")?;
                }
                Suffix::Method(name, arguments) => {
                    self.release(dest);
                    self.line = *line;
                    self.method_call((value, known.types), &description, name, arguments, results)?;
                }
            }
            value = dest;
            is_fresh |= !matches!(suffix, Suffix::Index(_));
            known = self.facts.after(&known, suffix).into();
        }
        Ok(dest)
    }

    fn method_call(
        &mut self,
        (receiver, types): (Register, Types),
        receiver_description: &[u8],
        name: &Name,
        arguments: &[Expression],
        results: Results,
    ) -> Emitted {
        let callee = self.facts.method(types, name).origin;
        let is_known = matches!(callee, Origin::Builtin(_));
        let of_strings = self.facts.globals.string_method(name).filter(|_| types.contains(Types::STRING));
        if of_strings.is_some() && !is_known && results == Results::Tail {
            return self.tail_method_call((receiver, types), receiver_description, name, arguments);
        }
        let func = self.open_method_call(receiver)?;
        // That finds the method only once it is called, which is too late if an argument has an effect.
        match of_strings.filter(|_| is_known || arguments.iter().all(|it| self.facts.has_no_effect(it))) {
            Some(method) => self.load_bound(func, method)?,
            None => self.look_up_method(func, types, receiver_description, name)?,
        }
        self.call(func, &callee, arguments, results, receiver_description)
    }

    /// Returns a new register for the method, after which the receiver now is.
    fn open_method_call(&mut self, receiver: Register) -> Emitted<Register> {
        let func = self.reserve(2)?;
        self.copy(RegisterIndex(func.0 + 1), receiver.into());
        Ok(func)
    }

    /// The receiver is in the register after `func`, which is the last in use.
    fn look_up_method(
        &mut self,
        func: Register,
        types: Types,
        receiver_description: &[u8],
        name: &Name,
    ) -> Emitted {
        let (top, own) = (self.top(), RegisterIndex(func.0 + 1));
        let (key, description) = (self.constant(Literal::String(name.clone()))?, description("method", name));
        if types.is(Types::TABLE) && !self.facts.has_metatables {
            self.emit(Operation::GetTable { dest: func, table: own, key });
            self.check_function(func, Types::ANY, &description)?;
        } else {
            let method =
                self.help(Helper::Method, &[own.into(), key], &[receiver_description, &description])?;
            self.copy(func, method.into());
        }
        self.release(top);
        Ok(())
    }

    /// A string's method needs the caller's frame for the line of an error, while a table's must replace it.
    fn tail_method_call(
        &mut self,
        (receiver, types): (Register, Types),
        receiver_description: &[u8],
        name: &Name,
        arguments: &[Expression],
    ) -> Emitted {
        let builtin = self.reserve(1)?;
        let func = self.open_method_call(receiver)?;
        self.look_up_method(func, types, receiver_description, name)?;
        self.load_bound(builtin, self.facts.globals.look_up(b"string", Some(name)).unwrap_or_default())?;
        let args = self.push_arguments(func, arguments)?;
        self.pass_depth(true)?;
        self.emit(Operation::Eq { skip_if: true, left: func.into(), right: builtin.into() });
        self.emit(Operation::TailCall { func, args });
        self.emit(Operation::Call { func, args, returns: VarCount::variable() });
        self.emit(Operation::Return { start: func, count: VarCount::variable() });
        self.release(builtin);
        Ok(())
    }

    /// Returns the number of all that follow `func`. The line stays that of the call.
    fn push_arguments(&mut self, func: Register, arguments: &[Expression]) -> Emitted<VarCount> {
        let line = self.line;
        self.note_call()?;
        let is_open = self.push_all(arguments)?;
        self.line = line;
        Ok(if is_open { VarCount::variable() } else { VarCount::constant(self.frame.top - func.0 - 1) })
    }

    /// For a call that is about to be made.
    pub fn note_call(&mut self) -> Emitted {
        match self.frame.depth {
            Some(depth) if self.facts.tracks_calls => self.trap(Trap::NoteCall, [depth.into(); 2], &[]),
            _ => Ok(()),
        }
    }

    pub fn pass_depth(&mut self, is_tail: bool) -> Emitted {
        let (Some(source), dest) = (self.frame.depth, self.upvalue(Captured::Ambient(Ambient::Depth))?)
        else {
            return Ok(());
        };
        if is_tail {
            // The prologue made this the first constant.
            let right = self.number(1.0)?;
            self.emit(Operation::Sub { dest: source, left: source.into(), right });
        }
        self.emit(Operation::SetUpValue { dest, source });
        Ok(())
    }

    /// The description is of a method's receiver.
    fn call(
        &mut self,
        func: Register,
        callee: &Origin,
        arguments: &[Expression],
        results: Results,
        description: &[u8],
    ) -> Emitted {
        let args = self.push_arguments(func, arguments)?;
        // A builtin's errors need the caller's frame for their line.
        let is_tail = results == Results::Tail && !matches!(callee, Origin::Builtin(_));
        if !self.facts.is_leaf(callee) {
            self.pass_depth(is_tail)?;
        }
        let parameters = match callee {
            Origin::Function(id) => self.facts.functions[*id].parameters.len() as u8,
            Origin::Builtin(_) => 0,
            _ => self.most_parameters,
        };
        if is_tail {
            self.emit(Operation::TailCall { func, args });
        } else {
            if let Some(given) = args.to_constant().filter(|given| *given < parameters) {
                // piccolo would give what lies there to parameters that have no argument.
                let place = self.emit(Operation::LoadNil { dest: self.top(), count: parameters - given });
                self.frame.clearings.push(place);
            }
            self.emit_described(
                Operation::Call { func, args, returns: results.count() },
                &[description],
                false,
            );
            if results == Results::Tail {
                self.emit(Operation::Return { start: func, count: VarCount::variable() });
            }
        }
        self.release(func);
        self.reserve(results.registers()).map(drop)
    }
}
