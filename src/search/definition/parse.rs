//! Reads the arguments of FT.CREATE.

use super::{Definition, FIELD_OPTIONS, Field, FieldOptions, INDEX_OPTIONS, IndexOptions, Kind};
use crate::resp::args::{Args, is, keyword};
use crate::resp::{Error, Outcome};
use crate::search::arguments::Arguments;
use crate::search::language::Language;
use crate::search::source::Locator;
use crate::search::{vector, words};
use crate::text::float::parse_double;

pub const MAX_FIELDS: usize = 1024;
pub const MAX_PREFIXES: usize = 1024;
/// Frequencies are whole numbers, and a document's must add up within 32 bits.
const MAX_WEIGHT: f64 = 10_000.0;

fn bit_of(word: &[u8], names: &[&str]) -> Option<u16> {
    names.iter().position(|name| is(word, name)).map(|place| 1 << place)
}

fn unsupported(what: &[u8]) -> Error {
    Error::quoting("SEARCH_PARSE_ARGS Minium does not support ", what, "")
}

impl Definition {
    /// Takes the words after the index's name.
    pub fn parse(words: Args, is_collection: bool) -> Outcome<Self> {
        let mut args = Arguments(words);
        let mut definition = Self {
            is_collection,
            is_on_json: false,
            prefixes: Vec::new(),
            filter: None,
            language: Language::ENGLISH,
            language_field: None,
            score: 1.0,
            score_field: None,
            payload_field: None,
            stop_words: is_collection.then(Vec::new),
            options: IndexOptions::empty(),
            fields: Vec::new(),
        };
        let [mut language, mut score, mut payload] = [None; 3];
        loop {
            let word = args.next().ok_or("SEARCH_PARSE_ARGS No schema found")?;
            match &*keyword(word) {
                b"schema" => break,
                b"language_field" => language = Some(args.value(word)?),
                b"score_field" => score = Some(args.value(word)?),
                b"payload_field" => payload = Some(args.value(word)?),
                _ => definition.parse_option(word, &mut args)?,
            }
        }
        let locate = |text: Option<&[u8]>| text.map(|it| Locator::new(it, definition.is_on_json)).transpose();
        definition.language_field = locate(language)?;
        definition.score_field = locate(score)?;
        definition.payload_field = locate(payload)?;
        if definition.prefixes.is_empty() {
            definition.prefixes.push(Vec::new());
        }
        parse_fields(&mut definition, args.0)?;
        Ok(definition)
    }

    fn parse_option(&mut self, word: &[u8], args: &mut Arguments) -> Outcome {
        match &*keyword(word) {
            b"on" => {
                let kind = args.value(word)?;
                self.is_on_json = is(kind, "json");
                if !self.is_on_json && !is(kind, "hash") {
                    return Err(Error::quoting("SEARCH_ADD_ARGS Invalid rule type: ", kind, ""));
                }
            }
            b"prefix" => {
                self.prefixes = args.counted(word)?.iter().map(|prefix| prefix.to_vec()).collect();
                if self.prefixes.len() > MAX_PREFIXES {
                    return Err("SEARCH_LIMIT_OVER An index can have 1024 prefixes".into());
                }
            }
            b"filter" => self.filter = Some(args.value(word)?.into()),
            b"language" => {
                self.language =
                    Language::named(args.value(word)?).ok_or("SEARCH_ADD_ARGS Invalid language")?;
            }
            b"score" => {
                let score = parse_double(args.value(word)?).filter(|score| (0.0..=1.0).contains(score));
                self.score = score.ok_or("SEARCH_ADD_ARGS Invalid score")?;
            }
            b"stopwords" => {
                self.stop_words = Some(args.counted(word)?.iter().map(|it| words::fold(it)).collect())
            }
            b"indexall" => _ = args.value(word)?,
            b"temporary" => return Err(unsupported(b"TEMPORARY indexes")),
            _ => {
                let unknown = || Error::quoting("SEARCH_ARG_UNRECOGNIZED Unknown argument `", word, "`");
                self.options |=
                    IndexOptions::from_bits_retain(bit_of(word, &INDEX_OPTIONS).ok_or_else(unknown)?);
                if self.options.contains(IndexOptions::NO_OFFSETS) {
                    self.options |= IndexOptions::NO_HIGHLIGHTS;
                }
            }
        }
        Ok(())
    }
}

