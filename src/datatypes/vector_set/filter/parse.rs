//! Reading a filter: its tokens first, and then their order by the shunting-yard algorithm.
//!
//! It takes and refuses what Redis does, and an error quotes the text from the same place.

use super::{Filter, Operator, Step, Value};
use crate::resp::{Error, Outcome, until_nul};
use crate::text::float::parse_double_leniently;

const MAX_LEN: usize = 1 << 20;
const SYMBOLS: &[u8] = b"+-*%/!()<>=|&";

/// A spelling comes before those that it starts with.
const OPERATORS: &[(&str, Operator)] = &[
    ("or", Operator::Or),
    ("||", Operator::Or),
    ("and", Operator::And),
    ("&&", Operator::And),
    ("==", Operator::Equal),
    ("!=", Operator::Unequal),
    ("<=", Operator::AtMost),
    ("<", Operator::Less),
    (">=", Operator::AtLeast),
    (">", Operator::Greater),
    ("in", Operator::In),
    ("+", Operator::Add),
    ("-", Operator::Subtract),
    ("**", Operator::Power),
    ("*", Operator::Multiply),
    ("/", Operator::Divide),
    ("%", Operator::Remainder),
    ("not", Operator::Not),
    ("!", Operator::Not),
];

impl Operator {
    fn precedence(self) -> u8 {
        match self {
            Self::Or => 0,
            Self::And => 1,
            Self::Equal
            | Self::Unequal
            | Self::Less
            | Self::AtMost
            | Self::Greater
            | Self::AtLeast
            | Self::In => 2,
            Self::Add | Self::Subtract => 3,
            Self::Multiply | Self::Divide | Self::Remainder => 4,
            Self::Power => 5,
            Self::Not => 6,
        }
    }

    /// Whether it is applied before an operator that follows it.
    fn goes_before(self, next: Self) -> bool {
        self.precedence() >= next.precedence() + u8::from(next == Self::Power)
    }
}

fn is_in_name(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_-".contains(&byte)
}

enum Token<'a> {
    Open,
    Close,
    Step(Step<'a>),
}

/// What is left of the text. After a failure, it starts where the error is reported.
struct Lexer<'a>(&'a [u8]);

impl<'a> Lexer<'a> {
    fn take_while(&mut self, belongs: &dyn Fn(u8) -> bool) -> &'a [u8] {
        let (taken, rest) = self.0.split_at(self.0.iter().take_while(|it| belongs(**it)).count());
        self.0 = rest;
        taken
    }

    fn accept(&mut self, text: &str) -> bool {
        let Some(rest) = self.0.strip_prefix(text.as_bytes()) else { return false };
        self.0 = rest;
        true
    }

    /// The next byte that is no space.
    fn peek(&mut self) -> Option<u8> {
        self.take_while(&|byte| matches!(byte, b' ' | b'\t'..=b'\r'));
        self.0.first().copied()
    }

    fn tokens(&mut self) -> Option<Vec<Token<'a>>> {
        let mut tokens = Vec::new();
        while let Some(first) = self.peek() {
            let expects_operand =
                matches!(tokens.last(), None | Some(Token::Open | Token::Step(Step::Apply(_))));
            let is_sign = expects_operand && self.0.get(1).is_some_and(u8::is_ascii_digit);
            let constant = |value| Token::Step(Step::Constant(value));
            tokens.push(match first {
                b'0'..=b'9' => constant(self.number()?),
                b'-' if is_sign => constant(self.number()?),
                b'"' | b'\'' => constant(self.text(first)?),
                b'[' => constant(self.list()?),
                b'.' if self.0.get(1).copied().is_none_or(is_in_name) => {
                    self.accept(".");
                    Token::Step(Step::Field(self.take_while(&is_in_name)))
                }
                _ if self.accept("(") => Token::Open,
                _ if self.accept(")") => Token::Close,
                _ => match OPERATORS.iter().find(|(spelling, _)| self.accept(spelling)) {
                    Some((_, operator)) => Token::Step(Step::Apply(*operator)),
                    None => {
                        let word =
                            self.take_while(&|byte| byte.is_ascii_alphabetic() || SYMBOLS.contains(&byte));
                        (word == b"null").then_some(constant(Value::Null))?
                    }
                },
            });
        }
        Some(tokens)
    }

    fn number(&mut self) -> Option<Value<'a>> {
        let sign = if self.accept("-") { -1.0 } else { 1.0 };
        let digits = self.take_while(&|byte| byte.is_ascii_digit() || b".eE".contains(&byte));
        Some(Value::Number(sign * parse_double_leniently(digits).filter(|_| !digits.is_empty())?))
    }

    /// A backslash keeps a quote from ending it, and stays in the text.
    fn text(&mut self, quote: u8) -> Option<Value<'a>> {
        let rest = &std::mem::take(&mut self.0)[1..];
        let mut end = 0;
        while *rest.get(end)? != quote {
            end += if rest[end] == b'\\' { 2 } else { 1 };
        }
        self.0 = &rest[end + 1..];
        Some(Value::Text(rest[..end].into()))
    }

    fn list(&mut self) -> Option<Value<'a>> {
        self.accept("[");
        let mut items = Vec::new();
        while self.peek()? != b']' {
            items.push(match self.0[0] {
                b'0'..=b'9' | b'-' => self.number()?,
                quote @ (b'"' | b'\'') => self.text(quote)?,
                _ => return None,
            });
            if self.peek()? != b']' && !self.accept(",") {
                return None;
            }
        }
        self.accept("]");
        Some(Value::List(items.into()))
    }
}

fn order(tokens: Vec<Token>) -> Option<Vec<Step>> {
    let mut steps = Vec::new();
    // `None` is an open parenthesis.
    let mut waiting: Vec<Option<Operator>> = Vec::new();
    for token in tokens {
        match token {
            Token::Open => waiting.push(None),
            Token::Close => {
                while let Some(operator) = waiting.pop()? {
                    steps.push(Step::Apply(operator));
                }
            }
            Token::Step(Step::Apply(next)) => {
                while let Some(Some(operator)) =
                    waiting.pop_if(|it| it.is_some_and(|it| it.goes_before(next)))
                {
                    steps.push(Step::Apply(operator));
                }
                waiting.push(Some(next));
            }
            Token::Step(operand) => steps.push(operand),
        }
    }
    while let Some(operator) = waiting.pop() {
        steps.push(Step::Apply(operator?));
    }
    let operands = |step: &Step| match step {
        Step::Apply(Operator::Not) => 1,
        Step::Apply(_) => 2,
        _ => 0,
    };
    let depth = steps.iter().try_fold(0usize, |depth, step| Some(depth.checked_sub(operands(step))? + 1))?;
    (depth == 1).then_some(steps)
}

impl<'a> Filter<'a> {
    pub fn parse(text: &'a [u8]) -> Outcome<Self> {
        if text.len() > MAX_LEN {
            return Err("ERR a FILTER expression may be 1048576 bytes long".into());
        }
        let text = until_nul(text);
        let mut lexer = Lexer(text);
        lexer.tokens().and_then(order).map(Self).ok_or_else(|| {
            let place = if lexer.0.is_empty() { text } else { lexer.0 };
            Error::join(&[b"ERR syntax error in FILTER expression near: ", place])
        })
    }
}
