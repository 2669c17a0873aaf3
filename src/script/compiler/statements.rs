//! Code for statements.

use piccolo::opcode::{Operation, RCIndex};
use piccolo::types::{RegisterIndex, VarCount};

use super::calls::Results;
use super::emitter::*;
use super::syntax::*;
use super::types::Types;
use super::{ChunkKind, Helper};

/// Where an assignment puts a value.
enum Target<'a> {
    Variable(Variable),
    Global(&'a Name),
    Field { table: Register, types: Types, key: RCIndex, description: Vec<u8> },
}

fn after(first: Register, distance: usize) -> Register {
    RegisterIndex(first.0 + distance as u8)
}

impl Emitter<'_, '_> {
    pub fn statements(&mut self, block: &Block) -> Emitted {
        block.iter().try_for_each(|(line, statement)| {
            self.line = *line;
            self.statement(statement)
        })
    }

    fn declare(&mut self, variables: &[Variable], first: Register) {
        self.frame.locals.extend(variables.iter().enumerate().map(|(index, it)| (*it, after(first, index))));
    }

    /// Ends the variables from `first` on, and returns it if closures may hold any of them.
    fn end_scope(&mut self, first: Register) -> Option<Register> {
        let kept = self.frame.locals.partition_point(|(_, register)| register.0 < first.0);
        let ended = self.frame.locals.split_off(kept);
        self.release(first);
        ended.iter().any(|(variable, _)| self.variables[*variable].is_captured).then_some(first)
    }

    /// The variables are in the registers from `first` to the top.
    fn scope(&mut self, variables: &[Variable], first: Register, block: &Block) -> Emitted {
        self.declare(variables, first);
        self.statements(block)?;
        if let closing @ Some(_) = self.end_scope(first) {
            self.jump(closing);
        }
        Ok(())
    }

    fn block(&mut self, block: &Block) -> Emitted {
        self.scope(&[], self.top(), block)
    }

    fn statement(&mut self, statement: &Statement) -> Emitted {
        let top = self.top();
        match statement {
            Statement::Local(variables, values) => {
                return self
                    .push_exactly(values, variables.len())
                    .map(|first| self.declare(variables, first));
            }
            Statement::LocalFunction(variable, function) => {
                self.reserve(1)?;
                self.declare(&[*variable], top);
                return self.closure(top, function);
            }
            Statement::Assign(targets, values)
                if let ([target], [value]) = (&targets[..], &values[..])
                    && let Some(list) = target.as_end_of_list()
                    && self.facts.has_no_effect(value) =>
            {
                let helper = self.open_helper(Helper::Append)?;
                [list, value].into_iter().try_for_each(|it| self.push(it).map(drop))?;
                self.close_helper(helper, false, 0, &[&self.describe(list, &[])])?;
            }
            Statement::Assign(targets, values) => self.assign(targets, values)?,
            Statement::Call(call) => _ = self.push_exactly(std::slice::from_ref(call), 0)?,
            Statement::Do(body) => self.block(body)?,
            Statement::If(branches, otherwise) => self.choose(branches, otherwise)?,
            Statement::Return(values) => self.give_back(values)?,
            Statement::Break => {
                let place = self.jump(self.frame.loops.last().map(|(first, _)| *first));
                self.frame.loops.last_mut().into_iter().for_each(|(_, breaks)| breaks.push(place));
            }
            Statement::While(..)
            | Statement::Repeat(..)
            | Statement::NumericFor(..)
            | Statement::GenericFor(..) => {
                self.frame.loops.push((top, Jumps::new()));
                let exits = self.any_loop(statement)?;
                let breaks = self.frame.loops.pop().map(|(_, breaks)| breaks);
                self.land(exits.into_iter().chain(breaks.into_iter().flatten()))?;
            }
        }
        self.release(top);
        Ok(())
    }

    fn choose(&mut self, branches: &[(Expression, Block)], otherwise: &Block) -> Emitted {
        let mut done = Jumps::new();
        for (index, (condition, body)) in branches.iter().enumerate() {
            let next = self.branch(condition, false)?;
            self.block(body)?;
            if index + 1 < branches.len() || !otherwise.is_empty() {
                done.push(self.jump(None));
            }
            self.land(next)?;
        }
        self.block(otherwise)?;
        self.land(done)
    }

    fn give_back(&mut self, values: &[Expression]) -> Emitted {
        let (start, count) = match values {
            // The main function has nothing to gain from a tail call, and errors would lose their line.
            [call @ Expression::Suffixed(base, suffixes)] if call.is_call() && !self.is_in_main() => {
                return self.suffixed(base, suffixes, Results::Tail).map(drop);
            }
            [single] if !single.has_many_values() => (self.in_register(single)?, VarCount::constant(1)),
            _ => {
                let (first, is_open) = (self.top(), self.push_all(values)?);
                (
                    first,
                    if is_open { VarCount::variable() } else { VarCount::constant(self.frame.top - first.0) },
                )
            }
        };
        self.emit(Operation::Return { start, count });
        Ok(())
    }

