//! FT.HYBRID: the best matches of a text and the nearest of a vector, fused into one ranking for a pipeline.

use super::allowance::Allowance;
use super::clauses::{Clauses, without_at};
use super::documents::{Documents, KEY, SCORE};
use super::pipeline::Runner;
use super::plan::{Plan, Showing};
use super::replies::{write_row, write_rows};
use super::row::Row;
use super::sorting::sort;
use crate::search::arguments::{Arguments, bad, parse_count};
use crate::search::definition::Kind;
use crate::search::expression::Value;
use crate::search::indexes::Indexes;
use crate::search::open_index::OpenIndex;
use crate::search::plan::order::{Order, SortBy, Ties};
use crate::search::plan::{Hit, Scorer, Search};
use crate::search::query::matches;
use crate::search::query::options::QueryOptions;
use crate::search::query::require_words;
use crate::search::vector::{Metric, Tuning};
use crate::server::prelude::*;
use crate::table::Command;

/// The places of the three scores.
const TEXT: usize = 0;
const VECTOR: usize = 1;
const FUSED: usize = 2;

enum Neighbours {
    Nearest(usize),
    Within(f64),
}

enum Fusion {
    /// Reciprocal rank fusion, with its constant.
    Ranks(f64),
    /// With the weights of the text's score and of the similarity.
    Linear([f64; 2]),
}

struct Request<'a> {
    text: &'a [u8],
    field: &'a [u8],
    vector: &'a [u8],
    neighbours: Neighbours,
    tuning: Tuning,
    filter: &'a [u8],
    fusion: Fusion,
    /// How many of each ranking take part.
    window: usize,
    score_names: [Option<&'a [u8]>; 3],
    query: QueryOptions<'a>,
    clauses: Clauses<'a>,
}

fn unknown(word: &[u8], clause: &str) -> Error {
    Error::quoting("SEARCH_ARG_UNRECOGNIZED Unknown argument `", word, &["` in ", clause].concat())
}

fn not_negative(args: &mut Arguments, option: &[u8]) -> Outcome<f64> {
    let number = Some(args.number(option)?).filter(|number| (0.0..f64::INFINITY).contains(number));
    number.ok_or_else(|| bad(option, "The number must be finite, and not negative"))
}

fn positive(args: &mut Arguments, option: &[u8]) -> Outcome<usize> {
    Some(args.whole_number(option)?)
        .filter(|it| *it > 0)
        .ok_or_else(|| bad(option, "The number must be positive"))
}

impl<'a> Request<'a> {
    /// Takes the words after the index.
    fn parse(words: Args<'a>) -> Outcome<Self> {
        let args = &mut Arguments(words);
        if !args.accept("search") {
            return Err("SEARCH_SYNTAX FT.HYBRID needs a SEARCH clause".into());
        }
        let mut request = Self {
            text: args.value(b"SEARCH")?,
            field: b"",
            vector: b"",
            neighbours: Neighbours::Nearest(10),
            tuning: Tuning::default(),
            filter: b"*",
            fusion: Fusion::Ranks(60.0),
            window: 20,
            score_names: [None; 3],
            query: QueryOptions { dialect: 2, ..QueryOptions::default() },
            clauses: Clauses::default(),
        };
        while !args.accept("vsim") {
            if !request.score_name(TEXT, args)? {
                let word = args.next().ok_or("SEARCH_SYNTAX FT.HYBRID needs a VSIM clause")?;
                if !(is(word, "scorer") && request.query.parse_option(word, args)?) {
                    return Err(unknown(word, "SEARCH"));
                }
            }
        }
        request.parse_vector(args)?;
        while let Some(word) = args.next() {
            match &*keyword(word) {
                b"combine" => request.parse_fusion(args)?,
                // The fused ranking is at hand anyway.
                b"nosort" => {}
                b"params" | b"timeout" | b"dialect" => _ = request.query.parse_option(word, args)?,
                _ if request.clauses.read(word, args)? => {}
                _ => return Err(unknown(word, "FT.HYBRID")),
            }
        }
        // Without a LIMIT, this keeps the first ten.
        request.clauses.arrangement();
        Ok(request)
    }

    /// Returns whether YIELD_SCORE_AS came next.
    fn score_name(&mut self, score: usize, args: &mut Arguments<'a>) -> Outcome<bool> {
        let is_next = args.accept("yield_score_as");
        if is_next {
            self.score_names[score] = Some(args.value(b"YIELD_SCORE_AS")?);
        }
        Ok(is_next)
    }

