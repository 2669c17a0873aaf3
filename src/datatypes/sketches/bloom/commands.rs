//! BF.ADD and the other commands on Bloom filters.

use super::{Bloom, Hashes, Plan, header};
use crate::datatypes::prelude::*;
use crate::datatypes::sketches::pages::Pages;
use crate::datatypes::sketches::stored::Sketch;
use crate::datatypes::sketches::support::*;
use crate::text::element::Text;
use crate::text::float::{format_double, parse_double};

const FULL: Error = Error::new("ERR non scaling filter is full");
const CANNOT_GROW: Error = Error::new("ERR the filter cannot grow any further");
const BAD_DATA: Error = Error::new("ERR received bad data");

/// What a command says of a new filter. The store's settings give the rest.
#[derive(Default)]
struct Wishes {
    error: Option<f64>,
    capacity: Option<u64>,
    expansion: Option<u64>,
    is_fixed: bool,
}

/// Its effect spells out every parameter, since a replica may have other settings.
fn create(s: &mut impl Data, key: &[u8], wishes: &Wishes) -> Outcome {
    let error = wishes.error.or_else(|| parse_double(s.setting("bf-error-rate")?)).unwrap_or(0.01);
    let capacity = wishes.capacity.unwrap_or_else(|| setting(s, "bf-initial-size", 100));
    let expansion = wishes.expansion.unwrap_or_else(|| setting(s, "bf-expansion-factor", 2));
    let scales = expansion > 0 && !wishes.is_fixed;
    let plan = Plan::first(capacity, error, scales);
    // An expansion that has no effect is stored as Redis's default, so that the effect need not repeat it.
    let mut filter = Bloom::new(scales, if scales { expansion } else { 2 });
    filter.add_layer(plan, allocate(s, plan.bytes())?);
    s.keys().set_value(key, filter.into());
    let (error, capacity, expansion) =
        (format_double(error), Text::from(capacity as i64), Text::from(expansion as i64));
    match scales {
        true => s.propagate(&[b"BF.RESERVE", key, &error, &capacity, b"EXPANSION", &expansion]),
        false => s.propagate(&[b"BF.RESERVE", key, &error, &capacity, b"NONSCALING"]),
    }
    s.touch(key);
    Ok(())
}