/// Adds the fields that follow SCHEMA.
pub fn parse_fields(definition: &mut Definition, words: Args) -> Outcome {
    if words.is_empty() {
        return Err("SEARCH_PARSE_ARGS Fields arguments are missing".into());
    }
    let mut args = Arguments(words);
    while let Some(identifier) = args.next() {
        let name = if args.accept("as") { args.value(b"AS")? } else { identifier };
        if definition.field_named(name).is_some() {
            return Err(Error::quoting("SEARCH_QUERY_BAD Duplicate field in schema - ", name, ""));
        } else if definition.fields.len() == MAX_FIELDS {
            return Err("SEARCH_LIMIT_OVER A schema can have 1024 fields".into());
        }
        let kind = parse_kind(definition, name, &mut args)?;
        let locator = Locator::new(identifier, definition.is_on_json)?;
        let mut field = Field { locator, name: name.into(), kind, options: FieldOptions::empty() };
        while parse_field_option(&mut field, &mut args)? {}
        if definition.is_collection {
            field.options |= FieldOptions::INDEX_MISSING;
            if let Kind::Tag { .. } = field.kind {
                field.options |=
                    FieldOptions::CASE_SENSITIVE | FieldOptions::INDEX_EMPTY | FieldOptions::SORTABLE;
            }
        }
        if field.has(FieldOptions::SORTABLE) && (definition.is_on_json || matches!(field.kind, Kind::Numeric))
        {
            field.options |= FieldOptions::UNFOLDED;
        }
        definition.fields.push(field);
    }
    Ok(())
}

fn parse_kind(definition: &Definition, name: &[u8], args: &mut Arguments) -> Outcome<Kind> {
    let word = args
        .next()
        .ok_or_else(|| Error::quoting("SEARCH_PARSE_ARGS Field `", name, "` does not have a type"))?;
    Ok(match &*keyword(word) {
        b"text" => Kind::Text { weight: 1.0 },
        b"tag" => {
            Kind::Tag { separator: (!definition.is_on_json && !definition.is_collection).then_some(b',') }
        }
        b"numeric" => Kind::Numeric,
        b"geo" => Kind::Geo,
        b"vector" => {
            let (options, used) = vector::Options::parse(args.0)?;
            args.0 = &args.0[used..];
            Kind::Vector(options)
        }
        b"geoshape" => return Err(unsupported(b"GEOSHAPE fields")),
        _ => return Err(Error::quoting("SEARCH_PARSE_ARGS Invalid field type for field `", name, "`")),
    })
}

/// Returns `false` where the next field starts.
fn parse_field_option(field: &mut Field, args: &mut Arguments) -> Outcome<bool> {
    let Some((word, rest)) = args.0.split_first() else { return Ok(false) };
    let mut rest = Arguments(rest);
    match (&*keyword(word), &mut field.kind) {
        (b"weight", Kind::Text { weight }) => {
            *weight = parse_double(rest.value(word)?).ok_or(
                "SEARCH_PARSE_ARGS Bad arguments for weight: Could not convert argument to expected type",
            )?;
            if !(0.0..=MAX_WEIGHT).contains(weight) {
                return Err("SEARCH_LIMIT_OVER A field's weight must be from 0 to 10000".into());
            }
        }
        (b"phonetic", Kind::Text { .. }) => return Err(unsupported(b"PHONETIC matching")),
        (b"separator", Kind::Tag { separator }) => match rest.value(word)? {
            [byte] => *separator = Some(*byte),
            other => {
                return Err(Error::quoting(
                    "SEARCH_PARSE_ARGS Tag separator must be a single character. Got `",
                    other,
                    "`",
                ));
            }
        },
        (_, kind) => {
            let scalar = FieldOptions::SORTABLE | FieldOptions::UNFOLDED | FieldOptions::NO_INDEX;
            let string = scalar | FieldOptions::SUFFIX_TRIE | FieldOptions::INDEX_EMPTY;
            let allowed = FieldOptions::INDEX_MISSING
                | match kind {
                    Kind::Text { .. } => string | FieldOptions::NO_STEM,
                    Kind::Tag { .. } => string | FieldOptions::CASE_SENSITIVE,
                    Kind::Numeric | Kind::Geo => scalar,
                    Kind::Vector(_) => FieldOptions::empty(),
                };
            let option = allowed & FieldOptions::from_bits_retain(bit_of(word, &FIELD_OPTIONS).unwrap_or(0));
            if option.is_empty() {
                return Ok(false);
            }
            field.options |= option;
        }
    }
    *args = rest;
    Ok(true)
}
