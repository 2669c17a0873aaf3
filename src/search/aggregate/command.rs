//! FT.AGGREGATE and FT.CURSOR.

use std::rc::Rc;

use super::allowance::Allowance;
use super::clauses::Clauses;
use super::cursors::{Cursor, Cursors, Pace};
use super::documents::{Documents, SCORE};
use super::pipeline::Runner;
use super::plan::{Plan, Showing};
use super::replies::write_batch;
use super::row::Row;
use crate::search::arguments::{Arguments, parse_count};
use crate::search::expression::Value;
use crate::search::indexes::Indexes;
use crate::search::plan::Hit;
use crate::search::query::matches::{self, Matches};
use crate::search::query::options::{QueryOptions, unknown_option};
use crate::search::query::require_words;
use crate::server::prelude::*;
use crate::text::element::parse_integer;

#[derive(Default)]
struct Request<'a> {
    query: QueryOptions<'a>,
    clauses: Clauses<'a>,
    adds_scores: bool,
    cursor: Option<Pace>,
}

impl<'a> Request<'a> {
    /// Takes the words after the query.
    fn parse(words: Args<'a>) -> Outcome<Self> {
        let mut request = Self::default();
        let mut args = Arguments(words);
        while let Some(word) = args.next() {
            match &*keyword(word) {
                b"addscores" => request.adds_scores = true,
                b"withcursor" => request.cursor = Some(Pace::parse(&mut args)?),
                // The count is always exact.
                b"withcount" | b"withoutcount" => {}
                _ if request.clauses.read(word, &mut args)? => {}
                _ if request.query.parse_option(word, &mut args)? => {}
                _ => return Err(unknown_option(word, words.len() - args.0.len())),
            }
        }
        Ok(request)
    }
}

pub fn ft_aggregate(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let command = require_words(args, 3)?;
    let Some(shared) = Indexes::of(s).ready(s, args[1], args)? else { return Ok(()) };
    let Request { query, clauses, adds_scores, cursor } = Request::parse(&args[3..])?;
    // All users share the room for cursors.
    if cursor.is_some() && s.client().grant().is_some() {
        return Err("NOPERM No permissions to open a cursor".into());
    }
    let seed = s.random.u64(..);
    let open = shared.borrow();
    let Matches { hits, distances, root } = matches::run(s, command, &open, args[2], &query, adds_scores)?;
    let allowance = Allowance::new(s, hits.len());

    let names = adds_scores.then_some(SCORE).into_iter().chain(distances.iter().map(|it| &it.name[..]));
    let given: Vec<_> = names.map(|name| (name, Showing::Shown)).collect();
    let documents = Documents::new(s, &open.index, query.dialect, Some(&root));
    let plan = Plan::new(&given, clauses.list, &documents)?;
    let mut rows = Vec::new();
    rows.try_reserve_exact(hits.len())?;
    for Hit { doc, score } in hits.into_list() {
        let numbers =
            adds_scores.then_some(Some(score)).into_iter().chain(distances.iter().map(|it| it.of(doc)));
        let mut values = Vec::with_capacity(given.len());
        values.extend(numbers.map(|number| number.map_or(Value::Missing, Value::Number)));
        rows.push(Row { document: doc, values });
        allowance.check()?;
    }
    let mut runner = Runner::new(&documents, allowance, seed);
    let mut rest = runner.run_to_last_barrier(plan, rows)?;

    let Some(pace) = cursor else { return write_batch(out, &mut rest, &mut runner, usize::MAX).map(drop) };
    out.array(2);
    if write_batch(out, &mut rest, &mut runner, pace.count)? < pace.count {
        out.integer(0);
        return Ok(());
    }
    let cursor = Cursor::new(s, Rc::downgrade(&shared), &documents, rest, pace);
    out.integer(Cursors::of(s).add(s, cursor)?);
    Ok(())
}

fn cursor_id(word: &[u8]) -> Outcome<i64> {
    parse_integer(word).ok_or("Bad cursor ID".into())
}

pub fn ft_cursor_del(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let Some(shared) = Indexes::of(s).open(s, args[2], args)? else { return Ok(()) };
    Cursors::of(s).take(s, cursor_id(args[3])?, &shared).ok_or("Cursor does not exist")?.discard(s);
    out.ok();
    Ok(())
}

pub fn ft_cursor_read(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let count = match args[4..] {
        [] => None,
        [option, count] if is(option, "count") => Some(parse_count(count).ok_or("Bad value for COUNT")?),
        _ => return Err(Error::SYNTAX),
    };
    let Some(shared) = Indexes::of(s).ready(s, args[2], args)? else { return Ok(()) };
    let (id, cursors) = (cursor_id(args[3])?, Cursors::of(s));
    let not_found = || Error::quoting("Cursor not found, id: ", args[3], "");
    let mut cursor = cursors.take(s, id, &shared).ok_or_else(not_found)?;
    cursor.pace.count = count.filter(|count| *count > 0).unwrap_or(cursor.pace.count);
    out.array(2);
    let has_more = cursor.read(s, &shared.borrow().index, out);
    if let Ok(true) = has_more {
        cursors.put_back(s, cursor);
    } else {
        cursor.discard(s);
    }
    out.integer(if has_more? { id } else { 0 });
    Ok(())
}
