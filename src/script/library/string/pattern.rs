//! Lua's patterns. Matching backtracks through a list, so a long pattern takes no native stack.
//!
//! A search that has gone on for long remembers where it has failed, so that many repetitions in a row take
//! polynomial time. That does not hold with back-references, on which the outcome from a place depends.
//!
//! As in Lua, a fault in a pattern is found only when matching gets that far.

use smallvec::SmallVec;

use crate::script::library::prelude::*;
use crate::script::number::is_space;

const MAX_CAPTURES: usize = 32;
/// Steps are paid for in batches of this many.
const STEPS_PER_CHARGE: usize = 1024;
/// The most pairs of places in the pattern and the subject whose failure is remembered.
const MAX_REMEMBERED: u64 = 1 << 26;

#[derive(Clone, Copy)]
enum Capture {
    Position(usize),
    Span(usize, usize),
}

/// How far an attempt has come.
#[derive(Clone, Copy)]
struct Progress {
    in_subject: usize,
    in_pattern: usize,
    captures: usize,
    /// A bit for each capture that has not ended.
    open: u32,
}

/// Another way for a repetition to match.
#[derive(Clone, Copy)]
enum Retry {
    /// End a byte sooner, but not before here.
    Shorter(usize),
    /// Take another byte with the item that starts here.
    Longer(usize),
}

pub struct Matcher<'gc> {
    pub subject: &'gc [u8],
    pattern: &'gc [u8],
    captures: SmallVec<[Capture; 4]>,
    open: u32,
    choices: SmallVec<[(Progress, Retry); 4]>,
    unpaid: usize,
    /// The steps of the present search that are paid for.
    paid: usize,
    /// A bit for each pair of places from which the present search has gone on. Empty while it is short.
    visited: Vec<u8>,
}

#[inline]
fn is_in_class(byte: u8, class: u8) -> bool {
    let is_member = match class.to_ascii_lowercase() {
        b'a' => byte.is_ascii_alphabetic(),
        b'c' => byte.is_ascii_control(),
        b'd' => byte.is_ascii_digit(),
        b'l' => byte.is_ascii_lowercase(),
        b'p' => byte.is_ascii_punctuation(),
        b's' => is_space(byte),
        b'u' => byte.is_ascii_uppercase(),
        b'w' => byte.is_ascii_alphanumeric(),
        b'x' => byte.is_ascii_hexdigit(),
        b'z' => byte == 0,
        _ => return byte == class,
    };
    is_member != class.is_ascii_uppercase()
}

/// `set` includes its brackets.
fn is_in_set(byte: u8, set: &[u8]) -> bool {
    let is_negated = set[1] == b'^';
    let mut rest = &set[1 + usize::from(is_negated)..];
    loop {
        let (is_member, len) = match *rest {
            [] | [_] => return is_negated,
            [b'%', class, ..] => (is_in_class(byte, class), 2),
            [low, b'-', high, _, ..] => ((low..=high).contains(&byte), 3),
            [single, ..] => (byte == single, 1),
        };
        if is_member {
            return !is_negated;
        }
        rest = &rest[len..];
    }
}

#[inline]
fn takes(item: &[u8], byte: u8) -> bool {
    match *item {
        [single] => single == byte || single == b'.',
        [b'%', class] => is_in_class(byte, class),
        _ => is_in_set(byte, item),
    }
}

/// The item for one byte that a pattern starts with.
#[inline]
fn first_item(pattern: &[u8]) -> Result<&[u8], &'static str> {
    let mut len = match pattern {
        [b'%', ..] => return pattern.get(..2).ok_or("malformed pattern (ends with '%')"),
        [b'[', b'^', ..] => 2,
        [b'[', ..] => 1,
        _ => return Ok(&pattern[..1]),
    };
    loop {
        len += 1 + usize::from(*pattern.get(len).ok_or("malformed pattern (missing ']')")? == b'%');
        if pattern.get(len) == Some(&b']') {
            return Ok(&pattern[..=len]);
        }
    }
}

impl<'gc> Matcher<'gc> {
    pub fn new(subject: &'gc [u8], whole_pattern: &'gc [u8]) -> Self {
        let pattern = crate::resp::until_nul(whole_pattern);
        Self {
            subject,
            pattern,
            captures: SmallVec::new(),
            open: 0,
            choices: SmallVec::new(),
            unpaid: pattern.len(),
            paid: 0,
            visited: Vec::new(),
        }
    }

    /// Takes a leading `^` off the pattern, and returns whether there was one.
    pub fn take_anchor(&mut self) -> bool {
        self.pattern.strip_prefix(b"^").inspect(|rest| self.pattern = rest).is_some()
    }

