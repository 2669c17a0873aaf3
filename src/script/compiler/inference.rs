//! Finds the [`Facts`] of a chunk.
//!
//! Every set of types starts empty. A pass over the chunk adds what each assignment, argument and `return`
//! can bring, and passes follow each other until one adds nothing. The order of statements plays no part.
//!
//! A function's parameters and a table's items can be followed only while every use of it is in sight. Once it
//! is passed on, stored or returned, it has *escaped*, and they may be anything.

use super::facts::*;
use super::syntax::*;
use super::types::Types;
use super::{ChunkKind, Globals};

/// A fact takes a pass for each step that it travels against the order of the source. Past this many, nothing
/// is taken as known, which keeps compiling linear.
const MAX_PASSES: usize = 16;

struct Inference<'a, 'gc> {
    chunk: &'a Chunk,
    facts: Facts<'a, 'gc>,
    current: FunctionId,
    has_changed: bool,
}

pub fn infer<'a, 'gc>(chunk: &'a Chunk, kind: ChunkKind, globals: &'a dyn Globals<'gc>) -> Facts<'a, 'gc> {
    let is_open = kind == ChunkKind::Loaded;
    let facts = Facts {
        kind,
        globals,
        variables: vec![VariableFacts::default(); chunk.variables.len()],
        functions: vec![FunctionFacts::default(); chunk.function_count],
        is_open,
        has_metatables: is_open,
        tracks_calls: is_open,
    };
    let mut inference = Inference { chunk, facts, current: chunk.main.id, has_changed: false };
    for _ in 0..MAX_PASSES {
        inference.function(&chunk.main);
        if !std::mem::take(&mut inference.has_changed) {
            return inference.facts;
        }
    }
    inference.give_up()
}

/// Returns whether that made it larger.
fn widen(types: &mut Types, more: Types) -> bool {
    let is_new = !types.contains(more);
    *types |= more;
    is_new
}

/// Returns whether it was not set.
fn set(flag: &mut bool) -> bool {
    !std::mem::replace(flag, true)
}

impl<'a, 'gc> Inference<'a, 'gc> {
    /// The flags of the chunk are kept: they depend on no types, so the first pass has settled them.
    fn give_up(mut self) -> Facts<'a, 'gc> {
        for variable in 0..self.chunk.variables.len() {
            self.hold(variable, Types::ANY);
        }
        for function in &mut self.facts.functions {
            function.result = Types::ANY;
            function.calls_lua = true;
        }
        self.facts
    }

    /// The variable gets a value that other names may lead to.
    fn hold(&mut self, variable: Variable, types: Types) {
        self.has_changed |= widen(&mut self.facts.variables[variable].types, types);
        if !types.is(Types::FALSY) {
            self.store(variable, None, Types::ANY);
        }
    }

    fn store(&mut self, table: Variable, key: Option<&Expression>, types: Types) {
        let table = &mut self.facts.variables[table];
        table.items |= types;
        let place = match key {
            Some(Expression::String(name)) => table.fields.entry(name.clone()).or_default(),
            _ => &mut table.unnamed_items,
        };
        self.has_changed |= widen(place, types);
    }

    fn assign(&mut self, variable: Variable, values: &[Expression], index: usize) {
        let Some(Expression::Table(fields)) = values.get(index) else {
            return self.hold(variable, self.facts.of_nth(values, index));
        };
        self.has_changed |= widen(&mut self.facts.variables[variable].types, Types::TABLE);
        for field in fields {
            match field {
                Field::Item(value) if value.has_many_values() => self.store(variable, None, Types::ANY),
                Field::Item(value) => self.store(variable, None, self.facts.types(value)),
                Field::Keyed(key, value) => self.store(variable, Some(key), self.facts.types(value)),
            }
        }
    }

    /// Returns whether the variable keeps that value, so that its uses are those of the value.
    fn name_constant(&mut self, variable: Variable, origin: Origin) -> bool {
        let is_constant = !self.chunk.variables[variable].is_assigned
            && matches!(origin, Origin::Builtin(_) | Origin::Function(_));
        if is_constant {
            self.facts.variables[variable].constant = Some(origin);
        }
        is_constant
    }

    fn escape(&mut self, origin: &Origin) {
        match origin {
            Origin::Variable(variable) => self.store(*variable, None, Types::ANY),
            Origin::Function(id) => self.pass(*id, &[Expression::Varargs]),
            Origin::Builtin(it) if it.is(b"error") => self.has_changed |= set(&mut self.facts.tracks_calls),
            Origin::Builtin(_) | Origin::Unknown => {}
        }
    }

