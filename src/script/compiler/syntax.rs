//! The syntax tree, with names resolved.
//!
//! Runs of operators and of suffixes are lists, so the tree is only as deep as the source nests.

use std::rc::Rc;

pub type Name = Rc<[u8]>;
pub type Line = u32;
/// An index in [`Chunk::variables`].
pub type Variable = usize;
/// Below [`Chunk::function_count`].
pub type FunctionId = usize;

pub struct Chunk {
    pub main: Function,
    pub variables: Vec<VariableInfo>,
    /// Of any function in it.
    pub most_parameters: usize,
    /// With the main one.
    pub function_count: usize,
}

pub struct VariableInfo {
    pub name: Name,
    pub is_used: bool,
    /// An inner function refers to it.
    pub is_captured: bool,
    /// It gets another value after its first.
    pub is_assigned: bool,
}

#[derive(Default)]
pub struct Function {
    pub id: FunctionId,
    pub parameters: Vec<Variable>,
    pub has_varargs: bool,
    /// Lua 5.1's `arg`, and whether it holds the extra arguments, as it does where `...` is not used.
    pub arg: Option<(Variable, bool)>,
    pub body: Block,
    /// Lua 5.1 keeps one constant for 0 and -0: the first that the function's code has to load.
    pub zero: Option<f64>,
}

pub type Block = Vec<(Line, Statement)>;

pub enum Statement {
    Local(Vec<Variable>, Vec<Expression>),
    LocalFunction(Variable, Box<Function>),
    Assign(Vec<Expression>, Vec<Expression>),
    Call(Expression),
    Do(Block),
    While(Expression, Block),
    Repeat(Block, Expression),
    If(Vec<(Expression, Block)>, Block),
    /// The start, the limit and the step.
    NumericFor(Variable, Box<[Expression; 3]>, Block),
    GenericFor(Vec<Variable>, Vec<Expression>, Block),
    Return(Vec<Expression>),
    Break,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
    Power,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// Operators that apply from left to right.
pub type Chain<T> = Vec<(T, Expression, Line)>;

pub enum Expression {
    Nil,
    Boolean(bool),
    Number(f64),
    String(Name),
    Varargs,
    Local(Variable),
    Global(Name, Line),
    Function(Box<Function>),
    Table(Vec<Field>),
    /// Cuts its content to one value.
    Parenthesized(Box<Expression>),
    Suffixed(Box<Expression>, Vec<(Suffix, Line)>),
    Not(Box<Expression>),
    Negate(Box<Expression>, Line),
    Length(Box<Expression>, Line),
    Arithmetic(Box<Expression>, Chain<Arithmetic>),
    Compare(Box<Expression>, Chain<Comparison>),
    Concatenate(Vec<Expression>, Line),
    And(Vec<Expression>),
    Or(Vec<Expression>),
}

pub enum Suffix {
    Index(Expression),
    Call(Vec<Expression>),
    Method(Name, Vec<Expression>),
}

pub enum Field {
    Item(Expression),
    Keyed(Expression, Expression),
}

impl Arithmetic {
    pub fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Modulo => left - (left / right).floor() * right,
            Self::Power => left.powf(right),
        }
    }
}

impl Expression {
    pub fn is_call(&self) -> bool {
        matches!(self, Self::Suffixed(_, suffixes) if !matches!(suffixes.last(), Some((Suffix::Index(_), _))))
    }

    /// Whether it is plain to see that evaluating it calls nothing, metamethods aside.
    pub fn is_simple(&self) -> bool {
        match self {
            Self::Nil | Self::Boolean(_) | Self::Number(_) | Self::String(_) | Self::Varargs => true,
            Self::Local(_) | Self::Global(..) | Self::Function(_) => true,
            Self::Parenthesized(inner) | Self::Negate(inner, _) | Self::Length(inner, _) => inner.is_simple(),
            Self::Arithmetic(first, chain) => first.is_simple() && chain.iter().all(|it| it.1.is_simple()),
            Self::Suffixed(base, suffixes) => {
                base.is_simple()
                    && suffixes.iter().all(|(it, _)| matches!(it, Suffix::Index(key) if key.is_simple()))
            }
            _ => false,
        }
    }

    /// The variable, if it is `list[#list + 1]`.
    pub fn as_end_of_list(&self) -> Option<&Self> {
        let Self::Suffixed(list, suffixes) = self else { return None };
        let [(Suffix::Index(Self::Arithmetic(first, chain)), _)] = &suffixes[..] else { return None };
        let (Self::Length(measured, _), [(Arithmetic::Add, Self::Number(1.0), _)]) = (&**first, &chain[..])
        else {
            return None;
        };
        matches!((&**list, &**measured), (Self::Local(one), Self::Local(other)) if one == other)
            .then_some(list)
    }

    /// Whether it counts as true, if it is a constant.
    pub fn constant_truth(&self) -> Option<bool> {
        match self {
            Self::Nil | Self::Boolean(false) => Some(false),
            Self::Boolean(true) | Self::Number(_) | Self::String(_) => Some(true),
            Self::Parenthesized(inner) => inner.constant_truth(),
            _ => None,
        }
    }

    /// The operand that gives its value when no `and` or `or` cuts it short.
    pub fn last_alternative(&self) -> &Self {
        match self {
            Self::Parenthesized(inner) => inner.last_alternative(),
            Self::And(all) | Self::Or(all) => all.last().map_or(self, Self::last_alternative),
            _ => self,
        }
    }

    pub fn has_many_values(&self) -> bool {
        self.is_call() || matches!(self, Self::Varargs)
    }
}
