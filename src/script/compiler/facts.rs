//! What holds of a chunk wherever and whenever its code runs, and what follows for an expression.

use std::collections::BTreeMap;

use super::builtins::Builtin;
use super::syntax::*;
use super::types::Types;
use super::{ChunkKind, Globals};

/// Which value an expression gives, as far as its text shows.
#[derive(Clone)]
pub enum Origin {
    Unknown,
    Variable(Variable),
    Builtin(Builtin),
    Function(FunctionId),
}

#[derive(Clone)]
pub struct Known {
    pub types: Types,
    pub origin: Origin,
}

impl From<Types> for Known {
    fn from(types: Types) -> Self {
        Self { types, origin: Origin::Unknown }
    }
}

#[derive(Clone, Default)]
pub struct VariableFacts {
    pub types: Types,
    /// The builtin or the function that it holds for all its life.
    pub constant: Option<Origin>,
    /// All that is stored in its table. That is anything, unless no other name leads to the table.
    pub items: Types,
    /// The same, split into what is stored under a literal string and what under other keys.
    pub fields: BTreeMap<Name, Types>,
    pub unnamed_items: Types,
}

#[derive(Clone, Default)]
pub struct FunctionFacts {
    pub parameters: Vec<Variable>,
    /// Its first result.
    pub result: Types,
    /// Whether it calls anything that could run Lua code, and so could recurse.
    pub calls_lua: bool,
}

pub struct Facts<'a, 'gc> {
    pub kind: ChunkKind,
    pub globals: &'a dyn Globals<'gc>,
    pub variables: Vec<VariableFacts>,
    pub functions: Vec<FunctionFacts>,
    /// Whether it can meet the code of other chunks, or reach globals that it does not name.
    pub is_open: bool,
    /// Whether one of its tables may have metamethods.
    pub has_metatables: bool,
    /// Whether `error` may be asked for the line of a caller, so that each call must leave its own.
    pub tracks_calls: bool,
}

impl Facts<'_, '_> {
    pub fn types(&self, expression: &Expression) -> Types {
        self.of(expression).types
    }

    pub fn of(&self, expression: &Expression) -> Known {
        use Expression as E;
        let types = match expression {
            E::Nil => Types::NIL,
            E::Boolean(_) | E::Not(_) | E::Compare(..) => Types::BOOLEAN,
            // Lua 5.1 has `__len` only for userdata, which scripts cannot make.
            E::Number(_) | E::Length(..) => Types::NUMBER,
            E::String(_) => Types::STRING,
            E::Table(_) => Types::TABLE,
            E::Varargs => Types::ANY,
            E::Function(function) => {
                return Known { types: Types::FUNCTION, origin: Origin::Function(function.id) };
            }
            E::Local(variable) => {
                let VariableFacts { types, constant, .. } = &self.variables[*variable];
                return Known {
                    types: *types,
                    origin: constant.clone().unwrap_or(Origin::Variable(*variable)),
                };
            }
            E::Global(name, _) if self.is_argument_list(name) => Types::TABLE,
            E::Global(name, _) => return self.builtin(name, None).unwrap_or(Types::ANY.into()),
            E::Parenthesized(inner) => return self.of(inner),
            E::Suffixed(base, suffixes) => return self.of_suffixed(base, suffixes),
            E::Negate(inner, _) => self.of_operator(Types::NUMBER, || self.types(inner)),
            E::Arithmetic(first, chain) => self.of_operator(Types::NUMBER, || {
                chain.iter().fold(self.types(first), |all, (_, operand, _)| all | self.types(operand))
            }),
            E::Concatenate(parts, _) => {
                self.of_operator(Types::STRING, || parts.iter().map(|part| self.types(part)).collect())
            }
            E::And(all) => self.of_alternatives(all, Types::FALSY),
            E::Or(all) => self.of_alternatives(all, !Types::FALSY),
        };
        types.into()
    }

    /// An operator gives its usual result or fails, unless an operand has a metamethod.
    pub fn of_operator(&self, usual: Types, operands: impl FnOnce() -> Types) -> Types {
        if self.has_metatables && operands().contains(Types::TABLE) { Types::ANY } else { usual }
    }

    fn of_alternatives(&self, all: &[Expression], deciding: Types) -> Types {
        let Some((last, earlier)) = all.split_last() else { return Types::empty() };
        earlier.iter().fold(self.types(last), |types, it| types | self.types(it) & deciding)
    }

    /// The value at an index of a list of expressions, whose last may give any number of them.
    pub fn of_nth(&self, values: &[Expression], index: usize) -> Types {
        match values.get(index) {
            Some(value) => self.types(value),
            None if values.last().is_some_and(Expression::has_many_values) => Types::ANY,
            None => Types::NIL,
        }
    }

