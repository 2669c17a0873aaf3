//! Making and changing tables. Use piccolo's `Table` directly only to read.
//!
//! piccolo's table is sound only while its hash part has a free slot: once that is full, any store reorders
//! it, and panics if a key was removed. So new keys go in through here, which keeps a slot free and grows
//! the array part by hand. Compiled code may then overwrite and remove with opcodes.
//!
//! For that, each table has a hidden metatable, its shape, whose `__newindex` leads here. A shape also holds
//! the size of the array part, the script's own metatable, and whether the table is read-only. With such a
//! metatable, its `__index` and `__eq` lead to Lua 5.1's rules too.

use gc_arena::lock::Lock;
use gc_arena::{Collect, Gc};
use piccolo::table::{NextValue, RawTable};
use piccolo::{Context, Table, Value};

use super::markers;

/// The items of a shape.
const ARRAY_SIZE: usize = 1;
const METATABLE: usize = 2;
const READ_ONLY: usize = 3;
const NEGATIVE_ZERO: usize = 4;
/// It has no metatable and is not read-only.
const IS_PLAIN: usize = 5;

/// Tables with nothing but a size share their shape, if the size is below this or a power of two.
const SHARED_SIZES: usize = 64;

#[derive(Clone, Copy, Collect)]
#[collect(no_drop)]
pub struct Tables<'gc> {
    shared_shapes: Table<'gc>,
    hooks: Gc<'gc, Lock<[Value<'gc>; 4]>>,
    /// The last shape that was made, as a script's objects tend to be alike.
    recent_shape: Gc<'gc, Lock<Option<Table<'gc>>>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
struct Shape<'gc> {
    size: usize,
    metatable: Option<Table<'gc>>,
    is_read_only: bool,
    /// Whether its key zero went in as -0, whose sign piccolo drops.
    has_negative_zero: bool,
}

impl<'gc> Shape<'gc> {
    fn read(shape: Table<'gc>) -> Self {
        let field = |field| shape.get_value(index(field));
        Self {
            size: if let Value::Integer(size) = field(ARRAY_SIZE) { size as usize } else { 0 },
            metatable: if let Value::Table(metatable) = field(METATABLE) { Some(metatable) } else { None },
            is_read_only: field(READ_ONLY).to_bool(),
            has_negative_zero: field(NEGATIVE_ZERO).to_bool(),
        }
    }
}

fn index<'gc>(position: usize) -> Value<'gc> {
    Value::Integer(position as i64)
}

fn raw_with<'gc>(ctx: Context<'gc>, items: usize, pairs: usize) -> RawTable<'gc> {
    let mut raw = RawTable::new(&ctx);
    if items > 0 {
        // The first store makes the array part as long as its capacity.
        raw.reserve_array(items);
        _ = raw.set(index(1), Value::Boolean(true));
        _ = raw.set(index(1), Value::Nil);
    }
    if pairs > 0 {
        markers::reserve(&mut raw, pairs + 1);
    }
    raw
}

#[inline]
fn shape_field<'gc>(table: Table<'gc>, field: usize) -> Value<'gc> {
    table.metatable().map_or(Value::Nil, |shape| shape.get_value(index(field)))
}

/// Going through a table takes this many steps at least, however few entries it has.
#[inline]
pub fn array_size(table: Table) -> usize {
    if let Value::Integer(size) = shape_field(table, ARRAY_SIZE) { size as usize } else { 0 }
}

#[inline]
pub fn item<'gc>(table: Table<'gc>, position: i64) -> Value<'gc> {
    table.get_value(Value::Integer(position))
}

/// How much of the array part lies between a key and the one after it.
#[inline]
pub(super) fn items_between<'gc>(table: Table<'gc>, key: Value<'gc>, next: Option<Value<'gc>>) -> usize {
    match (if key.is_nil() { Value::Number(0.0) } else { key }, next) {
        (Value::Number(from), Some(Value::Number(to))) if to == from + 1.0 => 0,
        (Value::Number(from @ 0.0..), next) => {
            let to = match next {
                Some(Value::Number(to)) if to > from => to as usize,
                _ => usize::MAX,
            };
            array_size(table).min(to).saturating_sub(from as usize)
        }
        _ => 0,
    }
}

impl<'gc> Tables<'gc> {
    pub(super) fn new(ctx: Context<'gc>) -> Self {
        let shared_shapes = Table::from_parts(&ctx, raw_with(ctx, 2 * SHARED_SIZES, 0), None);
        Self {
            shared_shapes,
            hooks: Gc::new(&ctx, Lock::default()),
            recent_shape: Gc::new(&ctx, Lock::new(None)),
        }
    }