pub fn bf_reserve(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let error = double_or(args[2], "ERR bad error rate")?;
    let error = fraction(error, "ERR error rate must be in the range (0.000000, 1.000000)")?;
    let capacity = integer_or(args[3], "ERR bad capacity")?;
    let capacity = within(capacity, 1..=MAX_CAPACITY, "ERR capacity must be in the range [1, 1073741824]")?;
    let mut wishes = Wishes { error: Some(error), capacity: Some(capacity), ..Wishes::default() };
    let mut options = Options(&args[4..]);
    while let Some(option) = options.keyword() {
        match &*option {
            b"nonscaling" => wishes.is_fixed = true,
            b"expansion" => {
                let expansion =
                    integer_or(options.value().map_err(|_| "ERR no expansion")?, "ERR bad expansion")?;
                let message = "ERR expansion must be in the range [0, 32768]";
                wishes.expansion = Some(within(expansion, 0..=MAX_EXPANSION, message)?);
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    if wishes.is_fixed && wishes.expansion > Some(0) {
        return Err("Nonscaling filters cannot expand".into());
    }
    if s.keys().check::<Bloom>(args[1])?.is_some() {
        return Err(EXISTS);
    }
    create(s, args[1], &wishes)?;
    out.ok();
    Ok(())
}

/// Writes a boolean for each of many items, with no call for each.
struct Answers([[u8; 4]; 2]);

impl Answers {
    fn for_reply(out: &Reply) -> Self {
        Self(if out.is_resp3() { [*b"#f\r\n", *b"#t\r\n"] } else { [*b":0\r\n", *b":1\r\n"] })
    }

    /// Stops at the first item that has no answer, and returns how many had one.
    #[inline(always)]
    fn write(&self, out: &mut Reply, items: Args, mut answer: impl FnMut(Hashes) -> Option<bool>) -> usize {
        // Hashing a few items ahead lets the processor wait for the memory of several at once.
        const GROUP: usize = 32;
        let (start, mut done) = (out.bytes.len(), 0);
        out.bytes.resize(start + 4 * items.len(), 0);
        let lines = out.bytes[start..].as_chunks_mut().0;
        let mut hashes = [Hashes(0, 0); GROUP];
        'items: for group in items.chunks(GROUP) {
            for (hashes, item) in hashes.iter_mut().zip(group) {
                *hashes = Hashes::of(item);
            }
            for hashes in &hashes[..group.len()] {
                let Some(answer) = answer(*hashes) else { break 'items };
                lines[done] = self.0[usize::from(answer)];
                done += 1;
            }
        }
        out.bytes.truncate(start + 4 * done);
        done
    }
}

/// Adds items until one does not fit, with an answer for each, and counts them in `done`.
fn fill(s: &mut impl Data, key: &[u8], items: Args, out: &mut Reply, done: &mut usize) -> Outcome {
    loop {
        let filter = s.keys().get_mut::<Bloom>(key)?.ok_or(NOT_FOUND)?;
        let (mut has_changed, before) = (false, *done);
        *done += Answers::for_reply(out).write(out, &items[before..], |hashes| {
            let is_new = filter.add(hashes)?;
            has_changed |= is_new;
            Some(is_new)
        });
        filter.count_work(*done - before);
        let next = (*done < items.len()).then(|| (filter.scales, filter.next_plan()));
        if has_changed {
            s.touch(key);
        }
        let plan = match next {
            None => return Ok(()),
            Some((false, _)) => return Err(FULL),
            Some((true, plan)) => plan.ok_or(CANNOT_GROW)?,
        };
        let bytes = allocate(s, plan.bytes())?;
        s.keys().get_mut::<Bloom>(key)?.ok_or(NOT_FOUND)?.add_layer(plan, bytes);
    }
}

/// The items are the last words. Without `wishes`, the filter must exist.
fn add_many(s: &mut impl Data, args: Args, items: Args, wishes: Option<&Wishes>, out: &mut Reply) -> Outcome {
    let key = args[1];
    let before = s.keys().check::<Bloom>(key)?.map(|filter| filter.items);
    if before.is_none() {
        create(s, key, wishes.ok_or(NOT_FOUND)?)?;
    }
    let (start, mut done) = (out.bytes.len(), 0);
    out.array(items.len());
    if let Err(error) = fill(s, key, items, out, &mut done) {
        out.error(&error.0);
        shorten_array(out, start, items.len(), done + 1);
    }
    // A replay has no limit on memory, so it must not see the items that did not fit.
    if before.is_none() || done < items.len() && s.keys().check::<Bloom>(key)?.map(|it| it.items) != before {
        s.propagate(&args[..args.len() - items.len() + done]);
    }
    Ok(())
}

pub fn bf_add(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if s.keys().check::<Bloom>(args[1])?.is_none() {
        create(s, args[1], &Wishes::default())?;
        s.propagate(args);
    }
    fill(s, args[1], &args[2..], out, &mut 0)
}

pub fn bf_madd(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    add_many(s, args, &args[2..], Some(&Wishes::default()), out)
}

pub fn bf_insert(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (mut wishes, mut creates) = (Wishes::default(), true);
    let mut options = Options(&args[2..]);
    loop {
        let option = options.keyword().filter(|_| !options.0.is_empty());
        match &*option.ok_or_else(|| Error::arity("bf.insert"))? {
            b"items" => return add_many(s, args, options.0, creates.then_some(&wishes), out),
            b"nocreate" => creates = false,
            b"nonscaling" => wishes.is_fixed = true,
            b"capacity" => {
                wishes.capacity = Some(integer_within(options.value()?, 1..=MAX_CAPACITY, "Bad capacity")?)
            }
            b"expansion" => {
                wishes.expansion =
                    Some(integer_within(options.value()?, 0..=MAX_EXPANSION, "Bad expansion")?);
            }
            b"error" => {
                let message = "Bad error rate";
                wishes.error = Some(fraction(double_or(options.value()?, message)?, message)?);
            }
            _ => return Err(UNKNOWN_ARGUMENT),
        }
    }
}

/// A key of another type has no items.
pub fn bf_exists(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let none = Bloom::default();
    let filter = s.keys().get::<Bloom>(args[1]).ok().flatten().unwrap_or(&none);
    filter.count_work(args.len() - 2);
    Answers::for_reply(out).write(out, &args[2..], |hashes| Some(filter.contains(hashes)));
    Ok(())
}

pub fn bf_mexists(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.array(args.len() - 2);
    bf_exists(s, args, out)
}

pub fn bf_card(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    out.integer(s.keys().get::<Bloom>(args[1])?.map_or(0, |filter| filter.items as i64));
    Ok(())
}

pub fn bf_info(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if args.len() > 3 {
        return Err(Error::arity("bf.info"));
    }
    let filter = s.keys().get::<Bloom>(args[1])?.ok_or(NOT_FOUND)?;
    let figures = [
        ("capacity", "Capacity", Some(filter.capacity())),
        ("size", "Size", Some((size_of::<Bloom>() + filter.allocated(0)) as u64)),
        ("filters", "Number of filters", Some(filter.layers.len() as u64)),
        ("items", "Number of items inserted", Some(filter.items)),
        ("expansion", "Expansion rate", filter.scales.then_some(filter.expansion)),
    ];
    let chosen = match args.get(2) {
        Some(word) => {
            std::slice::from_ref(figures.iter().find(|it| is(word, it.0)).ok_or("Invalid information value")?)
        }
        None => &figures,
    };
    let has_names = chosen.len() > 1 || out.is_resp3();
    if has_names {
        out.map(chosen.len())
    } else {
        out.array(1)
    }
    for (_, name, figure) in chosen {
        if has_names {
            out.status(name);
        }
        match figure {
            Some(figure) => out.integer(*figure as i64),
            None => out.null(),
        }
    }
    Ok(())
}

pub fn bf_debug(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let filter = s.keys().get::<Bloom>(args[1])?.ok_or(NOT_FOUND)?;
    out.array(1 + filter.layers.len());
    out.text(&format!("size:{}", filter.items));
    for super::Layer { plan: Plan { capacity, error }, bits, hashes, items, .. } in &filter.layers {
        let (bytes, rest) = (bits.get() / 8, format!("capacity:{capacity} size:{items} ratio:"));
        let text = format!("bytes:{bytes} bits:{bits} hashes:{hashes} hashwidth:64 {rest}");
        out.bulk(&[text.as_bytes(), &format_double(*error)].concat());
    }
    Ok(())
}

pub fn bf_scandump(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let filter = s.keys().get::<Bloom>(args[1])?.ok_or(NOT_FOUND)?;
    let layers: Vec<_> = filter.layers.iter().map(|layer| &layer.bytes).collect();
    let (next, chunk) = match integer_or(args[2], "Second argument must be numeric")? {
        0 => (1, header::write(filter)),
        iterator => next_chunk(&layers, iterator).unwrap_or_default(),
    };
    out.array(2);
    out.integer(next);
    out.bulk(&chunk);
    Ok(())
}

pub fn bf_loadchunk(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, iterator, chunk) =
        (args[1], integer_or(args[2], "ERR Second argument must be numeric")?, args[3]);
    match s.keys().get_mut::<Bloom>(key)? {
        Some(filter) => {
            let mut layers: Vec<_> = filter.layers.iter_mut().map(|layer| &mut layer.bytes).collect();
            load_chunk(&mut layers, iterator, chunk).map_err(|misfit| match misfit {
                Misfit::BeforeStart => BAD_DATA,
                Misfit::AfterEnd => "ERR invalid offset - no link found".into(),
                Misfit::TooLong => "ERR invalid chunk - Too big for current filter".into(),
            })?;
        }
        None if iterator == 1 => {
            let (numbers, lengths) = header::read(chunk).ok_or(BAD_DATA)?;
            ensure_room(s, lengths.iter().fold(0, |sum, len| len.saturating_add(sum)))?;
            let arrays = lengths.iter().map(|len| Pages::zeroed(*len as usize)).collect();
            s.keys().set_value(key, Bloom::from_parts(&numbers, arrays).ok_or(BAD_DATA)?.into());
        }
        None => return Err(NOT_FOUND),
    }
    s.touch(key);
    out.ok();
    Ok(())
}
