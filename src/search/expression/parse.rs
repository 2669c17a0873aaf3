//! Compiles an expression by precedence climbing. The operators bind as in C, and `^` is a power.

use super::{Expression, MATCHED_TERMS, MAX_LEN, MAX_NESTING, Step, Value, functions};
use crate::resp::args::keyword;
use crate::resp::{Error, Outcome};
use crate::text::element::Text;
use crate::text::float::parse_double_leniently;

/// Finding a property among those already named is a scan.
const MAX_PROPERTIES: usize = 256;
const POWER: u8 = 7;
/// A sign belongs to its number, as in Redis: `-2^2` is 4.
const UNARY: u8 = 8;
/// With how tightly they bind. One that starts another comes after it.
const OPERATORS: [(&str, u8); 14] = [
    ("||", 1),
    ("&&", 2),
    ("==", 3),
    ("!=", 3),
    ("<=", 4),
    (">=", 4),
    ("<", 4),
    (">", 4),
    ("+", 5),
    ("-", 5),
    ("*", 6),
    ("/", 6),
    ("%", 6),
    ("^", POWER),
];

struct Parser<'a> {
    text: &'a [u8],
    at: usize,
    depth: usize,
    last_word: &'a [u8],
    made: Expression,
}

pub fn parse(text: &[u8]) -> Outcome<Expression> {
    if text.len() > MAX_LEN {
        return Err("SEARCH_LIMIT_OVER An expression may be 64 KB long".into());
    }
    let made = Expression { steps: Vec::new(), properties: Vec::new() };
    let mut parser = Parser { text, at: 0, depth: 0, last_word: b"", made };
    parser.expression(0)?;
    if parser.peek().is_some() { Err(parser.syntax_error()) } else { Ok(parser.made) }
}

fn is_in_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || !byte.is_ascii()
}

impl<'a> Parser<'a> {
    fn syntax_error(&self) -> Error {
        let offset = Text::from(self.at as i64);
        Error::join(&[b"SEARCH_EXPR Syntax error at offset ", &offset, b" near '", self.last_word, b"'"])
    }

    fn skip(&mut self, skipped: fn(u8) -> bool) {
        while self.text.get(self.at).copied().is_some_and(skipped) {
            self.at += 1;
        }
    }

    /// The next byte that is no space.
    fn peek(&mut self) -> Option<u8> {
        self.skip(|byte| byte.is_ascii_whitespace());
        self.text.get(self.at).copied()
    }

    fn take(&mut self, byte: u8) -> bool {
        let found = self.peek() == Some(byte);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, byte: u8) -> Outcome {
        if self.take(byte) { Ok(()) } else { Err(self.syntax_error()) }
    }

    /// Returns the step's place.
    fn emit(&mut self, step: Step) -> usize {
        self.made.steps.push(step);
        self.made.steps.len() - 1
    }

    /// Aims the jump at `place` at the next step.
    fn land(&mut self, place: usize) {
        let here = self.made.steps.len();
        if let Step::ShortCircuit(_, target) | Step::Unless(target) | Step::Jump(target) =
            &mut self.made.steps[place]
        {
            *target = here;
        }
    }

    /// Reads as far as operators bind at least so tightly.
    fn expression(&mut self, tightness: u8) -> Outcome {
        self.operand()?;
        while self.peek().is_some()
            && let Some(&(operator, level)) =
                OPERATORS.iter().find(|(operator, _)| self.text[self.at..].starts_with(operator.as_bytes()))
            && level >= tightness
        {
            self.at += operator.len();
            let first = operator.as_bytes()[0];
            match first {
                b'|' | b'&' => {
                    let jump = self.emit(Step::ShortCircuit(first == b'|', 0));
                    self.expression(level + 1)?;
                    self.emit(Step::Truth);
                    self.land(jump);
                }
                b'=' | b'!' | b'<' | b'>' => {
                    self.expression(level + 1)?;
                    let unequal = first == b'!';
                    let equal = operator.len() == 2 && !unequal;
                    self.emit(Step::Compare([unequal || first == b'<', equal, unequal || first == b'>']));
                }
                _ => {
                    if level == POWER { self.nested(POWER) } else { self.expression(level + 1) }?;
                    self.emit(Step::Arithmetic(first));
                }
            }
        }
        Ok(())
    }

    fn nested(&mut self, tightness: u8) -> Outcome {
        if self.depth == MAX_NESTING {
            return Err("SEARCH_LIMIT_OVER An expression may be nested 64 deep".into());
        }
        self.depth += 1;
        self.expression(tightness)?;
        self.depth -= 1;
        Ok(())
    }

    fn operand(&mut self) -> Outcome {
        let first = self.peek().ok_or_else(|| self.syntax_error())?;
        let start = self.at;
        self.at += 1;
        let step = match first {
            b'(' => return self.nested(0).and_then(|()| self.expect(b')')),
            b'+' => return self.nested(UNARY),
            b'-' => self.nested(UNARY).map(|()| Step::Negate)?,
            b'!' => self.nested(UNARY).map(|()| Step::Not)?,
            b'"' | b'\'' => Step::Constant(self.quoted(first)?),
            b'0'..=b'9' | b'.' => Step::Constant(self.number(start)?),
            b'@' => {
                let name = self.name()?;
                self.property(&name)?
            }
            _ if first.is_ascii_alphabetic() => return self.word(start),
            _ => {
                self.at = start;
                return Err(self.syntax_error());
            }
        };
        self.emit(step);
        Ok(())
    }

