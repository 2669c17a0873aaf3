//! Code for globals, indexing and calls.

use piccolo::Value;
use piccolo::opcode::{Operation, RCIndex};
use piccolo::types::{RegisterIndex, VarCount};

use super::emitter::*;
use super::syntax::*;
use super::{Ambient, Helper, Mode};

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

impl<'gc> Emitter<'_, 'gc> {
    /// Loads a global into a new register. Returns whether that took in `field` too.
    fn global(&mut self, name: &Name, field: Option<&Name>) -> Emitted<bool> {
        let Some(globals) = self.globals else {
            return self.help(Helper::GetGlobal, &[], &[Literal::String(name.clone())]).map(|_| false);
        };
        let dest = self.reserve(1)?;
        if let b"KEYS" | b"ARGV" = &name[..] {
            let ambient = if **name == *b"KEYS" { Ambient::Keys } else { Ambient::Arguments };
            return self.load_upvalue(dest, Captured::Ambient(ambient)).map(|()| false);
        }
        match (globals.look_up(name, None), field.and_then(|field| globals.look_up(name, Some(field)))) {
            (_, Some(value)) => self.load_bound(dest, value).map(|()| true),
            (Some(value), _) => self.load_bound(dest, value).map(|()| false),
            _ => self.error("this global needs exact code"),
        }
    }

    /// Applies suffixes to a value. The results are in new registers, the first of which is returned.
    pub fn suffixed(
        &mut self,
        base: &Expression,
        suffixes: &[(Suffix, Line)],
        results: Results,
    ) -> Emitted<Register> {
        let (dest, mut done) = (self.top(), 0);
        let mut value = dest;
        if let Expression::Global(name, line) = base {
            self.line = *line;
            let field = if let Some((Suffix::Index(Expression::String(it)), _)) = suffixes.first() {
                Some(it)
            } else {
                None
            };
            done += usize::from(self.global(name, field)?);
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
                    self.index(dest, value, key, (self.mode == Mode::Exact).then_some(description))?;
                    self.release(dest);
                    self.reserve(1)?;
                }
                Suffix::Call(arguments) => {
                    self.release(dest);
                    self.reserve(1)?;
                    self.copy(dest, value.into());
                    self.line = *line;
                    self.make_callable(dest, description)?;
                    let is_leaf = self.mode == Mode::Plain && base.is_leaf_function(&suffixes[..index]);
                    self.call(dest, arguments, *line, results, is_leaf)?;
                }
                Suffix::Method(name, arguments) => {
                    self.line = *line;
                    // A wrong receiver would fail too late if an argument had an effect.
                    let globals = self.globals.filter(|_| arguments.iter().all(|it| self.has_no_effect(it)));
                    let known = globals.and_then(|globals| globals.string_method(name));
                    self.method(dest, value, name, known, description)?;
                    let is_last = known.is_some() && results == Results::Tail;
                    self.call(
                        dest,
                        arguments,
                        *line,
                        if is_last { Results::All } else { results },
                        known.is_some(),
                    )?;
                    if is_last {
                        self.emit(Operation::Return { start: dest, count: VarCount::variable() });
                    }
                }
            }
            value = dest;
        }
        Ok(dest)
    }

    pub fn has_no_effect(&self, expression: &Expression) -> bool {
        let is_atom =
            matches!(expression, Expression::Local(_) | Expression::Number(_) | Expression::String(_));
        is_atom || !self.has_metatables && expression.is_simple()
    }

    /// With a description, it goes through the helper.
    fn index(
        &mut self,
        dest: Register,
        table: Register,
        key: RCIndex,
        description: Option<Literal>,
    ) -> Emitted {
        match description {
            None => _ = self.emit(Operation::GetTable { dest, table, key }),
            Some(description) => {
                let result = self.help(Helper::Index, &[table.into(), key], &[description])?;
                self.copy(dest, result.into());
            }
        }
        Ok(())
    }

    /// Leaves the method in `dest` and its receiver after it.
    fn method(
        &mut self,
        dest: Register,
        receiver: Register,
        name: &Name,
        known: Option<Value<'gc>>,
        description: Literal,
    ) -> Emitted {
        self.release(dest);
        let own = RegisterIndex(self.reserve(2)?.0 + 1);
        self.copy(own, receiver.into());
        if let Some(function) = known {
            return self.load_bound(dest, function);
        }
        // piccolo cannot index a string.
        let may_be_string =
            self.globals.is_none_or(|globals| globals.look_up(b"string", Some(name)).is_some());
        let key = self.constant(Literal::String(name.clone()))?;
        self.index(dest, own, key, may_be_string.then_some(description))?;
        self.release(own);
        self.reserve(1)?;
        self.make_callable(dest, Literal::String([b"method '", &name[..], b"'"].concat().into()))
    }

    fn make_callable(&mut self, function: Register, description: Literal) -> Emitted {
        if self.mode == Mode::Exact {
            self.prepare_callee(Helper::Callable, function, description)
        } else {
            Ok(())
        }
    }

    pub fn prepare_callee(&mut self, helper: Helper, function: Register, description: Literal) -> Emitted {
        let depth = self.frame.depth.unwrap_or(function);
        let result = self.help(helper, &[function.into(), depth.into()], &[description])?;
        self.copy(function, result.into());
        self.release(result);
        Ok(())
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

    fn call(
        &mut self,
        func: Register,
        arguments: &[Expression],
        line: Line,
        results: Results,
        is_leaf: bool,
    ) -> Emitted {
        let is_open = self.push_all(arguments)?;
        let args =
            if is_open { VarCount::variable() } else { VarCount::constant(self.frame.top - func.0 - 1) };
        self.line = line;
        if !is_leaf {
            self.pass_depth(results == Results::Tail)?;
        }
        if results == Results::Tail {
            self.emit(Operation::TailCall { func, args });
        } else {
            let count = self.most_parameters.saturating_sub(self.frame.top - func.0 - 1);
            if !is_open && !is_leaf && count > 0 {
                // piccolo would give what lies there to parameters that have no argument.
                let place = self.emit(Operation::LoadNil { dest: self.top(), count });
                self.frame.clearings.push(place);
            }
            self.emit(Operation::Call { func, args, returns: results.count() });
        }
        self.release(func);
        self.reserve(results.registers()).map(drop)
    }
}