    fn pass(&mut self, callee: FunctionId, arguments: &[Expression]) {
        for index in 0..self.facts.functions[callee].parameters.len() {
            self.hold(self.facts.functions[callee].parameters[index], self.facts.of_nth(arguments, index));
        }
    }

    fn note_global(&mut self, name: &[u8]) {
        let facts = &mut self.facts;
        let opens = matches!(name, b"_G" | b"load" | b"loadstring");
        if opens {
            self.has_changed |= set(&mut facts.is_open) | set(&mut facts.tracks_calls);
        }
        if opens || name == b"setmetatable" {
            self.has_changed |= set(&mut facts.has_metatables);
        }
    }

    fn note_lua_call(&mut self) {
        self.has_changed |= set(&mut self.facts.functions[self.current].calls_lua);
    }

    fn give_back(&mut self, types: Types) {
        self.has_changed |= widen(&mut self.facts.functions[self.current].result, types);
    }

    fn function(&mut self, function: &Function) {
        let outer = std::mem::replace(&mut self.current, function.id);
        self.facts.functions[function.id].parameters.clone_from(&function.parameters);
        if let Some((arg, _)) = function.arg {
            self.hold(arg, Types::ANY);
        }
        self.block(&function.body);
        if !matches!(function.body.last(), Some((_, Statement::Return(_)))) {
            self.give_back(Types::NIL);
        }
        self.current = outer;
    }

    fn block(&mut self, block: &Block) {
        for (_, statement) in block {
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Local(variables, values) => self.declare(variables, values),
            Statement::LocalFunction(variable, function) => {
                let origin = Origin::Function(function.id);
                let is_constant = self.name_constant(*variable, origin.clone());
                self.hold(*variable, Types::FUNCTION);
                self.function(function);
                if !is_constant {
                    self.escape(&origin);
                }
            }
            Statement::Assign(targets, values) => {
                for (index, target) in targets.iter().enumerate() {
                    self.assign_to(target, values, index);
                }
                self.all(values);
            }
            Statement::Call(call) => self.visit(call),
            Statement::Do(body) => self.block(body),
            Statement::While(condition, body) => {
                self.visit(condition);
                self.block(body);
            }
            Statement::Repeat(body, condition) => {
                self.block(body);
                self.visit(condition);
            }
            Statement::If(branches, otherwise) => {
                for (condition, body) in branches {
                    self.visit(condition);
                    self.block(body);
                }
                self.block(otherwise);
            }
            Statement::NumericFor(variable, bounds, body) => {
                self.hold(*variable, Types::NUMBER);
                self.all(&bounds[..]);
                self.block(body);
            }
            Statement::GenericFor(variables, sources, body) => {
                self.iterate(variables, sources);
                self.block(body);
            }
            // No code of a script's runs after its result.
            Statement::Return(values)
                if self.current == self.chunk.main.id && self.facts.kind == ChunkKind::Script =>
            {
                self.borrow_first(values)
            }
            Statement::Return(values) => {
                self.give_back(self.facts.of_nth(values, 0));
                self.all(values);
            }
            Statement::Break => {}
        }
    }

    fn declare(&mut self, variables: &[Variable], values: &[Expression]) {
        for (index, variable) in variables.iter().enumerate() {
            self.assign(*variable, values, index);
        }
        for (index, value) in values.iter().enumerate() {
            let origin = self.facts.of(value).origin;
            let is_constant = variables.get(index).is_some_and(|it| self.name_constant(*it, origin));
            match value {
                Expression::Function(function) if is_constant => self.function(function),
                _ => self.visit(value),
            }
        }
    }

    fn assign_to(&mut self, target: &Expression, values: &[Expression], index: usize) {
        if let Expression::Local(variable) = target {
            return self.assign(*variable, values, index);
        }
        if let Expression::Suffixed(base, suffixes) = target
            && let (Expression::Local(table), [(Suffix::Index(key), _)]) = (&**base, &suffixes[..])
        {
            self.store(*table, Some(key), self.facts.of_nth(values, index));
        }
        self.visit(target);
    }

