//! Reads the clauses that make a pipeline, which FT.AGGREGATE and FT.HYBRID share.

use super::reducers::Reducer;
use crate::resp::args::keyword;
use crate::resp::{Args, Error, Outcome};
use crate::search::arguments::Arguments;
use crate::search::expression::Expression;
use crate::search::query::options::parse_limit;

/// Clauses and reducers in one command.
const MAX_CLAUSES: usize = 256;
pub const MAX_COLUMNS: usize = 1024;
const MAX_FIELD_LEN: usize = 1024;
const MAX_ROWS: usize = 1 << 31;
const MAX_SORT_KEYS: usize = 8;

pub enum Clause<'a> {
    LoadAll,
    /// What to read, and the name of its column.
    Load(Vec<(&'a [u8], &'a [u8])>),
    Apply(Expression, &'a [u8]),
    Filter(Expression),
    Group(Vec<&'a [u8]>, Vec<Reduction<'a>>),
    Arrange(Arrangement<'a>),
}

pub struct Reduction<'a> {
    pub reducer: Reducer,
    /// The value that it reduces, and then the one by which FIRST_VALUE picks.
    pub properties: Vec<&'a [u8]>,
    pub name: Vec<u8>,
}

/// SORTBY and LIMIT.
#[derive(Default)]
pub struct Arrangement<'a> {
    /// Each with whether it descends.
    pub keys: Vec<(&'a [u8], bool)>,
    pub offset: usize,
    pub count: Option<usize>,
}

fn alias<'a>(words: &mut Arguments<'a>) -> Outcome<Option<&'a [u8]>> {
    words.accept("as").then(|| words.value(b"AS")).transpose()
}

pub fn without_at(name: &[u8]) -> &[u8] {
    name.strip_prefix(b"@").unwrap_or(name)
}

#[derive(Default)]
pub struct Clauses<'a> {
    pub list: Vec<Clause<'a>>,
    reducers: usize,
    loaded: usize,
}

impl<'a> Clauses<'a> {
    /// Reads the clause that starts with `word`, or returns `false` if none does.
    pub fn read(&mut self, word: &[u8], words: &mut Arguments<'a>) -> Outcome<bool> {
        match &*keyword(word) {
            b"load" => self.load(words)?,
            b"apply" => {
                let text = words.value(b"APPLY")?;
                self.list.push(Clause::Apply(Expression::parse(text)?, alias(words)?.unwrap_or(text)));
            }
            b"filter" => self.list.push(Clause::Filter(Expression::parse(words.value(b"FILTER")?)?)),
            b"groupby" => self.group(words)?,
            b"sortby" => self.sort(words)?,
            b"limit" => {
                let (offset, count) = parse_limit(words, MAX_ROWS)?;
                let arrangement = self.arrangement();
                arrangement.offset = offset;
                arrangement.count = Some(count);
            }
            _ => return Ok(false),
        }
        self.check_length().map(|()| true)
    }

    fn check_length(&self) -> Outcome {
        if self.list.len() + self.reducers > MAX_CLAUSES {
            return Err("SEARCH_LIMIT_OVER A pipeline may have 256 steps and reducers".into());
        }
        Ok(())
    }

    pub fn has_load(&self) -> bool {
        self.list.iter().any(|clause| matches!(clause, Clause::Load(_) | Clause::LoadAll))
    }

    fn load(&mut self, words: &mut Arguments<'a>) -> Outcome {
        if self.list.iter().any(|clause| matches!(clause, Clause::Group(..))) {
            return Err("SEARCH_PARSE_ARGS LOAD cannot come after GROUPBY".into());
        }
        if words.accept("*") {
            self.list.push(Clause::LoadAll);
            return Ok(());
        }
        let words = &mut Arguments(words.counted(b"LOAD")?);
        let mut fields = Vec::new();
        while let Some(field) = words.next().map(without_at) {
            self.loaded += 1;
            if self.loaded > MAX_COLUMNS || field.len() > MAX_FIELD_LEN {
                return Err("SEARCH_LIMIT_OVER LOAD may name 1024 fields, of up to 1024 bytes each".into());
            }
            fields.push((field, alias(words)?.unwrap_or(field)));
        }
        self.list.push(Clause::Load(fields));
        Ok(())
    }

    fn group(&mut self, words: &mut Arguments<'a>) -> Outcome {
        let mut keys = Vec::new();
        for key in words.counted(b"GROUPBY")? {
            let lead = b"SEARCH_PARSE_ARGS Bad arguments for GROUPBY: Unknown property `";
            let no_at = || Error::join(&[lead, key, b"`. Did you mean `@", key, b"`?"]);
            keys.push(key.strip_prefix(b"@").ok_or_else(no_at)?);
        }
        let mut reductions = Vec::new();
        while words.accept("reduce") {
            self.reducers += 1;
            self.check_length()?;
            let function = words.value(b"REDUCE")?;
            let arguments = words.counted(b"REDUCE")?;
            let (reducer, properties) = Reducer::parse(function, arguments)?;
            let name = alias(words)?.map_or_else(|| generated_name(function, arguments), <[u8]>::to_vec);
            reductions.push(Reduction { reducer, properties, name });
        }
        self.list.push(Clause::Group(keys, reductions));
        Ok(())
    }

    fn sort(&mut self, words: &mut Arguments<'a>) -> Outcome {
        let mut keys = Vec::new();
        let mut names = Arguments(words.counted(b"SORTBY")?);
        while let Some(name) = names.next() {
            keys.push((without_at(name), !names.accept("asc") && names.accept("desc")));
        }
        if keys.len() > MAX_SORT_KEYS {
            return Err("SEARCH_LIMIT_OVER SORTBY may have 8 keys".into());
        }
        if !self.arrangement().keys.is_empty() {
            self.list.push(Clause::Arrange(Arrangement::default()));
        }
        let arrangement = self.arrangement();
        arrangement.keys = keys;
        if words.accept("max") {
            arrangement.count =
                Some(words.whole_number(b"MAX")?).filter(|count| *count > 0).or(arrangement.count);
        }
        Ok(())
    }

    /// As in Redis, a SORTBY and a LIMIT are one step unless a GROUPBY parts them, in whichever order they come.
    pub fn arrangement(&mut self) -> &mut Arrangement<'a> {
        if !matches!(self.last_barrier(), Some(Clause::Arrange(_))) {
            self.list.push(Clause::Arrange(Arrangement::default()));
        }
        let Some(Clause::Arrange(arrangement)) = self.last_barrier() else {
            unreachable!("it has been added")
        };
        arrangement
    }

    fn last_barrier(&mut self) -> Option<&mut Clause<'a>> {
        self.list.iter_mut().rfind(|clause| matches!(clause, Clause::Group(..) | Clause::Arrange(_)))
    }
}

fn generated_name(function: &[u8], arguments: Args) -> Vec<u8> {
    let mut name = [b"__generated_alias", function].concat();
    for (index, argument) in arguments.iter().enumerate() {
        name.extend((index > 0).then_some(b','));
        name.extend_from_slice(without_at(argument));
    }
    name.make_ascii_lowercase();
    name
}
