//! Adding places and reading them one by one.

use crate::datatypes::geo::geohash::Point;
use crate::datatypes::prelude::*;
use crate::datatypes::sorted_set::zadd;
use crate::text::element::Text;
use crate::text::long_double::LongDouble;
use crate::types::sorted_set::SortedSet;

/// As C's `%f`.
fn with_six_decimals(value: f64) -> Vec<u8> {
    let sign: &[u8] = if value.is_sign_negative() { b"-" } else { b"" };
    let digits = if value.is_finite() { LongDouble::size_of(value).to_fixed(6) } else { b"inf".to_vec() };
    [sign, &digits].concat()
}

pub(super) fn parse_point(longitude: &[u8], latitude: &[u8]) -> Outcome<Point> {
    let point = Point { longitude: double(longitude)?, latitude: double(latitude)? };
    if point.is_on_map() {
        return Ok(point);
    }
    let [longitude, latitude] = [point.longitude, point.latitude].map(with_six_decimals);
    Err(Error::join(&[b"ERR invalid longitude,latitude pair ", &longitude, b",", &latitude]))
}

/// In meters.
pub(super) fn parse_unit(word: &[u8]) -> Outcome<f64> {
    match &*keyword(word) {
        b"m" => Ok(1.0),
        b"km" => Ok(1000.0),
        b"ft" => Ok(0.3048),
        b"mi" => Ok(1609.34),
        _ => Err("ERR unsupported unit provided. please use M, KM, FT, MI".into()),
    }
}

pub(super) fn write_distance(distance: f64, out: &mut Reply) {
    let scaled = (distance * 10_000.0).round_ties_even() as u64;
    out.text(&format!("{}.{:04}", scaled / 10_000, scaled % 10_000));
}

pub(super) fn write_point(point: Point, out: &mut Reply) {
    out.array(2);
    out.double(point.longitude);
    out.double(point.latitude);
}

pub(super) fn place_of(set: Option<&SortedSet>, member: &[u8]) -> Option<Point> {
    set?.score(member).map(Point::of_score)
}

pub fn geoadd(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let options =
        args[2..].iter().take_while(|word| matches!(&*keyword(word), b"nx" | b"xx" | b"ch")).count();
    let (lead, rest) = args.split_at(2 + options);
    let has = |option| lead[2..].iter().any(|word| is(word, option));
    let ((places, []), false) = (rest.as_chunks(), has("nx") && has("xx")) else { return Err(Error::SYNTAX) };
    let score =
        |[longitude, latitude, _]: &[&[u8]; 3]| Ok(Text::from(parse_point(longitude, latitude)?.score()));
    let scores = places.iter().map(score).collect::<Outcome<Vec<_>>>()?;
    let pairs = scores.iter().zip(places).flat_map(|(score, place)| [&**score, place[2]]);
    zadd(s, &lead.iter().copied().chain(pairs).collect::<Vec<_>>(), out)
}

pub fn geopos(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let set = s.keys().get(args[1])?;
    out.array(args.len() - 2);
    for member in &args[2..] {
        match place_of(set, member) {
            Some(point) => write_point(point, out),
            None => out.null_array(),
        }
    }
    Ok(())
}

pub fn geohash(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let set = s.keys().get(args[1])?;
    out.array(args.len() - 2);
    for member in &args[2..] {
        match place_of(set, member) {
            Some(point) => out.bulk(&point.geohash()),
            None => out.null(),
        }
    }
    Ok(())
}

pub fn geodist(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let unit = match args[4..] {
        [] => 1.0,
        [unit] => parse_unit(unit)?,
        _ => return Err(Error::SYNTAX),
    };
    let set = s.keys().get(args[1])?;
    match place_of(set, args[2]).zip(place_of(set, args[3])) {
        Some((from, to)) => write_distance(from.meters_to(to) / unit, out),
        None => out.null(),
    }
    Ok(())
}
