//! The functions of REDUCE. All but COUNT and FIRST_VALUE pass over missing values, and take a list item by item.

use super::clauses::without_at;
use super::row::{items_of, order};
use super::sorting::sort;
use crate::resp::args::keyword;
use crate::resp::{Args, Error, Outcome};
use crate::search::arguments::{Arguments, bad};
use crate::search::expression::Value;

const MAX_SAMPLE: usize = 1000;

#[derive(Clone, Copy)]
pub enum Reducer {
    Count,
    CountDistinct,
    Sum,
    Average,
    Min,
    Max,
    Deviation,
    Quantile(f64),
    ToList,
    /// With the direction of the value by which it picks, if it has one.
    First {
        descends: Option<bool>,
    },
    Sample(usize),
}

/// What one reducer has gathered of one group.
#[derive(Clone, Default)]
pub struct Tally {
    count: u64,
    /// The sum, the extreme or the mean.
    number: f64,
    /// Of the distances from the mean.
    squares: f64,
    kept: Vec<Value>,
}

/// What a reducer may ask of its grouping.
pub trait Group {
    /// Whether this reducer meets the value for the first time in this group.
    fn is_new(&mut self, value: &Value) -> bool;

    fn random_below(&mut self, end: u64) -> u64;
}

impl Reducer {
    /// Also gives the properties that it reads.
    pub fn parse<'a>(function: &[u8], arguments: Args<'a>) -> Outcome<(Self, Vec<&'a [u8]>)> {
        let name = function.to_ascii_uppercase();
        let mut reducer = match &*keyword(function) {
            b"count" if arguments.is_empty() => return Ok((Self::Count, Vec::new())),
            b"count" => return Err("SEARCH_ATTR_BAD Count accepts 0 values only".into()),
            b"count_distinct" | b"count_distinctish" => Self::CountDistinct,
            b"sum" => Self::Sum,
            b"avg" => Self::Average,
            b"min" => Self::Min,
            b"max" => Self::Max,
            b"stddev" => Self::Deviation,
            b"quantile" => Self::Quantile(0.0),
            b"tolist" => Self::ToList,
            b"first_value" => Self::First { descends: None },
            b"random_sample" => Self::Sample(0),
            _ => return Err(Error::quoting("SEARCH_REDUCER_NOT_FOUND No such reducer: ", function, "")),
        };
        let mut words = Arguments(arguments);
        let missing = || Error::quoting("SEARCH_PARSE_ARGS Missing arguments for ", &name, "");
        let mut properties = vec![without_at(words.next().ok_or_else(missing)?)];
        match &mut reducer {
            Self::Quantile(fraction) => {
                let given = Value::from(words.value(&name)?).number().filter(|it| (0.0..=1.0).contains(it));
                *fraction = given.ok_or("SEARCH_PARSE_ARGS Percentage must be between 0.0 and 1.0")?;
                // Redis takes the resolution of its estimate here. The result is exact.
                words.next();
            }
            Self::Sample(size) => {
                let given = Some(words.whole_number(&name)?).filter(|size| *size <= MAX_SAMPLE);
                *size = given.ok_or("SEARCH_LIMIT_OVER A sample may have 1000 values")?;
            }
            Self::First { descends } if words.accept("by") => {
                properties.push(without_at(words.value(&name)?));
                *descends = Some(!words.accept("asc") && words.accept("desc"));
            }
            _ => {}
        }
        if words.0.is_empty() { Ok((reducer, properties)) } else { Err(bad(&name, "Too many arguments")) }
    }

    pub fn add(self, tally: &mut Tally, value: &Value, by: &Value, group: &mut dyn Group) {
        match self {
            Self::Count => tally.count += 1,
            Self::First { descends } => {
                let wins = |kept: &Value| descends.is_some_and(|descends| order(by, kept, descends).is_lt());
                if tally.kept.last().is_none_or(wins) {
                    tally.kept = vec![value.clone(), by.clone()];
                }
            }
            _ => {
                for item in items_of(value).iter().filter(|item| item.exists()) {
                    self.add_item(tally, item, group);
                }
            }
        }
    }

    fn add_item(self, tally: &mut Tally, item: &Value, group: &mut dyn Group) {
        match self {
            Self::CountDistinct => tally.count += u64::from(group.is_new(item)),
            Self::ToList => tally.kept.extend(group.is_new(item).then(|| item.clone())),
            // Reservoir sampling: the nth item takes a place with a chance of size / n.
            Self::Sample(size) => {
                tally.count += 1;
                if tally.kept.len() < size {
                    tally.kept.push(item.clone());
                } else if let Some(place) = tally.kept.get_mut(group.random_below(tally.count) as usize) {
                    *place = item.clone();
                }
            }
            _ => {
                if let Some(number) = item.number() {
                    self.add_number(tally, number);
                }
            }
        }
    }

    fn add_number(self, tally: &mut Tally, number: f64) {
        tally.count += 1;
        match self {
            Self::Min | Self::Max if tally.count == 1 => tally.number = number,
            Self::Min => tally.number = tally.number.min(number),
            Self::Max => tally.number = tally.number.max(number),
            Self::Quantile(_) => tally.kept.push(Value::Number(number)),
            // Welford's method, which loses no digits to a large mean.
            Self::Deviation => {
                let distance = number - tally.number;
                tally.number += distance / tally.count as f64;
                tally.squares += distance * (number - tally.number);
            }
            _ => tally.number += number,
        }
    }

    pub fn finish(self, Tally { count, number, squares, kept }: Tally) -> Value {
        Value::Number(match self {
            Self::Count | Self::CountDistinct => count as f64,
            Self::ToList | Self::Sample(_) => return Value::List(kept.into()),
            Self::First { .. } => {
                return kept.into_iter().next().filter(Value::exists).unwrap_or(Value::Null);
            }
            Self::Deviation if count < 2 => 0.0,
            Self::Deviation => (squares / (count - 1) as f64).sqrt(),
            Self::Min if count == 0 => f64::INFINITY,
            Self::Max if count == 0 => f64::NEG_INFINITY,
            _ if count == 0 => f64::NAN,
            Self::Sum | Self::Min | Self::Max => number,
            Self::Average => number / count as f64,
            Self::Quantile(fraction) => {
                let sorted = sort(kept.len(), &|left, right| order(&kept[left], &kept[right], false));
                let rank = ((fraction * count as f64).ceil() as usize).clamp(1, kept.len());
                return kept[sorted[rank - 1]].clone();
            }
        })
    }
}