    fn parse_vector(&mut self, args: &mut Arguments<'a>) -> Outcome {
        self.field = without_at(args.value(b"VSIM")?);
        self.vector = args.value(b"VSIM")?;
        if args.accept("knn") {
            self.parse_neighbours(args.counted(b"KNN")?, "KNN", "K")?;
        } else if args.accept("range") {
            self.parse_neighbours(args.counted(b"RANGE")?, "RANGE", "RADIUS")?;
        }
        self.score_name(VECTOR, args)?;
        if args.accept("filter") {
            // A count may come first. It then covers advice on how to apply the filter, which the index does not need.
            let is_counted =
                args.0.first().and_then(|word| parse_count(word)).is_some_and(|it| it < args.0.len());
            self.filter = match is_counted {
                true => Arguments(args.counted(b"FILTER")?).value(b"FILTER")?,
                false => args.value(b"FILTER")?,
            };
        }
        self.score_name(VECTOR, args).map(drop)
    }

    fn parse_neighbours(&mut self, words: Args<'a>, clause: &str, needed: &str) -> Outcome {
        let args = &mut Arguments(words);
        let mut neighbours = None;
        while let Some(word) = args.next() {
            match (&*keyword(word), clause) {
                (b"k", "KNN") => neighbours = Some(Neighbours::Nearest(positive(args, b"K")?)),
                (b"ef_runtime", "KNN") => self.tuning.ef = Some(positive(args, b"EF_RUNTIME")?),
                (b"shard_k_ratio", "KNN") => _ = not_negative(args, b"SHARD_K_RATIO")?,
                (b"radius", "RANGE") => neighbours = Some(Neighbours::Within(not_negative(args, b"RADIUS")?)),
                (b"epsilon", "RANGE") => self.tuning.epsilon = Some(not_negative(args, b"EPSILON")?),
                (b"yield_score_as", _) => self.score_names[VECTOR] = Some(args.value(b"YIELD_SCORE_AS")?),
                _ => return Err(unknown(word, clause)),
            }
        }
        self.neighbours = neighbours.ok_or_else(|| bad(clause.as_bytes(), &["Missing ", needed].concat()))?;
        Ok(())
    }

    fn parse_fusion(&mut self, outer: &mut Arguments<'a>) -> Outcome {
        let method = outer.value(b"COMBINE")?;
        self.fusion = match &*keyword(method) {
            b"rrf" => Fusion::Ranks(60.0),
            b"linear" => Fusion::Linear([0.3, 0.7]),
            _ => return Err(unknown(method, "COMBINE")),
        };
        let args = &mut Arguments(outer.counted(method)?);
        while let Some(word) = args.next() {
            match (&*keyword(word), &mut self.fusion) {
                (b"constant", Fusion::Ranks(constant)) => *constant = not_negative(args, b"CONSTANT")?,
                (b"alpha", Fusion::Linear(weights)) => weights[TEXT] = not_negative(args, b"ALPHA")?,
                (b"beta", Fusion::Linear(weights)) => weights[VECTOR] = not_negative(args, b"BETA")?,
                (b"window", _) => self.window = positive(args, b"WINDOW")?,
                (b"yield_score_as", _) => self.score_names[FUSED] = Some(args.value(b"YIELD_SCORE_AS")?),
                _ => return Err(unknown(word, "COMBINE")),
            }
        }
        self.score_name(FUSED, outer).map(drop)
    }

    /// The nearest first, each with its similarity as its score.
    fn vector_ranking(&self, s: &Server, command: &Command, open: &OpenIndex) -> Outcome<Vec<Hit>> {
        let definition = &open.index.definition;
        let named = definition.field_named(self.field).map(|place| (place, &definition.fields[place].kind));
        let Some((field, Kind::Vector(options))) = named else {
            return Err(Error::quoting("SEARCH_SYNTAX Expected a VECTOR field `", self.field, "`"));
        };
        let name =
            self.vector.strip_prefix(b"$").ok_or("SEARCH_SYNTAX The vector of VSIM must be a parameter")?;
        let vector = self.query.parameter(name)?;
        let among = matches::run(s, command, open, self.filter, &self.query, false)?.hits;
        let search = Search::new(s, &open.index, Scorer::None);
        let found = match self.neighbours {
            Neighbours::Nearest(count) => {
                search.nearest(field, vector, count.min(self.window), &among, &self.tuning)?
            }
            Neighbours::Within(radius) => {
                let among = among.documents();
                search.with_vectors(field, vector, &|vectors, stored| {
                    vectors.within(vector, radius, Some(&among), &self.tuning, stored)
                })?
            }
        };
        let similarity = |distance: f64| match options.metric() {
            Metric::L2 => 1.0 / (1.0 + distance),
            _ => 1.0 - distance / 2.0,
        };
        let nearest = sort(found.len(), &|left, right| found[left].1.total_cmp(&found[right].1));
        let hit_at = |place: usize| Hit { doc: found[place].0, score: similarity(found[place].1) };
        Ok(nearest.into_iter().take(self.window).map(hit_at).collect())
    }
}

