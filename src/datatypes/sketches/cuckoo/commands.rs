//! CF.ADD and the other commands on cuckoo filters.

use super::{Cuckoo, MAX_BUCKET_SIZE, MAX_ITERATIONS, MAX_LAYERS, Mark};
use crate::datatypes::prelude::*;
use crate::datatypes::sketches::pages::Pages;
use crate::datatypes::sketches::stored::Sketch;
use crate::datatypes::sketches::support::*;
use crate::text::element::Text;

const FULL: Error = Error::new("Filter is full");
const TOO_MANY_LAYERS: Error = Error::new("Maximum expansions reached");
const BAD_HEADER: Error = Error::new("Invalid header");
const BAD_POSITION: &str = "Invalid position";
/// Starts the first chunk of CF.SCANDUMP, which has another length than Redis's.
const MAGIC: &[u8] = b"MiniumCF";

struct Shape {
    capacity: u64,
    bucket_size: u64,
    iterations: u64,
    expansion: u64,
}

impl Shape {
    fn default_of(s: &impl Data) -> Self {
        Self {
            capacity: setting(s, "cf-initial-size", 1024),
            bucket_size: setting(s, "cf-bucket-size", 2),
            iterations: setting(s, "cf-max-iterations", 20),
            expansion: setting(s, "cf-expansion-factor", 1),
        }
    }

    fn set_capacity(&mut self, capacity: i64, message: &'static str) -> Outcome {
        self.capacity = within(capacity, 2 * self.bucket_size as i64..=MAX_CAPACITY, message)?;
        Ok(())
    }
}

/// Its effect spells out every parameter, since a replica may have other settings.
fn create(s: &mut impl Data, key: &[u8], shape: &Shape) -> Outcome {
    let &Shape { capacity, bucket_size, iterations, expansion } = shape;
    let capacity = capacity.max(2 * bucket_size);
    let layers = vec![allocate(s, (capacity / bucket_size).next_power_of_two() * bucket_size)?];
    let expansion = if expansion == 0 { 0 } else { expansion.next_power_of_two() };
    let filter =
        Cuckoo { items: 0, deleted: 0, bucket_size: bucket_size as usize, iterations, expansion, layers };
    s.keys().set_value(key, filter.into());
    let [capacity, size, iterations, expansion] =
        &[capacity, bucket_size, iterations, expansion].map(|number| Text::from(number as i64));
    s.propagate(&[
        b"CF.RESERVE",
        key,
        capacity,
        b"BUCKETSIZE",
        size,
        b"MAXITERATIONS",
        iterations,
        b"EXPANSION",
        expansion,
    ]);
    s.touch(key);
    Ok(())
}

pub fn cf_reserve(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (options, []) = args[3..].as_chunks() else { return Err(Error::arity("cf.reserve")) };
    let (capacity, mut shape) = (integer_or(args[2], "Bad capacity")?, Shape::default_of(s));
    for [option, value] in options {
        let (name, field, min, max) = match &*keyword(option) {
            b"bucketsize" => ("BUCKETSIZE", &mut shape.bucket_size, 1, MAX_BUCKET_SIZE),
            b"maxiterations" => ("MAXITERATIONS", &mut shape.iterations, 1, MAX_ITERATIONS),
            b"expansion" => ("EXPANSION", &mut shape.expansion, 0, MAX_EXPANSION),
            _ => return Err(Error::SYNTAX),
        };
        let number = integer(value).map_err(|_| format!("Couldn't parse {name}"))?;
        if !(min..=max).contains(&number) {
            return Err(format!("{name}: value must be in the range [{min}, {max}]").into());
        }
        *field = number as u64;
    }
    shape.set_capacity(capacity, "Capacity must be in the range [2 * BUCKETSIZE, 1073741824]")?;
    if s.keys().check::<Cuckoo>(args[1])?.is_some() {
        return Err(EXISTS);
    }
    create(s, args[1], &shape)?;
    out.ok();
    Ok(())
}

/// A replay has only the items that were added, whatever the setting was then.
fn most_layers(s: &impl Data) -> u64 {
    if s.is_replaying() { MAX_LAYERS } else { setting(s, "cf-max-expansions", 32) }
}

