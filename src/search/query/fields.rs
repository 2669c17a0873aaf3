//! The leaves of a query that start with a field: tags, ranges, circles, and words in certain fields.

use super::lexer::{Token, error_at, unescape};
use super::parser::Parser;
use super::text::NEEDS_INDEX_EMPTY;
use crate::datatypes::geo::Point;
use crate::resp::args::{is, keyword};
use crate::resp::{Args, Error, Outcome};
use crate::search::definition::{Definition, FieldOptions};
use crate::search::find::{exclude, parse_bound};
use crate::search::index::column::Contents;
use crate::search::plan::Node;
use crate::search::words::fold;
use crate::text::float::parse_double;

/// A field as a query has named it.
pub struct Named {
    name: Vec<u8>,
    offset: usize,
    place: Option<usize>,
}

impl Parser<'_> {
    pub fn named_field(&mut self) -> Outcome<Named> {
        let (Token::Field(name) | Token::Word(name)) = self.lexer.token.clone() else {
            return Err(self.lexer.syntax_error());
        };
        let definition = &self.search.index.definition;
        self.search.spend(definition.fields.len())?;
        let named = Named { place: definition.field_named(&name), name, offset: self.lexer.offset };
        if named.place.is_none() && !self.is_dialect_1() {
            return Err(error_at("Unknown field", named.offset, &named.name));
        }
        self.lexer.next();
        Ok(named)
    }

    /// Its place in the schema. In dialect 1, one of another kind matches nothing.
    pub fn place_of(&self, named: &Named, kind: &str) -> Outcome<Option<usize>> {
        let fields = &self.search.index.definition.fields;
        match named.place.filter(|place| fields[*place].kind.name() == kind) {
            None if !self.is_dialect_1() => {
                Err(error_at(&format!("Expected a {kind} field"), named.offset, &named.name))
            }
            place => Ok(place.filter(|place| !fields[*place].has(FieldOptions::NO_INDEX))),
        }
    }

    pub fn field_clause(&mut self) -> Outcome<Option<Node>> {
        let mut all = vec![self.named_field()?];
        if let Token::Comparison(sign) = self.lexer.token {
            self.lexer.next();
            return self.comparison(&all[0], sign).map(Some);
        }
        while self.lexer.accept(b'|') {
            all.push(self.named_field()?);
        }
        self.expect(b':')?;
        if all.len() == 1 && self.lexer.accept(b'{') {
            return self.tags(&all[0]).map(Some);
        } else if all.len() == 1 && self.lexer.accept(b'[') {
            return self.brackets(&all[0]).map(Some);
        }
        let mut fields = vec![false; self.search.index.definition.fields.len()];
        for named in &all {
            if let Some(place) = self.place_of(named, "TEXT")? {
                fields[place] = self.fields.as_ref().is_none_or(|outer| outer[place]);
            }
        }
        let outer = self.fields.replace(fields.into());
        let node = if self.is_dialect_1() { self.alternatives() } else { self.unit() };
        self.fields = outer;
        node
    }

    /// Follows `ismissing(`.
    pub fn missing(&mut self) -> Outcome<Option<Node>> {
        let named = self.named_field()?;
        let fields = &self.search.index.definition.fields;
        let Some(place) = named.place.filter(|place| fields[*place].has(FieldOptions::INDEX_MISSING)) else {
            return Err(error_at(
                "'ismissing' requires defining the field with 'INDEXMISSING'",
                named.offset,
                &named.name,
            ));
        };
        self.expect(b')')?;
        Ok(Some(Node::Missing(place)))
    }

    fn tags(&mut self, named: &Named) -> Outcome<Node> {
        let (place, index) = (self.place_of(named, "TAG")?, self.search.index);
        let options = place.map_or(FieldOptions::all(), |place| index.definition.fields[place].options);
        let dictionary = place.and_then(|place| match &index.columns[place].contents {
            Contents::Tags(tags) => Some(&tags.dictionary),
            _ => None,
        });
        let normalize = |text: &[u8]| {
            if options.contains(FieldOptions::CASE_SENSITIVE) { text.into() } else { fold(text) }
        };
        let mut tags = Vec::new();
        loop {
            if let Token::Affix(..) | Token::Wildcard(_) = self.lexer.token {
                let pattern = self.pattern(&normalize)?;
                self.lexer.next();
                if let Some((dictionary, prefix)) = dictionary.zip(pattern.prefix()) {
                    let mut outcome = self.search.spend(dictionary.end());
                    dictionary.visit_prefixed(prefix, &mut |number, text| {
                        if outcome.is_ok() {
                            outcome = self.search.spend(16 + pattern.steps(text));
                        }
                        if outcome.is_ok() && pattern.matches(text) {
                            tags.push(number);
                        }
                    });
                    outcome?;
                }
            } else {
                let tag = normalize(&self.tag()?);
                if tag.is_empty() && !options.contains(FieldOptions::INDEX_EMPTY) {
                    return Err(NEEDS_INDEX_EMPTY);
                }
                tags.extend(dictionary.and_then(|dictionary| dictionary.find(&tag)));
            }
            if !self.lexer.accept(b'|') {
                break;
            }
        }
        self.expect(b'}')?;
        Ok(place.map_or(Node::NOTHING, |field| Node::Tags { field, tags, is_scored: true }))
    }

    fn tag(&mut self) -> Outcome<Vec<u8>> {
        if let Token::Quoted(text) = &self.lexer.token {
            let tag = unescape(text);
            self.lexer.next();
            return Ok(tag);
        }
        let mut tag = self.value()?;
        while let Token::Word(_) | Token::Parameter(_) = self.lexer.token {
            tag.push(b' ');
            tag.extend(self.value()?);
        }
        Ok(tag)
    }

    /// A number, or a parameter that may have a minus before it.
    pub fn number(&mut self, role: &str) -> Outcome<f64> {
        let sign = if self.lexer.accept(b'-') { -1.0 } else { 1.0 };
        let text = self.value_of(&self.lexer.token)?;
        let Some(number) = parse_double(&text) else {
            return Err(match self.lexer.token {
                Token::Parameter(_) => Error::quoting(&format!("SEARCH_PARSE_ARGS Bad {role}: "), &text, ""),
                _ => self.lexer.syntax_error(),
            });
        };
        self.lexer.next();
        Ok(sign * number)
    }

    fn comparison(&mut self, named: &Named, sign: &str) -> Outcome<Node> {
        let Some(field) = self.place_of(named, "NUMERIC")? else {
            return self.number("number").map(|_| Node::NOTHING);
        };
        let number = self.number("lower range")?;
        let (min, max) = match sign {
            "<" => (f64::NEG_INFINITY, exclude(number, false)),
            "<=" => (f64::NEG_INFINITY, number),
            ">" => (exclude(number, true), f64::INFINITY),
            ">=" => (number, f64::INFINITY),
            _ => (number, number),
        };
        let range = Node::Range { field, min, max };
        Ok(if sign == "!=" { Node::Not(range.into()) } else { range })
    }

    /// One end of a range, and whether it is excluded.
    fn end_of_range(&mut self, role: &str) -> Outcome<(f64, bool)> {
        if let Token::Parameter(name) = &self.lexer.token
            && let Some(number) = self.options.parameter(name)?.strip_prefix(b"(").and_then(parse_double)
        {
            self.lexer.next();
            return Ok((number, true));
        }
        let is_excluded = self.lexer.accept(b'(');
        Ok((self.number(role)?, is_excluded))
    }

    fn brackets(&mut self, named: &Named) -> Outcome<Node> {
        if matches!(&self.lexer.token, Token::Word(word) if is(word, "vector_range") && !self.is_dialect_1())
        {
            return self.vector_range(named);
        }
        let low = self.end_of_range("lower range")?;
        let is_single = self.lexer.token == Token::Symbol(b']') && !self.is_dialect_1() && !low.1;
        let high = if is_single { low } else { self.end_of_range("upper range")? };
        if !self.lexer.accept(b']') {
            let (radius, unit) = (self.number("radius")?, self.value()?);
            self.expect(b']')?;
            return circle(self.place_of(named, "GEO")?, [low.0, high.0, radius], &unit);
        }
        let field = self.place_of(named, "NUMERIC")?;
        if low.0 > high.0 {
            let ends = format!(":[{:.6} {:.6}]", low.0, high.0);
            return Err(Error::quoting(
                "SEARCH_SYNTAX Invalid numeric range (min > max): @",
                &named.name,
                &ends,
            ));
        }
        let end = |(number, is_excluded), is_min| if is_excluded { exclude(number, is_min) } else { number };
        Ok(field.map_or(Node::NOTHING, |field| Node::Range {
            field,
            min: end(low, true),
            max: end(high, false),
        }))
    }
}

