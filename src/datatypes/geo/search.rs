//! Finding the members that lie in a circle or a box.

use super::places::{parse_point, parse_unit, place_of, write_distance, write_point};
use crate::datatypes::collection::stable_order;
use crate::datatypes::geo::geohash::{Area, Point, Shape, score_bits};
use crate::datatypes::prelude::*;
use crate::text::element::Element;
use crate::text::float::parse_double;
use crate::types::sorted_set::SortedSet;
use crate::work;

#[derive(Clone, Copy, PartialEq)]
enum Form {
    Radius { by_member: bool, may_store: bool },
    Search { stores: bool },
}

#[derive(Default)]
struct Query<'a> {
    /// These two may be absent only if the key is.
    centre: Option<Point>,
    shape: Option<(Shape, f64)>,
    descending: Option<bool>,
    count: Option<usize>,
    /// The search stops at the first `count` that it finds.
    any: bool,
    with_distance: bool,
    with_score: bool,
    with_point: bool,
    destination: Option<&'a [u8]>,
    stores_distance: bool,
}

struct Found<'a> {
    member: Element<'a>,
    score: f64,
    meters: f64,
}

fn parse_circle(words: Args) -> Outcome<(Shape, f64)> {
    let radius = parse_double(words[0]).ok_or("ERR need numeric radius")?;
    if radius < 0.0 {
        return Err("ERR radius cannot be negative".into());
    }
    Ok((Shape::Circle { radius }, parse_unit(words[1])?))
}

fn parse_box(words: Args) -> Outcome<(Shape, f64)> {
    let width = parse_double(words[0]).ok_or("ERR need numeric width")?;
    let height = parse_double(words[1]).ok_or("ERR need numeric height")?;
    if width < 0.0 || height < 0.0 {
        return Err("ERR height or width cannot be negative".into());
    }
    Ok((Shape::Box { width, height }, parse_unit(words[2])?))
}

fn centre_at(set: Option<&SortedSet>, member: &[u8]) -> Outcome<Option<Point>> {
    set.map(|_| place_of(set, member).ok_or("ERR could not decode requested zset member".into())).transpose()
}