    /// Reads up to a byte that is not `wanted`. A backslash keeps the punctuation or space after it.
    fn unescaped(&mut self, wanted: &dyn Fn(u8) -> bool) -> Vec<u8> {
        let mut bytes = Vec::new();
        loop {
            match self.text[self.at..] {
                [b'\\', kept, ..] if kept.is_ascii_punctuation() || kept.is_ascii_whitespace() => {
                    bytes.push(kept);
                    self.at += 2;
                }
                [byte, ..] if wanted(byte) => {
                    bytes.push(byte);
                    self.at += 1;
                }
                _ => return bytes,
            }
        }
    }

    fn quoted(&mut self, quote: u8) -> Outcome<Value> {
        let text = self.unescaped(&|byte| byte != quote);
        self.expect(quote).map(|()| text[..].into())
    }

    fn name(&mut self) -> Outcome<Vec<u8>> {
        let start = self.at;
        let name = self.unescaped(&is_in_word);
        if name.is_empty() {
            return Err(self.syntax_error());
        }
        self.last_word = &self.text[start..self.at];
        Ok(name)
    }

    fn property(&mut self, name: &[u8]) -> Outcome<Step> {
        let names = &mut self.made.properties;
        let index = names.iter().position(|known| **known == *name).unwrap_or(names.len());
        if index == MAX_PROPERTIES {
            return Err("SEARCH_LIMIT_OVER An expression may name 256 properties".into());
        }
        if index == names.len() {
            names.push(name.into());
        }
        Ok(Step::Property(index))
    }

    fn number(&mut self, start: usize) -> Outcome<Value> {
        self.skip(|byte| byte.is_ascii_digit() || byte == b'.');
        if let [b'e' | b'E', b'+' | b'-' | b'0'..=b'9', ..] = self.text[self.at..] {
            self.at += 2;
            self.skip(|byte| byte.is_ascii_digit());
        }
        self.last_word = &self.text[start..self.at];
        parse_double_leniently(self.last_word).map(Value::Number).ok_or_else(|| self.syntax_error())
    }

    /// A call, or a constant that has a name.
    fn word(&mut self, start: usize) -> Outcome {
        self.skip(is_in_word);
        let name = &self.text[start..self.at];
        self.last_word = name;
        if self.take(b'(') {
            return self.call(name);
        }
        let constant = match &*keyword(name) {
            b"null" => Value::Null,
            b"inf" => Value::Number(f64::INFINITY),
            _ => return Err(Error::join(&[b"SEARCH_EXPR Unknown symbol '", name, b"'"])),
        };
        self.emit(Step::Constant(constant));
        Ok(())
    }

    fn call(&mut self, name: &[u8]) -> Outcome {
        let lowercase = keyword(name);
        if *lowercase == *b"case" {
            return self.case();
        }
        let unknown = || Error::join(&[b"SEARCH_EXPR Unknown function name '", name, b"'"]);
        let (function, arity) = functions::named(&lowercase).ok_or_else(unknown)?;
        let hidden = usize::from(*lowercase == *b"matched_terms");
        if hidden > 0 {
            let terms = self.property(MATCHED_TERMS)?;
            self.emit(terms);
        }
        let count = self.arguments(&mut |_, _| {})?;
        check_arity(name, arity, count)?;
        self.emit(Step::Call(function, hidden + count));
        Ok(())
    }

    /// It is no function, because only one of its branches is evaluated.
    fn case(&mut self) -> Outcome {
        let mut jump = 0;
        let count = self.arguments(&mut |parser, count| {
            let previous = jump;
            match count {
                1 => jump = parser.emit(Step::Unless(0)),
                2 => jump = parser.emit(Step::Jump(0)),
                _ => {}
            }
            if count > 1 {
                parser.land(previous);
            }
        })?;
        check_arity(b"case", [3, 3], count)
    }

    /// Reads up to the closing bracket. `after_each` is told how many there are so far.
    fn arguments(&mut self, after_each: &mut dyn FnMut(&mut Self, usize)) -> Outcome<usize> {
        let mut count = 0;
        while !self.take(b')') {
            if count > 0 {
                self.expect(b',')?;
            }
            self.nested(0)?;
            count += 1;
            after_each(self, count);
        }
        Ok(count)
    }
}

fn check_arity(name: &[u8], [least, most]: [u8; 2], count: usize) -> Outcome {
    if (least.into()..=most.into()).contains(&count) {
        return Ok(());
    }
    let range = if least == most { format!("{least}") } else { format!("between {least} and {most}") };
    let rest = format!("' expects {range} arguments, but got {count}");
    Err(Error::quoting("SEARCH_EXPR Function '", name, &rest))
}