    fn iterate(&mut self, variables: &[Variable], sources: &[Expression]) {
        let iterator = self.facts.builtin_iterator(sources);
        if iterator.is_none() || self.facts.tracks_calls {
            self.note_lua_call();
        }
        let mut given = [Types::ANY; 2];
        if let Some((builtin, [table, ..])) = iterator.filter(|(it, _)| it.field.is_none()) {
            let key = if builtin.is(b"ipairs") { Types::NUMBER } else { Types::ANY };
            given = [key, self.facts.items(table) - Types::NIL];
        }
        for (index, variable) in variables.iter().enumerate() {
            self.hold(*variable, given.get(index).copied().unwrap_or(Types::ANY));
        }
        match sources {
            // Only the loop gets the table that `pairs` and `ipairs` return.
            [Expression::Suffixed(base, suffixes)]
                if self.facts.builtin_iterator(sources).is_some()
                    && matches!(**base, Expression::Global(..) | Expression::Local(_))
                    && let [(Suffix::Call(arguments), _)] = &suffixes[..] =>
            {
                self.borrow_first(arguments)
            }
            _ => self.all(sources),
        }
    }

    fn all(&mut self, expressions: &[Expression]) {
        for expression in expressions {
            self.visit(expression);
        }
    }

    /// For a use that only looks at a value.
    fn borrow(&mut self, expression: &Expression) {
        if !matches!(expression, Expression::Local(_)) {
            self.visit(expression);
        }
    }

    fn borrow_first(&mut self, expressions: &[Expression]) {
        if let [first, rest @ ..] = expressions {
            self.borrow(first);
            self.all(rest);
        }
    }

    /// For a use after which the value may be anywhere.
    fn visit(&mut self, expression: &Expression) {
        use Expression as E;
        match expression {
            E::Nil | E::Boolean(_) | E::Number(_) | E::String(_) | E::Varargs => {}
            E::Local(_) => self.escape(&self.facts.of(expression).origin),
            E::Global(name, _) => {
                self.note_global(name);
                self.escape(&self.facts.of(expression).origin);
                // While a library loads, `redis` has a metatable.
                if self.facts.kind == ChunkKind::Library && **name == *b"redis" {
                    self.has_changed |= set(&mut self.facts.has_metatables);
                }
            }
            E::Function(function) => {
                self.function(function);
                self.escape(&Origin::Function(function.id));
            }
            E::Not(inner) | E::Length(inner, _) => self.borrow(inner),
            E::Parenthesized(inner) | E::Negate(inner, _) => self.visit(inner),
            E::Concatenate(all, _) | E::And(all) | E::Or(all) => self.all(all),
            E::Arithmetic(first, chain) => self.chain(first, chain),
            E::Compare(first, chain) => self.chain(first, chain),
            E::Table(fields) => {
                for field in fields {
                    let (Field::Item(value) | Field::Keyed(_, value)) = field;
                    if let Field::Keyed(key, _) = field {
                        self.visit(key);
                    }
                    self.visit(value);
                }
            }
            E::Suffixed(base, suffixes) => self.suffixed(base, suffixes),
        }
    }

    fn chain<T>(&mut self, first: &Expression, chain: &Chain<T>) {
        self.visit(first);
        for (_, operand, _) in chain {
            self.visit(operand);
        }
    }

    fn suffixed(&mut self, base: &Expression, suffixes: &[(Suffix, Line)]) {
        match base {
            Expression::Global(name, _) => self.note_global(name),
            _ => self.borrow(base),
        }
        let (mut known, done) = self.facts.start(base, suffixes);
        for (suffix, _) in &suffixes[done..] {
            match suffix {
                Suffix::Index(key) => self.visit(key),
                Suffix::Call(arguments) => self.call(&known.origin, arguments),
                Suffix::Method(name, arguments) => {
                    self.escape(&known.origin);
                    self.call(&self.facts.method(known.types, name).origin, arguments);
                }
            }
            known = self.facts.after(&known, suffix).into();
        }
    }

    fn call(&mut self, callee: &Origin, arguments: &[Expression]) {
        if !self.facts.is_leaf(callee) {
            self.note_lua_call();
        }
        match (callee, arguments) {
            (Origin::Function(id), _) => self.pass(*id, arguments),
            (Origin::Builtin(it), _) if it.only_borrows_table() => return self.borrow_first(arguments),
            (Origin::Builtin(it), [Expression::Local(list), .., value])
                if it.path() == (b"table", b"insert") && !value.has_many_values() =>
            {
                self.store(*list, None, self.facts.types(value));
                return self.borrow_first(arguments);
            }
            (Origin::Builtin(it), _) if it.is(b"error") && may_blame_caller(arguments) => self.escape(callee),
            _ => {}
        }
        self.all(arguments);
    }
}

/// Whether the arguments of `error` may have a level above 1.
fn may_blame_caller(arguments: &[Expression]) -> bool {
    match arguments {
        [] => false,
        [message] => message.has_many_values(),
        [_, level, ..] => !matches!(level, Expression::Number(..=1.0)),
    }
}
