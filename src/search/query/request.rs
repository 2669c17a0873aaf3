//! The arguments of FT.SEARCH.

use super::highlight::{Highlight, Summary};
use super::options::{MAX_RESULTS, QueryOptions, parse_limit, unknown_option};
use crate::resp::args::keyword;
use crate::resp::{Args, Outcome};
use crate::search::arguments::Arguments;

const MAX_RETURNED: usize = 1024;

#[derive(Default)]
pub struct Request<'a> {
    pub query: QueryOptions<'a>,
    pub has_no_content: bool,
    pub with_scores: bool,
    pub with_payloads: bool,
    pub with_sort_keys: bool,
    /// Each property, with its name in the reply.
    pub returned: Option<Vec<(&'a [u8], &'a [u8])>>,
    /// A property, and whether it descends.
    pub sort: Option<(&'a [u8], bool)>,
    pub offset: usize,
    pub count: usize,
    pub highlight: Option<Highlight<'a>>,
    pub summary: Option<Summary<'a>>,
}

impl<'a> Request<'a> {
    /// Takes the words after the query.
    pub fn parse(words: Args<'a>) -> Outcome<Self> {
        let (mut request, mut args) = (Self { count: 10, ..Self::default() }, Arguments(words));
        while let Some(word) = args.next() {
            match &*keyword(word) {
                b"nocontent" => request.has_no_content = true,
                b"withscores" => request.with_scores = true,
                b"withpayloads" => request.with_payloads = true,
                b"withsortkeys" => request.with_sort_keys = true,
                // The total is always there, and always exact.
                b"withcount" | b"withoutcount" => {}
                b"limit" => (request.offset, request.count) = parse_limit(&mut args, MAX_RESULTS)?,
                b"highlight" => request.highlight = Some(Highlight::parse(&mut args)?),
                b"summarize" => request.summary = Some(Summary::parse(&mut args)?),
                b"return" => request.parse_returned(args.counted(b"RETURN")?)?,
                b"sortby" => {
                    let name = args.value(b"SORTBY")?;
                    let is_descending = !args.accept("asc") && args.accept("desc");
                    request.sort = Some((name.strip_prefix(b"@").unwrap_or(name), is_descending));
                }
                name @ (b"filter" | b"geofilter") => {
                    let words = args.0.split_off(..if name == b"filter" { 3 } else { 5 });
                    request
                        .query
                        .ranges
                        .push(words.ok_or("SEARCH_PARSE_ARGS A filter lacks some of its arguments")?);
                }
                _ if request.query.parse_option(word, &mut args)? => {}
                _ => return Err(unknown_option(word, words.len() - args.0.len())),
            }
        }
        Ok(request)
    }

    fn parse_returned(&mut self, words: Args<'a>) -> Outcome {
        self.has_no_content |= words.is_empty();
        let (mut args, returned) = (Arguments(words), self.returned.get_or_insert_default());
        while let Some(property) = args.next() {
            if returned.len() == MAX_RETURNED {
                return Err("SEARCH_LIMIT_OVER RETURN can name 1024 properties".into());
            }
            let name = if args.accept("as") { args.value(b"AS")? } else { property };
            if !returned.iter().any(|(_, other)| *other == name) {
                returned.push((property, name));
            }
        }
        Ok(())
    }
}