    pub fn is_argument_list(&self, global: &[u8]) -> bool {
        matches!(global, b"KEYS" | b"ARGV") && self.globals.has_argument_lists()
    }

    pub fn builtin(&self, global: &Name, field: Option<&Name>) -> Option<Known> {
        // While a library loads, `redis` is another table. Only the fields that both have are the same.
        if self.kind == ChunkKind::Library && **global == *b"redis" && field.is_none() {
            return None;
        }
        let value = self.globals.look_up(global, field.map(|name| &name[..]))?;
        let origin = Origin::Builtin(Builtin { global: global.clone(), field: field.cloned() });
        Some(Known { types: Types::of_constant(value), origin })
    }

    /// What a run of suffixes starts from, and how many of them that takes in: one for `string.sub`.
    pub fn start(&self, base: &Expression, suffixes: &[(Suffix, Line)]) -> (Known, usize) {
        if let (Expression::Global(name, _), [(Suffix::Index(Expression::String(field)), _), ..]) =
            (base, suffixes)
            && let Some(known) = self.builtin(name, Some(field))
        {
            return (known, 1);
        }
        (self.of(base), 0)
    }

    pub fn of_suffixed(&self, base: &Expression, suffixes: &[(Suffix, Line)]) -> Known {
        let (known, done) = self.start(base, suffixes);
        suffixes[done..].iter().fold(known, |known, (suffix, _)| self.after(&known, suffix).into())
    }

    pub fn after(&self, known: &Known, suffix: &Suffix) -> Types {
        match (suffix, &known.origin) {
            (Suffix::Index(key), Origin::Variable(variable)) => {
                let table = &self.variables[*variable];
                let stored = match key {
                    Expression::String(name) => {
                        table.fields.get(name).copied().unwrap_or_default() | table.unnamed_items
                    }
                    _ => table.items,
                };
                stored | Types::NIL
            }
            (Suffix::Index(_), _) => Types::ANY,
            (Suffix::Call(arguments), callee) => self.result(callee, arguments),
            (Suffix::Method(name, _), _) => self.result(&self.method(known.types, name).origin, &[]),
        }
    }

    pub fn method(&self, receiver: Types, name: &Name) -> Known {
        let of_string = receiver.is(Types::STRING).then(|| self.builtin(&Name::from(*b"string"), Some(name)));
        of_string.flatten().unwrap_or(Types::ANY.into())
    }

    fn result(&self, callee: &Origin, arguments: &[Expression]) -> Types {
        match (callee, arguments) {
            (Origin::Function(id), _) => self.functions[*id].result,
            (Origin::Builtin(it), [list, ..]) if it.path() == (b"table", b"remove") => {
                self.items(list) | Types::NIL
            }
            (Origin::Builtin(it), _) => it.result(self.has_metatables),
            _ => Types::ANY,
        }
    }

    pub fn items(&self, table: &Expression) -> Types {
        if let Expression::Local(variable) = table { self.variables[*variable].items } else { Types::ANY }
    }

    /// Whether indexing it cannot call a function.
    pub fn lacks_metamethods(&self, table: &Expression) -> bool {
        !self.has_metatables || self.items(table) != Types::ANY
    }

    /// Whether a call of it needs no count of the depth.
    pub fn is_leaf(&self, callee: &Origin) -> bool {
        !self.tracks_calls && matches!(callee, Origin::Builtin(it) if !it.calls_back())
    }

    /// The builtin and its arguments, if a `for` loop has its iterator from the library.
    pub fn builtin_iterator<'e>(&self, sources: &'e [Expression]) -> Option<(Builtin, &'e [Expression])> {
        let [Expression::Suffixed(base, suffixes)] = sources else { return None };
        let ((last, _), path) = suffixes.split_last()?;
        let known = self.of_suffixed(base, path);
        let (callee, arguments) = match last {
            Suffix::Call(arguments) => (known, arguments),
            Suffix::Method(name, arguments) => (self.method(known.types, name), arguments),
            Suffix::Index(_) => return None,
        };
        let Origin::Builtin(builtin) = callee.origin else { return None };
        builtin.gives_iterator().then_some((builtin, arguments))
    }

    /// Whether it can be evaluated out of turn, because nothing but an error could come of it.
    pub fn has_no_effect(&self, expression: &Expression) -> bool {
        let is_atom =
            matches!(expression, Expression::Local(_) | Expression::Number(_) | Expression::String(_));
        is_atom || !self.has_metatables && expression.is_simple()
    }
}