/// A document with its three scores. One that a ranking lacks has no score there.
type Fused = (u32, [Option<f64>; 3]);

/// The best come first, and the oldest among equals.
fn fuse(fusion: &Fusion, rankings: [Vec<Hit>; 2]) -> Vec<Fused> {
    let mut places = Vec::new();
    for (side, ranking) in rankings.iter().enumerate() {
        places.extend(ranking.iter().zip(1..).map(|(hit, rank): (_, u32)| (side, rank, *hit)));
    }
    let mut fused: Vec<Fused> = Vec::new();
    for place in sort(places.len(), &|left, right| places[left].2.doc.cmp(&places[right].2.doc)) {
        let (side, rank, hit) = places[place];
        let mut scores = fused.pop_if(|(doc, _)| *doc == hit.doc).map_or([None; 3], |(_, scores)| scores);
        scores[side] = Some(hit.score);
        *scores[FUSED].get_or_insert(0.0) += match fusion {
            Fusion::Ranks(constant) => 1.0 / (constant + f64::from(rank)),
            Fusion::Linear(weights) => weights[side] * hit.score,
        };
        fused.push((hit.doc, scores));
    }
    let score_at = |place: usize| fused[place].1[FUSED].unwrap_or_default();
    let best = sort(fused.len(), &|left, right| score_at(right).total_cmp(&score_at(left)));
    best.into_iter().map(|place| fused[place]).collect()
}

pub fn ft_hybrid(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let command = require_words(args, 4)?;
    let indexes = Indexes::of(s);
    let Some(open) = indexes.ready(s, args[1], args)? else { return Ok(()) };
    let (started, seed) = (s.keys.clock.microseconds(), s.random.u64(..));
    let (s, open) = (&*s, open.borrow());
    let request = Request::parse(&args[2..])?;
    let matches = matches::run(s, command, &open, request.text, &request.query, true)?;
    let search = Search::new(s, &open.index, Scorer::None);
    let order = Order { search: &search, by: SortBy::Score, is_descending: true, ties: Ties::OldestFirst };
    let rankings =
        [order.first(matches.hits, request.window, None), request.vector_ranking(s, command, &open)?];

    let usual = if request.clauses.has_load() { Showing::Hidden } else { Showing::Shown };
    let mut given = vec![(KEY, usual), (SCORE, usual)];
    given.extend(request.score_names.iter().flatten().map(|name| (*name, Showing::Shown)));
    let allowance = Allowance::new(s, rankings[TEXT].len() + rankings[VECTOR].len());
    let mut rows = Vec::new();
    for (document, scores) in fuse(&request.fusion, rankings) {
        let value_of = |score: usize| scores[score].map_or(Value::Missing, Value::Number);
        let mut values = vec![open.index.documents.key(document).into(), value_of(FUSED)];
        values.extend((0..scores.len()).filter(|score| request.score_names[*score].is_some()).map(value_of));
        rows.push(Row { document, values });
        allowance.check()?;
    }
    let documents = Documents::new(s, &open.index, request.query.dialect, Some(&matches.root));
    let plan = Plan::new(&given, request.clauses.list, &documents)?;
    let mut runner = Runner::new(&documents, allowance, seed);
    let mut rest = runner.run_to_last_barrier(plan, rows)?;

    let start = out.bytes.len();
    out.map(4);
    out.status("total_results");
    out.count(rest.total.unwrap_or_default());
    out.status("results");
    let results = out.defer();
    let count = write_rows(out, &mut rest, &mut runner, usize::MAX, write_row)?;
    out.resolve(results, |out| out.array(count));
    // Another duration is not another result.
    indexes.tracked.page.set(Some((0, start..out.bytes.len())));
    out.status("warnings");
    out.array(0);
    out.status("execution_time");
    out.double(s.keys.clock.microseconds().saturating_sub(started) as f64 / 1000.0);
    Ok(())
}