/// Makes sure of a filter that takes items, and returns whether it is new. Without `shape`, it must exist.
fn prepare(s: &mut impl Data, key: &[u8], shape: Option<&Shape>) -> Outcome<bool> {
    let most_layers = most_layers(s);
    match s.keys().check::<Cuckoo>(key)? {
        Some(filter) if filter.layers.len() as u64 >= most_layers => Err(TOO_MANY_LAYERS),
        Some(_) => Ok(false),
        None => create(s, key, shape.ok_or(NOT_FOUND)?).map(|()| true),
    }
}

/// Gives whether the item was added.
fn add(s: &mut impl Data, key: &[u8], item: &[u8], only_new: bool) -> Outcome<bool> {
    let (mark, filter) = (Mark::of(item), s.keys().get_mut::<Cuckoo>(key)?.ok_or(NOT_FOUND)?);
    if only_new && filter.contains(mark) {
        return Ok(false);
    }
    if filter.add(mark) {
        return Ok(true);
    }
    let (bytes, layers) = (filter.next_layer_bytes().ok_or(FULL)?, filter.layers.len());
    if layers as u64 >= most_layers(s) {
        return Err(TOO_MANY_LAYERS);
    }
    let layer = allocate(s, bytes)?;
    let filter = s.keys().get_mut::<Cuckoo>(key)?.ok_or(NOT_FOUND)?;
    filter.layers.push(layer);
    Ok(filter.add(mark))
}

fn add_one(s: &mut impl Data, args: Args, only_new: bool, out: &mut Reply) -> Outcome {
    let shape = Shape::default_of(s);
    if prepare(s, args[1], Some(&shape))? {
        s.propagate(args);
    }
    let is_added = add(s, args[1], args[2], only_new)?;
    if is_added {
        s.touch(args[1]);
    }
    out.boolean(is_added);
    Ok(())
}

pub fn cf_add(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    add_one(s, args, false, out)
}

pub fn cf_addnx(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    add_one(s, args, true, out)
}

fn insert(s: &mut impl Data, args: Args, only_new: bool, out: &mut Reply) -> Outcome {
    let (key, mut shape, mut creates) = (args[1], Shape::default_of(s), true);
    let mut options = Options(&args[2..]);
    loop {
        let option = options.keyword().filter(|_| !options.0.is_empty());
        match &*option.ok_or_else(|| Error::arity(if only_new { "cf.insertnx" } else { "cf.insert" }))? {
            b"items" => break,
            b"nocreate" => creates = false,
            b"capacity" => {
                let capacity = integer_or(options.value()?, "Bad capacity")?;
                shape.set_capacity(
                    capacity,
                    "Capacity must be in the range [cf-bucket-size * 2, 1073741824]",
                )?;
            }
            _ => return Err(UNKNOWN_ARGUMENT),
        }
    }
    prepare(s, key, creates.then_some(&shape))?;
    // A replay has no limit on memory, so it must not see the items that did not fit.
    let mut effect = vec![&b"CF.INSERT"[..], key, b"ITEMS"];
    out.array(options.0.len());
    for item in options.0 {
        let outcome = add(s, key, item, only_new);
        effect.extend(matches!(outcome, Ok(true)).then_some(item));
        match outcome {
            Ok(is_added) if only_new => out.flag(is_added),
            Err(_) if only_new || !out.is_resp3() => out.integer(-1),
            outcome => out.boolean(outcome.is_ok()),
        }
    }
    if effect.len() > 3 {
        s.propagate(&effect);
        s.touch(key);
    }
    Ok(())
}

pub fn cf_insert(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    insert(s, args, false, out)
}

pub fn cf_insertnx(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    insert(s, args, true, out)
}

/// A key of another type has no items.
pub fn cf_exists(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let filter = s.keys().get::<Cuckoo>(args[1]).ok().flatten();
    for item in &args[2..] {
        out.boolean(filter.is_some_and(|filter| filter.contains(Mark::of(item))));
    }
    Ok(())
}

pub fn cf_mexists(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.array(args.len() - 2);
    cf_exists(s, args, out)
}

pub fn cf_count(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let filter = s.keys().get::<Cuckoo>(args[1]).ok().flatten();
    out.count(filter.map_or(0, |filter| filter.count(Mark::of(args[2]))));
    Ok(())
}