    /// The start and end of the first match that starts from `first` to `last`.
    pub fn find(
        &mut self,
        call: &mut Call<'gc, '_>,
        first: usize,
        last: usize,
    ) -> Result<Option<(usize, usize)>, Fault<'gc>> {
        let mut found = None;
        (self.paid, self.visited) = (0, Vec::new());
        for start in first..=last {
            if let Some(end) = self.attempt(call, start)? {
                found = Some((start, end));
                break;
            }
        }
        call.charge(std::mem::take(&mut self.unpaid)).map(|()| found)
    }

    #[inline]
    fn attempt(&mut self, call: &mut Call<'gc, '_>, start: usize) -> Result<Option<usize>, Fault<'gc>> {
        let mut now = Progress { in_subject: start, in_pattern: 0, captures: 0, open: 0 };
        self.choices.clear();
        while now.in_pattern < self.pattern.len() {
            if self.unpaid > STEPS_PER_CHARGE {
                self.pay(call)?;
            }
            if self.is_repeat(now) || !self.advance(&mut now).map_err(|cause| call.error(cause))? {
                let Some(earlier) = self.retry() else { return Ok(None) };
                now = earlier;
            }
        }
        self.captures.truncate(now.captures);
        self.open = now.open;
        Ok(Some(now.in_subject))
    }

    #[cold]
    fn pay(&mut self, call: &mut Call<'gc, '_>) -> Result<(), Fault<'gc>> {
        let (before, places) =
            (self.paid as u64, self.pattern.len() as u64 * (self.subject.len() as u64 + 1));
        self.paid += self.unpaid;
        call.charge(std::mem::take(&mut self.unpaid))?;
        call.check_work(self.paid)?;
        // With more steps than places, some must have been repeated.
        if (before..self.paid as u64).contains(&places)
            && places <= MAX_REMEMBERED
            && !self.pattern.windows(2).any(|pair| matches!(pair, [b'%', b'0'..=b'9']))
        {
            self.visited = vec![0; places.div_ceil(8) as usize];
        }
        call.check_memory((2 * size_of_val(&self.choices[..]) + self.visited.len()) as u64)
    }

    /// Whether the search has been here before. It then failed, or it would be over.
    #[inline]
    fn is_repeat(&mut self, now: Progress) -> bool {
        if self.visited.is_empty() {
            return false;
        }
        let place = now.in_subject * self.pattern.len() + now.in_pattern;
        let (byte, bit) = (&mut self.visited[place / 8], 1 << (place % 8));
        self.unpaid += 1;
        std::mem::replace(byte, *byte | bit) & bit != 0
    }

    #[inline]
    fn retry(&mut self) -> Option<Progress> {
        loop {
            let (progress, retry) = self.choices.last_mut()?;
            match *retry {
                Retry::Shorter(floor) if progress.in_subject > floor => progress.in_subject -= 1,
                Retry::Longer(start)
                    if let Some(byte) = self.subject.get(progress.in_subject)
                        && takes(&self.pattern[start..progress.in_pattern - 1], *byte) =>
                {
                    self.unpaid += progress.in_pattern - start;
                    progress.in_subject += 1;
                }
                _ => {
                    self.choices.pop();
                    continue;
                }
            }
            return Some(*progress);
        }
    }

    /// Matches one element of the pattern.
    #[inline]
    fn advance(&mut self, now: &mut Progress) -> Result<bool, &'static str> {
        let (pattern, rest) = (&self.pattern[now.in_pattern..], &self.subject[now.in_subject..]);
        self.unpaid += 1;
        let (len, taken) = match *pattern {
            [b'(', b')', ..] => (2, self.begin_capture(now, Capture::Position(now.in_subject))?),
            [b'(', ..] => (1, self.begin_capture(now, Capture::Span(now.in_subject, 0))?),
            [b')', ..] => (1, self.end_capture(now)?),
            [b'$'] => (1, rest.is_empty().then_some(0)),
            [b'%', b'b', open, close, ..] => (4, self.balanced(rest, open, close)),
            [b'%', b'b', ..] => return Err("unbalanced pattern"),
            [b'%', b'f', b'[', ..] => {
                let set = first_item(&pattern[2..])?;
                let (before, after) = (self.subject[..now.in_subject].last(), rest.first());
                let [before, after] = [before, after].map(|byte| is_in_set(*byte.unwrap_or(&0), set));
                self.unpaid += set.len();
                (2 + set.len(), (after && !before).then_some(0))
            }
            [b'%', b'f', ..] => return Err("missing '[' after '%f' in pattern"),
            [b'%', digit @ b'0'..=b'9', ..] => {
                (2, self.repeated(now, usize::from(digit.wrapping_sub(b'1')))?)
            }
            _ => return Ok(self.repeat_item(now, first_item(pattern)?)),
        };
        now.in_pattern += len;
        Ok(taken.inspect(|taken| now.in_subject += taken).is_some())
    }

    #[inline]
    fn repeat_item(&mut self, now: &mut Progress, item: &[u8]) -> bool {
        let (start, rest) = (now.in_pattern, &self.subject[now.in_subject..]);
        now.in_pattern += item.len();
        self.unpaid += item.len() / 4;
        let (least, most) = match self.pattern.get(now.in_pattern) {
            Some(b'?') => (0, 1),
            Some(b'*') => (0, rest.len()),
            Some(b'+') => (1, rest.len()),
            Some(b'-') => {
                now.in_pattern += 1;
                self.choices.push((*now, Retry::Longer(start)));
                return true;
            }
            _ => {
                now.in_subject += 1;
                return rest.first().is_some_and(|byte| takes(item, *byte));
            }
        };
        // A longer run would cost more than one call may, and is about to be refused.
        let (cost, floor) = (1 + item.len() / 4, now.in_subject + least);
        let affordable = most.min(MAX_WORK_IN_ONE_CALL / cost + 1);
        let taken = rest.iter().take(affordable).take_while(|byte| takes(item, **byte)).count();
        self.unpaid += taken * cost;
        now.in_pattern += 1;
        now.in_subject += taken;
        if taken > least {
            self.choices.push((*now, Retry::Shorter(floor)));
        }
        taken >= least
    }

    fn begin_capture(&mut self, now: &mut Progress, capture: Capture) -> Result<Option<usize>, &'static str> {
        if now.captures == MAX_CAPTURES {
            return Err("too many captures");
        }
        self.captures.truncate(now.captures);
        self.captures.push(capture);
        now.open |= u32::from(matches!(capture, Capture::Span(..))) << now.captures;
        now.captures += 1;
        Ok(Some(0))
    }

    fn end_capture(&mut self, now: &mut Progress) -> Result<Option<usize>, &'static str> {
        let innermost = now.open.checked_ilog2().ok_or("invalid pattern capture")?;
        now.open ^= 1 << innermost;
        if let Capture::Span(_, end) = &mut self.captures[innermost as usize] {
            *end = now.in_subject;
        }
        Ok(Some(0))
    }

    fn repeated(&mut self, now: &Progress, index: usize) -> Result<Option<usize>, &'static str> {
        if index >= now.captures || now.open >> index & 1 == 1 {
            return Err("invalid capture index");
        }
        let Capture::Span(start, end) = self.captures[index] else { return Ok(None) };
        self.unpaid += (end - start) / 4;
        Ok(self.subject[now.in_subject..].starts_with(&self.subject[start..end]).then_some(end - start))
    }

    fn balanced(&mut self, rest: &[u8], open: u8, close: u8) -> Option<usize> {
        let mut depth = 1;
        let inner = rest.strip_prefix(&[open])?.iter().position(|byte| {
            depth += if *byte == close { -1 } else { i32::from(*byte == open) };
            depth == 0
        });
        self.unpaid += inner.unwrap_or(rest.len());
        inner.map(|len| len + 2)
    }

    pub fn capture_count(&self) -> usize {
        self.captures.len()
    }

    /// A capture of the last match. With none in the pattern, the first is all that was `found`.
    pub fn capture(
        &self,
        call: &mut Call<'gc, '_>,
        index: usize,
        found: (usize, usize),
    ) -> Result<Value<'gc>, Fault<'gc>> {
        match self.captures.get(index) {
            None if index == 0 => call.new_string(&self.subject[found.0..found.1]),
            None => Err(call.error("invalid capture index")),
            Some(_) if self.open >> index & 1 == 1 => Err(call.error("unfinished capture")),
            Some(Capture::Position(offset)) => Ok(Value::Number((offset + 1) as f64)),
            Some(Capture::Span(start, end)) => call.new_string(&self.subject[*start..*end]),
        }
    }

    /// Adds the captures to the stack, or else all that was `found`.
    pub fn push_captures(&self, call: &mut Call<'gc, '_>, found: (usize, usize)) -> Result<(), Fault<'gc>> {
        (0..self.captures.len().max(1))
            .try_for_each(|index| self.capture(call, index, found).map(|it| call.stack.push_back(it)))
    }
}