    /// The function that inserts into a plain table, and those that store, index and compare with a metatable.
    pub(super) fn set_hooks(self, ctx: Context<'gc>, hooks: [Value<'gc>; 4]) {
        self.hooks.set(&ctx, hooks);
    }

    fn shape(self, ctx: Context<'gc>, wanted: Shape<'gc>) -> Table<'gc> {
        let Shape { size, metatable, is_read_only, has_negative_zero } = wanted;
        let place = match size {
            _ if metatable.is_some() || is_read_only || has_negative_zero => Value::Nil,
            ..SHARED_SIZES => index(1 + size),
            _ if size.is_power_of_two() => index(SHARED_SIZES + size.ilog2() as usize),
            _ => Value::Nil,
        };
        if let Value::Table(shape) = self.shared_shapes.get_value(place) {
            return shape;
        }
        if let Some(shape) = self.recent_shape.get().filter(|shape| Shape::read(*shape) == wanted) {
            return shape;
        }
        let fields = [
            index(size),
            metatable.map_or(Value::Nil, Value::Table),
            is_read_only.into(),
            has_negative_zero.into(),
            (metatable.is_none() && !is_read_only).into(),
        ];
        let [insert, store, look_up, compare] = self.hooks.get();
        let hooks: &[(&str, _)] = match metatable {
            Some(_) => &[("__newindex", store), ("__index", look_up), ("__eq", compare)],
            None => &[("__newindex", insert)],
        };
        let mut raw = raw_with(ctx, fields.len(), hooks.len());
        (1..).zip(fields).for_each(|(field, value)| _ = raw.set(index(field), value));
        hooks.iter().for_each(|(event, hook)| _ = raw.set(ctx.intern_static(event.as_bytes()).into(), *hook));
        let shape = Table::from_parts(&ctx, raw, None);
        _ = self.shared_shapes.set_value(&ctx, place, shape.into());
        self.recent_shape.set(&ctx, Some(shape));
        shape
    }

    fn assemble(self, ctx: Context<'gc>, raw: RawTable<'gc>, size: usize) -> Table<'gc> {
        Table::from_parts(&ctx, raw, Some(self.shape(ctx, Shape { size, ..Shape::default() })))
    }

    fn reshape(self, ctx: Context<'gc>, table: Table<'gc>, change: impl FnOnce(&mut Shape<'gc>)) {
        let mut shape = table.metatable().map(Shape::read).unwrap_or_default();
        change(&mut shape);
        table.set_metatable(&ctx, Some(self.shape(ctx, shape)));
    }

    /// With room for that many items and other keys.
    pub fn create(self, ctx: Context<'gc>, items: usize, pairs: usize) -> Table<'gc> {
        self.assemble(ctx, raw_with(ctx, items, pairs), items)
    }

    pub fn list(self, ctx: Context<'gc>, items: impl ExactSizeIterator<Item = Value<'gc>>) -> Table<'gc> {
        let (size, mut raw) = (items.len(), raw_with(ctx, items.len(), 0));
        items.enumerate().for_each(|(position, item)| _ = raw.set(index(position + 1), item));
        self.assemble(ctx, raw, size)
    }

    /// The keys must be strings.
    pub fn record(self, ctx: Context<'gc>, pairs: &[[Value<'gc>; 2]]) -> Table<'gc> {
        let mut raw = raw_with(ctx, 0, pairs.len());
        pairs.iter().for_each(|[key, value]| _ = raw.set(*key, *value));
        self.assemble(ctx, raw, 0)
    }

    /// The values from 1 up to the first nil.
    pub fn items(self, table: Table<'gc>) -> impl Iterator<Item = Value<'gc>> {
        (1..).map(move |position| table.get_value(index(position))).take_while(|item| !item.is_nil())
    }

    #[inline]
    pub fn metatable(self, table: Table<'gc>) -> Option<Table<'gc>> {
        if let Value::Table(metatable) = shape_field(table, METATABLE) { Some(metatable) } else { None }
    }

    #[inline]
    pub fn is_read_only(self, table: Table<'gc>) -> bool {
        shape_field(table, READ_ONLY).to_bool()
    }

    pub fn set_metatable(self, ctx: Context<'gc>, table: Table<'gc>, metatable: Option<Table<'gc>>) {
        self.reshape(ctx, table, |shape| shape.metatable = metatable);
    }

    /// Binds scripts only: [`Tables::set`] still works.
    pub fn make_read_only(self, ctx: Context<'gc>, table: Table<'gc>) {
        self.reshape(ctx, table, |shape| shape.is_read_only = true);
    }

    /// The `#` of a table. As in Lua, a constructor's last item counts even after a nil.
    #[inline]
    pub fn length(self, table: Table<'gc>) -> usize {
        let (size, has) = (array_size(table), |position| !table.get_value(index(position)).is_nil());
        if size > 0 && has(size) && !has(size + 1) { size } else { table.length() as usize }
    }

    /// `None` at the end, and an error for a key that the table does not have.
    #[inline]
    pub fn next(
        self,
        table: Table<'gc>,
        key: Value<'gc>,
    ) -> Result<Option<(Value<'gc>, Value<'gc>)>, &'static str> {
        match markers::next(table, key) {
            NextValue::Found { key: Value::Integer(0), value }
                if shape_field(table, NEGATIVE_ZERO).to_bool() =>
            {
                Ok(Some((Value::Number(-0.0), value)))
            }
            NextValue::Found { key: Value::Integer(key), value } => {
                Ok(Some((Value::Number(key as f64), value)))
            }
            NextValue::Found { key, value } => Ok(Some((key, value))),
            NextValue::Last => Ok(None),
            NextValue::NotFound => Err("invalid key to 'next'"),
        }
    }

    /// The table must not change meanwhile.
    pub fn pairs(self, table: Table<'gc>) -> impl Iterator<Item = (Value<'gc>, Value<'gc>)> {
        let after = move |key| self.next(table, key).ok().flatten();
        std::iter::successors(after(Value::Nil), move |(key, _)| after(*key))
    }

    pub fn set_field(self, ctx: Context<'gc>, table: Table<'gc>, name: &'static str, value: Value<'gc>) {
        _ = self.set(ctx, table, ctx.intern(name.as_bytes()).into(), value);
    }

    #[inline]
    pub fn set_item(self, ctx: Context<'gc>, table: Table<'gc>, position: i64, value: Value<'gc>) {
        if (1..=array_size(table) as i64).contains(&position) {
            _ = table.set_value(&ctx, Value::Integer(position), value);
        } else {
            _ = self.set(ctx, table, Value::Number(position as f64), value);
        }
    }

    /// Adds an item after the last, unless the table has a metatable or is read-only. Returns whether it did.
    #[inline]
    pub fn push_plainly(self, ctx: Context<'gc>, table: Table<'gc>, value: Value<'gc>) -> bool {
        let is_plain = shape_field(table, IS_PLAIN).to_bool();
        if is_plain {
            self.set_item(ctx, table, self.length(table) as i64 + 1, value);
        }
        is_plain
    }

    /// A raw store. The error is for a key that is nil or NaN.
    #[inline]
    pub fn set(
        self,
        ctx: Context<'gc>,
        table: Table<'gc>,
        key: Value<'gc>,
        value: Value<'gc>,
    ) -> Result<(), &'static str> {
        let position = match key {
            Value::Nil => return Err("table index is nil"),
            Value::Number(number) if number.is_nan() => return Err("table index is NaN"),
            Value::Number(number) if number as usize as f64 == number => number as usize,
            _ => 0,
        };
        let size = if position > 0 { array_size(table) } else { 0 };
        if !(1..=size).contains(&position) && !value.is_nil() && table.get_value(key).is_nil() {
            let has = |position| !table.get_value(index(position)).is_nil();
            if let Value::Number(zero @ 0.0) = key {
                self.reshape(ctx, table, |shape| shape.has_negative_zero = zero.is_sign_negative());
            }
            // A queue whose head has moved on is not worth a longer array.
            if position == size + 1 && (size < 4 || has(1) && has(size / 2) && has(size)) {
                let run_end =
                    (position..).take_while(|end| *end == position || has(*end)).last().unwrap_or(position);
                self.grow_array(ctx, table, run_end.next_power_of_two().max(4));
            } else {
                markers::reserve(&mut table.into_inner().borrow_mut(&ctx).raw_table, 2);
            }
        }
        _ = table.set_value(&ctx, key, value);
        Ok(())
    }

    /// Makes the array part hold at least `size` items.
    pub fn grow_array(self, ctx: Context<'gc>, table: Table<'gc>, size: usize) {
        if size <= array_size(table) {
            return;
        }
        let mut raw = raw_with(ctx, size, 0);
        let old_size = array_size(table);
        (1..=old_size).for_each(|position| _ = raw.set(index(position), table.get_value(index(position))));
        let after = |key| self.next(table, key).ok().flatten();
        let first = after(if old_size > 0 { index(old_size) } else { Value::Nil });
        for (key, value) in std::iter::successors(first, |(key, _)| after(*key)) {
            if !matches!(key, Value::Number(it) if it.fract() == 0.0 && (1.0..=size as f64).contains(&it)) {
                markers::reserve(&mut raw, 2);
            }
            _ = raw.set(key, value);
        }
        table.into_inner().borrow_mut(&ctx).raw_table = raw;
        self.reshape(ctx, table, |shape| shape.size = size);
    }
}