pub fn cf_del(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let filter = s.keys().get_mut::<Cuckoo>(args[1]).ok().flatten().ok_or("Not found")?;
    let was_there = filter.remove(Mark::of(args[2]));
    if was_there {
        s.touch(args[1]);
    }
    out.boolean(was_there);
    Ok(())
}

pub fn cf_compact(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    s.keys().get_mut::<Cuckoo>(args[1]).ok().flatten().ok_or("Cuckoo filter was not found")?.compact();
    s.touch(args[1]);
    out.ok();
    Ok(())
}

pub fn cf_info(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let filter = s.keys().get::<Cuckoo>(args[1])?.ok_or(NOT_FOUND)?;
    let figures = [
        ("Size", (size_of::<Cuckoo>() + filter.allocated(0)) as u64),
        ("Number of buckets", filter.buckets()),
        ("Number of filters", filter.layers.len() as u64),
        ("Number of items inserted", filter.items),
        ("Number of items deleted", filter.deleted),
        ("Bucket size", filter.bucket_size as u64),
        ("Expansion rate", filter.expansion),
        ("Max iterations", filter.iterations),
    ];
    write_figures(out, &figures);
    Ok(())
}

pub fn cf_debug(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let filter = s.keys().get::<Cuckoo>(args[1])?.ok_or(NOT_FOUND)?;
    let ([items, deleted, size, iterations, expansion], buckets) = (filter.numbers(), filter.buckets());
    let rest = format!("filters:{} max_iterations:{iterations} expansion:{expansion}", filter.layers.len());
    out.text(&format!("bktsize:{size} buckets:{buckets} items:{items} deletes:{deleted} {rest}"));
    Ok(())
}

/// After [`MAGIC`]: the number of layers, the bytes of the first, and the filter's own numbers.
fn write_header(filter: &Cuckoo) -> Vec<u8> {
    let sizes = [filter.layers.len() as u64, filter.layers[0].len() as u64];
    MAGIC
        .iter()
        .copied()
        .chain(sizes.into_iter().chain(filter.numbers()).flat_map(u64::to_le_bytes))
        .collect()
}

fn read_header(s: &impl Data, header: &[u8]) -> Outcome<Cuckoo> {
    let Some((words, [])) = header.strip_prefix(MAGIC).map(<[u8]>::as_chunks) else { return Err(BAD_HEADER) };
    let numbers: Vec<_> = words.iter().copied().map(u64::from_le_bytes).collect();
    let [layers @ 1..=MAX_LAYERS, first, ref numbers @ ..] = numbers[..] else { return Err(BAD_HEADER) };
    let expansion = *numbers.last().ok_or(BAD_HEADER)?;
    let lengths = std::iter::successors(Some(first), |len| Some(len.saturating_mul(expansion.max(1))));
    let lengths = lengths.take(layers as usize);
    // A layer takes some memory however short it is.
    ensure_room(s, lengths.clone().fold(64 * layers, u64::saturating_add))?;
    Cuckoo::from_parts(numbers, lengths.map(|len| Pages::zeroed(len as usize)).collect()).ok_or(BAD_HEADER)
}

pub fn cf_scandump(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let iterator = at_least(args[2], 0, BAD_POSITION)?;
    let filter = s.keys().get::<Cuckoo>(args[1])?.ok_or(NOT_FOUND)?;
    let next = match iterator {
        _ if filter.items == 0 => None,
        0 => Some((1, write_header(filter))),
        _ => next_chunk(&Vec::from_iter(&filter.layers), iterator),
    };
    out.array(2);
    out.integer(next.as_ref().map_or(0, |(iterator, _)| *iterator));
    match next {
        Some((_, chunk)) => out.bulk(&chunk),
        None => out.null(),
    }
    Ok(())
}

pub fn cf_loadchunk(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, iterator, chunk) = (args[1], at_least(args[2], 1, BAD_POSITION)?, args[3]);
    match (s.keys().get_mut::<Cuckoo>(key)?, iterator) {
        (Some(_), 1) => return Err(EXISTS),
        (Some(filter), _) => {
            load_chunk(&mut Vec::from_iter(&mut filter.layers), iterator, chunk)
                .map_err(|_| "Couldn't load chunk!")?;
        }
        (None, 1) => {
            let filter = read_header(s, chunk)?;
            s.keys().set_value(key, filter.into());
        }
        (None, _) => return Err(NOT_FOUND),
    }
    s.touch(key);
    out.ok();
    Ok(())
}