fn circle(field: Option<usize>, [longitude, latitude, radius]: [f64; 3], unit: &[u8]) -> Outcome<Node> {
    let metres = match &*keyword(unit) {
        b"m" => 1.0,
        b"km" => 1000.0,
        b"mi" => 1609.34,
        b"ft" => 0.3048,
        _ => return Err("SEARCH_SYNTAX Invalid GeoFilter unit".into()),
    };
    if longitude.abs() > 180.0 || latitude.abs() > 90.0 {
        return Err("SEARCH_SYNTAX Invalid GeoFilter lat/lon".into());
    } else if radius <= 0.0 {
        return Err("SEARCH_SYNTAX Invalid GeoFilter radius".into());
    }
    let centre = Point { longitude, latitude };
    Ok(field.map_or(Node::NOTHING, |field| Node::Within { field, centre, metres: radius * metres }))
}

/// For the words after FT.SEARCH's FILTER or GEOFILTER.
pub fn range_option(definition: &Definition, words: Args) -> Outcome<Node> {
    let bad = |role: &str, word: &[u8]| Error::quoting(&format!("SEARCH_PARSE_ARGS Bad {role}: "), word, "");
    let field = definition.field_named(words[0]);
    if let [_, min, max] = words {
        let min = parse_bound(min, true).ok_or_else(|| bad("lower range", min))?;
        let max = parse_bound(max, false).ok_or_else(|| bad("upper range", max))?;
        return Ok(field.map_or(Node::NOTHING, |field| Node::Range { field, min, max }));
    }
    let number = |place: usize| parse_double(words[place]).ok_or_else(|| bad("GEOFILTER", words[place]));
    circle(field, [number(1)?, number(2)?, number(3)?], words[4])
}