impl<'a> Query<'a> {
    /// Reads the arguments that have fixed places, and returns the rest.
    fn parse_lead(&mut self, form: Form, set: Option<&SortedSet>, args: Args<'a>) -> Outcome<Args<'a>> {
        Ok(match form {
            Form::Radius { by_member: false, .. } => {
                self.centre = Some(parse_point(args[2], args[3])?);
                self.shape = Some(parse_circle(&args[4..])?);
                &args[6..]
            }
            Form::Radius { by_member: true, .. } => {
                self.centre = centre_at(set, args[2])?;
                self.shape = set.map(|_| parse_circle(&args[3..])).transpose()?;
                &args[5..]
            }
            Form::Search { stores } => {
                self.destination = stores.then_some(args[1]);
                &args[2 + usize::from(stores)..]
            }
        })
    }

    fn parse(form: Form, set: Option<&SortedSet>, args: Args<'a>) -> Outcome<Self> {
        let mut query = Self::default();
        let mut options = Options(query.parse_lead(form, set, args)?);
        let (is_search, mut from_member) = (matches!(form, Form::Search { .. }), None);
        while let Some(option) = options.keyword() {
            let mut take = |count: usize| options.0.split_off(..count).ok_or(Error::SYNTAX);
            let by_box = query.shape.map(|(shape, _)| matches!(shape, Shape::Box { .. }));
            match &*option {
                b"withdist" => query.with_distance = true,
                b"withhash" => query.with_score = true,
                b"withcoord" => query.with_point = true,
                b"any" => query.any = true,
                b"asc" | b"desc" => query.descending = Some(*option == *b"desc"),
                b"count" => match integer(take(1)?[0])? {
                    ..=0 => return Err("ERR COUNT must be > 0".into()),
                    count => query.count = Some(saturated(count)),
                },
                b"store" | b"storedist" if matches!(form, Form::Radius { may_store: true, .. }) => {
                    (query.destination, query.stores_distance) =
                        (Some(take(1)?[0]), *option == *b"storedist");
                }
                b"storedist" if form == (Form::Search { stores: true }) => query.stores_distance = true,
                b"frommember" if is_search && from_member != Some(false) => {
                    (query.centre, from_member) = (centre_at(set, take(1)?[0])?, Some(true));
                }
                b"fromlonlat" if is_search && from_member != Some(true) => {
                    let words = take(2)?;
                    (query.centre, from_member) = (Some(parse_point(words[0], words[1])?), Some(false));
                }
                b"byradius" if is_search && by_box != Some(true) => {
                    query.shape = Some(parse_circle(take(2)?)?)
                }
                b"bybox" if is_search && by_box != Some(false) => query.shape = Some(parse_box(take(3)?)?),
                _ => return Err(Error::SYNTAX),
            }
        }
        if query.destination.is_some() && query.details() > 0 {
            let name: &[u8] = if is_search { b"GEOSEARCHSTORE" } else { b"STORE option in GEORADIUS" };
            Err(Error::quoting(
                "ERR ",
                name,
                " is not compatible with WITHDIST, WITHHASH and WITHCOORD options",
            ))
        } else if is_search && from_member.is_none() {
            Err(Error::quoting(
                "ERR exactly one of FROMMEMBER or FROMLONLAT can be specified for ",
                args[0],
                "",
            ))
        } else if is_search && query.shape.is_none() {
            Err(Error::quoting("ERR exactly one of BYRADIUS and BYBOX can be specified for ", args[0], ""))
        } else if query.any && query.count.is_none() {
            Err("ERR the ANY argument requires COUNT argument".into())
        } else {
            Ok(query)
        }
    }

    fn details(&self) -> usize {
        usize::from(self.with_distance) + usize::from(self.with_score) + usize::from(self.with_point)
    }

    fn search<'s>(&self, set: &'s SortedSet, area: &Area) -> Vec<Found<'s>> {
        let (mut found, most) = (Vec::new(), self.count.filter(|_| self.any).unwrap_or(usize::MAX));
        for scores in area.score_ranges() {
            let ranks =
                set.ranks_between(&|it| it.score() < scores.start, &|it| it.score() >= scores.end, false);
            let inside = set.range(ranks).filter_map(|scored| {
                // The distance takes several sines.
                work::count(3 * work::PER_ENTRY);
                let (member, score) = (scored.member, scored.score());
                Some(Found { member, score, meters: area.reach(Point::of_score(score))? })
            });
            let room = most - found.len();
            found.extend(inside.take(room));
        }
        found
    }

    /// The indexes of the members to give. A COUNT without ANY means the nearest.
    fn order(&self, found: &[Found]) -> Vec<usize> {
        let mut order = match self.descending.or((self.count.is_some() && !self.any).then_some(false)) {
            Some(descending) => {
                stable_order(found.len(), descending, &|a, b| found[a].meters.total_cmp(&found[b].meters))
            }
            None => (0..found.len()).collect(),
        };
        order.truncate(self.count.unwrap_or(usize::MAX));
        order
    }

    fn write(&self, found: &Found, unit: f64, out: &mut Reply) {
        if self.details() > 0 {
            out.array(1 + self.details());
        }
        out.element(found.member);
        if self.with_distance {
            write_distance(found.meters / unit, out);
        }
        if self.with_score {
            out.integer(score_bits(found.score) as i64);
        }
        if self.with_point {
            write_point(Point::of_score(found.score), out);
        }
    }
}

fn run(s: &mut impl Data, args: Args, form: Form, out: &mut Reply) -> Outcome {
    let (keys, limits) = s.keys_and_limits();
    let set = keys.get::<SortedSet>(args[if form == (Form::Search { stores: true }) { 2 } else { 1 }])?;
    let query = Query::parse(form, set, args)?;
    let (found, unit) = match (set, query.centre, query.shape) {
        (Some(set), Some(centre), Some((shape, unit))) => {
            (query.search(set, &Area { centre, shape, unit }), unit)
        }
        _ => (Vec::new(), 1.0),
    };
    let chosen = query.order(&found).into_iter().map(|index| &found[index]);
    let Some(destination) = query.destination else {
        out.array(chosen.len());
        chosen.for_each(|found| query.write(found, unit, out));
        return Ok(());
    };
    let mut result = SortedSet::default();
    out.count(chosen.len());
    result.expect(chosen.len(), limits);
    for found in chosen {
        let score = if query.stores_distance { found.meters / unit } else { found.score };
        result.insert(&found.member.text(), score, limits);
    }
    let event = if matches!(form, Form::Search { .. }) { "geosearchstore" } else { "georadiusstore" };
    s.weigh(result.len().max(1));
    s.store(destination, result.into(), Event::SortedSet(event));
    Ok(())
}

pub fn georadius(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, Form::Radius { by_member: false, may_store: true }, out)
}

pub fn georadius_ro(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, Form::Radius { by_member: false, may_store: false }, out)
}

pub fn georadiusbymember(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, Form::Radius { by_member: true, may_store: true }, out)
}

pub fn georadiusbymember_ro(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, Form::Radius { by_member: true, may_store: false }, out)
}

pub fn geosearch(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, Form::Search { stores: false }, out)
}

pub fn geosearchstore(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    run(s, args, Form::Search { stores: true }, out)
}