    fn target<'a>(&mut self, target: &'a Expression) -> Emitted<Target<'a>> {
        Ok(match target {
            Expression::Local(variable) => Target::Variable(*variable),
            Expression::Global(name, _) => Target::Global(name),
            Expression::Suffixed(base, suffixes)
                if let [path @ .., (Suffix::Index(key), _)] = &suffixes[..] =>
            {
                let table = if path.is_empty() {
                    self.in_register(base)?
                } else {
                    self.suffixed(base, path, Results::Exactly(1))?
                };
                let (types, description) =
                    (self.facts.of_suffixed(base, path).types, self.describe(base, path));
                Target::Field { table, types, key: self.operand(key)?, description }
            }
            _ => return self.error("cannot assign to this"),
        })
    }

    /// An earlier target must keep the present value of a variable that is assigned before it.
    fn preserve(&mut self, variable: Register, earlier: &mut [Target]) -> Emitted {
        for target in earlier {
            let Target::Field { table, key, .. } = target else { continue };
            let is_key = matches!(key, RCIndex::Register(it) if *it == variable);
            if *table == variable || is_key {
                let saved = self.reserve(1)?;
                self.copy(saved, variable.into());
                *key = if is_key { saved.into() } else { *key };
                *table = if *table == variable { saved } else { *table };
            }
        }
        Ok(())
    }

    fn assign(&mut self, expressions: &[Expression], values: &[Expression]) -> Emitted {
        let mut targets = Vec::new();
        for expression in expressions {
            let target = self.target(expression)?;
            if let Target::Variable(variable) = target
                && let Some(register) = self.register_of(variable)
            {
                if let ([_], [value]) = (expressions, values) {
                    return self.evaluate(register, value);
                }
                self.preserve(register, &mut targets)?;
            }
            targets.push(target);
        }
        // As in Lua, the last value is stored first, and straight from where it is.
        let (mut values, line) = (values, self.line);
        let last = (values.len() == targets.len()).then(|| values.split_off_last()).flatten();
        let first = match last {
            Some(_) => values.iter().try_fold(self.top(), |first, value| self.push(value).map(|_| first))?,
            None => self.push_exactly(values, targets.len())?,
        };
        let mut last = last.map(|value| self.operand(value)).transpose()?;
        self.line = line;
        for (index, target) in targets.into_iter().enumerate().rev() {
            self.store(target, last.take().unwrap_or_else(|| after(first, index).into()))?;
        }
        Ok(())
    }

    fn store(&mut self, target: Target, value: RCIndex) -> Emitted {
        let top = self.top();
        match target {
            Target::Variable(variable) if let Some(register) = self.register_of(variable) => {
                self.copy(register, value)
            }
            Target::Variable(variable) => {
                let dest = self.upvalue(Captured::Variable(variable))?;
                let source = if let RCIndex::Register(source) = value { source } else { self.reserve(1)? };
                self.copy(source, value);
                self.emit(Operation::SetUpValue { dest, source });
            }
            Target::Global(name) => {
                let name = self.constant(Literal::String(name.clone()))?;
                self.help(Helper::SetGlobal, &[value, name], &[])?;
            }
            Target::Field { table, types, key, description } => {
                let table = self.check_table(table, types, &description, true)?;
                self.emit(Operation::SetTable { table, key, value });
            }
        }
        self.release(top);
        Ok(())
    }

    /// Returns the jumps that leave the loop.
    fn any_loop(&mut self, statement: &Statement) -> Emitted<Jumps> {
        let (start, top) = (self.here(), self.top());
        match statement {
            Statement::While(condition, body) => {
                let exits = self.branch(condition, false)?;
                self.block(body)?;
                let again = self.jump(None);
                self.aim(again, start).map(|()| exits)
            }
            Statement::Repeat(body, condition) => {
                self.statements(body)?;
                let repeats = self.branch(condition, false)?;
                let closing = self.end_scope(top);
                let exit = self.jump(closing);
                self.land(repeats)?;
                let again = self.jump(closing);
                self.aim(again, start).map(|()| vec![exit])
            }
            Statement::NumericFor(variable, bounds, body) => self.numeric_for(*variable, bounds, body),
            Statement::GenericFor(variables, sources, body)
                if let Some((builtin, [list])) = self.facts.builtin_iterator(sources)
                    && builtin.is(b"ipairs")
                    && self.facts.lacks_metamethods(list) =>
            {
                self.each_item(variables, sources, list, body)
            }
            Statement::GenericFor(variables, sources, body) => self.generic_for(variables, sources, body),
            _ => Ok(Jumps::new()),
        }
    }

    /// piccolo's loop goes on at NaN and takes a step of zero as upward, so it serves only a known step.
    fn numeric_for(&mut self, variable: Variable, bounds: &[Expression; 3], body: &Block) -> Emitted<Jumps> {
        let (line, index) = (self.line, self.top());
        let are_numbers = bounds.iter().all(|bound| self.facts.types(bound).is(Types::NUMBER));
        let helper = if are_numbers { None } else { Some(self.open_helper(Helper::LoopBounds)?) };
        bounds.iter().try_for_each(|bound| self.push(bound).map(drop))?;
        self.line = line;
        helper.map(|helper| self.close_helper(helper, false, 3, &[])).transpose()?;
        let (limit, step, visible) = (after(index, 1).into(), after(index, 2).into(), self.reserve(1)?);
        let known_step = if let Expression::Number(step) = bounds[2] { Some(step) } else { None };
        let is_upward = known_step.filter(|step| *step != 0.0 && step.is_finite()).map(|step| step > 0.0);

        self.emit(Operation::Sub { dest: index, left: index.into(), right: step });
        let start = self.emit(Operation::Add { dest: index, left: index.into(), right: step });
        let exit_unless = |emitter: &mut Self, upward: bool| {
            let (left, right) = if upward { (index.into(), limit) } else { (limit, index.into()) };
            emitter.emit(Operation::LessEq { skip_if: true, left, right });
            emitter.jump(None)
        };
        let mut exits = Jumps::new();
        if let Some(upward) = is_upward {
            exits.push(exit_unless(self, upward));
        } else {
            let zero = self.number(0.0)?;
            self.emit(Operation::Less { skip_if: true, left: zero, right: step });
            let downward = self.jump(None);
            exits.push(exit_unless(self, true));
            let within = self.jump(None);
            self.land([downward])?;
            exits.push(exit_unless(self, false));
            self.land([within])?;
            self.release(after(visible, 1));
        }
        self.copy(visible, index.into());
        let first_of_body = self.here();
        self.scope(&[variable], visible, body)?;
        match is_upward {
            Some(_) => {
                let again = self.emit(Operation::NumericForLoop { base: index, jump: 0 });
                self.aim(again, first_of_body)?;
            }
            None => {
                let again = self.jump(None);
                self.aim(again, start)?;
            }
        }
        Ok(exits)
    }

    /// A loop over `ipairs`, with no call for each item.
    fn each_item(
        &mut self,
        variables: &[Variable],
        sources: &[Expression],
        list: &Expression,
        body: &Block,
    ) -> Emitted<Jumps> {
        // `ipairs` itself raises the error for a wrong argument, and is no global while a library loads.
        let needs_call = !self.facts.types(list).is(Types::TABLE) || self.facts.kind == ChunkKind::Library;
        let table = if needs_call { after(self.push_exactly(sources, 2)?, 1) } else { self.push(list)? };
        let position = self.reserve(1)?;
        self.load(position, Literal::Number(0))?;
        let (first, entry) = (self.reserve(variables.len().max(2))?, self.jump(None));
        let start = self.here();
        if self.variables[variables[0]].is_used {
            self.copy(first, position.into());
        }
        if variables.len() > 2 {
            self.emit(Operation::LoadNil { dest: after(first, 2), count: variables.len() as u8 - 2 });
        }
        self.release(after(first, variables.len()));
        self.scope(variables, first, body)?;
        self.land([entry])?;
        let item = after(self.reserve(2)?, 1);
        let (one, nil) = (self.number(1.0)?, self.constant(Literal::Nil)?);
        self.emit(Operation::Add { dest: position, left: position.into(), right: one });
        self.emit(Operation::GetTable { dest: item, table, key: position.into() });
        self.emit(Operation::Eq { skip_if: true, left: item.into(), right: nil });
        let again = self.jump(None);
        self.aim(again, start).map(|()| Jumps::new())
    }

    /// piccolo's loop would also end at `false`.
    fn generic_for(
        &mut self,
        variables: &[Variable],
        sources: &[Expression],
        body: &Block,
    ) -> Emitted<Jumps> {
        let line = self.line;
        let base = self.push_exactly(sources, 3)?;
        self.line = line;
        let is_leaf = self.facts.builtin_iterator(sources).is_some();
        if !is_leaf {
            self.note_call()?;
            let iterator = self.help(Helper::Iterator, &[base.into()], &[])?;
            self.copy(base, iterator.into());
            self.release(iterator);
        }
        let (first, entry) = (self.reserve(variables.len())?, self.jump(None));
        let start = self.here();
        self.scope(variables, first, body)?;
        self.land([entry])?;
        self.reserve(1)?;
        self.line = line;
        if !is_leaf {
            self.pass_depth(false)?;
        }
        self.emit(Operation::GenericForCall { base, var_count: variables.len() as u8 });
        let if_true = self.emit(Operation::GenericForLoop { base: after(base, 2), jump: 0 });
        self.copy(after(base, 2), first.into());
        let nil = self.constant(Literal::Nil)?;
        self.emit(Operation::Eq { skip_if: true, left: first.into(), right: nil });
        let if_false = self.jump(None);
        self.aim(if_true, start)?;
        self.aim(if_false, start).map(|()| Jumps::new())
    }
}
