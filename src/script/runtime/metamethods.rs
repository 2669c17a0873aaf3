//! Indexing, comparing and calling values that may have metatables.

use gc_arena::Collect;
use piccolo::{Function, String, Table, Value};

use super::{Call, Continuation, Fault, Next, Place, Step, raw_equal};

/// Lua's limit on a chain of `__index` or `__newindex` tables.
const MAX_CHAIN: usize = 100;
const WORK_PER_LINK: usize = 12;

/// The result of an operation, unless a metamethod has to give it.
pub enum Resolved<'gc> {
    Value(Value<'gc>),
    /// Call this. Its arguments are on the stack.
    By(Value<'gc>),
}

/// The arguments of a method that a metamethod is finding.
#[derive(Collect)]
#[collect(no_drop)]
struct MethodCall<'gc> {
    arguments: Vec<Value<'gc>>,
    #[collect(require_static)]
    name: &'static str,
}

impl<'gc> Continuation<'gc> for MethodCall<'gc> {
    fn resume(&mut self, call: &mut Call<'gc, '_>) -> Step<'gc> {
        let description = format!("method '{}'", self.name);
        let method = call.callable(call.arg(0), Some(description.as_bytes()), &call.place());
        call.set_stack(&self.arguments);
        Ok(Next::Become(method))
    }
}

/// A metamethod is finding a method for compiled code to call.
#[derive(Collect)]
#[collect(require_static)]
struct MethodLookup;

impl<'gc> Continuation<'gc> for MethodLookup {
    fn resume(&mut self, call: &mut Call<'gc, '_>) -> Step<'gc> {
        call.give_method(call.arg(0))
    }
}

impl<'gc> Call<'gc, '_> {
    /// Takes a value and a name, and gives a function that does what calling that method does.
    pub(super) fn find_method(&mut self) -> Step<'gc> {
        match self.index(self.arg(0), self.arg(1), Some(0))? {
            Resolved::Value(method) => self.give_method(method),
            Resolved::By(metamethod) => Next::Call(metamethod).then(MethodLookup),
        }
    }

    #[inline]
    fn give_method(&mut self, method: Value<'gc>) -> Step<'gc> {
        match method {
            Value::Function(_) => self.give(method),
            _ => self.give(self.callable(method, self.description(1), &self.place())),
        }
    }

    /// Calls a method of the first argument, in this function's place.
    #[cold]
    pub(super) fn call_method(&mut self, name: &'static str) -> Step<'gc> {
        // From here on it is a helper, and no function of the library.
        self.name = "";
        let mut rest = MethodCall { arguments: self.stack[..].to_vec(), name };
        match self.index(self.arg(0), self.ctx.intern(name.as_bytes()).into(), Some(0))? {
            Resolved::Value(method) => {
                self.set_stack(&[method]);
                rest.resume(self)
            }
            Resolved::By(metamethod) => Next::Call(metamethod).then(rest),
        }
    }

    pub fn give_resolved(&mut self, resolved: Resolved<'gc>) -> Step<'gc> {
        match resolved {
            Resolved::Value(value) => self.give(value),
            // The guard of the globals needs the caller's frame, to say where.
            Resolved::By(Value::Function(guard))
                if let Value::Table(table) = self.arg(0)
                    && self.runtime.tables.is_read_only(table) =>
            {
                Ok(Next::Become(guard))
            }
            Resolved::By(metamethod) => Ok(Next::Call(metamethod)),
        }
    }

    pub(super) fn by(&mut self, metamethod: Value<'gc>, arguments: &[Value<'gc>]) -> Resolved<'gc> {
        self.set_stack(arguments);
        Resolved::By(metamethod)
    }

    pub fn metatable_of(&self, value: Value<'gc>) -> Option<Table<'gc>> {
        match value {
            Value::Table(table) => self.runtime.tables.metatable(table),
            Value::String(_) => self.runtime.string_metatable.get(),
            _ => None,
        }
    }

    pub fn metamethod(&self, value: Value<'gc>, event: &'static str) -> Option<Value<'gc>> {
        let found = self.metatable_of(value)?.get_value(self.ctx.intern_static(event.as_bytes()).into());
        (!found.is_nil()).then_some(found)
    }

    /// Spares the search for the event's name.
    #[inline]
    fn index_metamethod(&self, value: Value<'gc>) -> Option<Value<'gc>> {
        Some(self.metatable_of(value)?.get_value(self.runtime.index_event.into())).filter(|it| !it.is_nil())
    }

    /// `description` is what the compiler knew of the value's name.
    fn complaint(&self, action: &str, value: Value<'gc>, description: Option<&[u8]>) -> std::string::String {
        match (description, value.type_name()) {
            (Some(name), kind) => {
                format!("attempt to {action} {} (a {kind} value)", std::string::String::from_utf8_lossy(name))
            }
            (None, kind) => format!("attempt to {action} a {kind} value"),
        }
    }

    /// `operand` is which of the calling instruction's the value is, if any.
    #[cold]
    pub(super) fn cannot(&self, action: &str, value: Value<'gc>, operand: Option<usize>) -> Fault<'gc> {
        self.error(&self.complaint(action, value, operand.and_then(|operand| self.description(operand))))
    }

    #[inline]
    pub fn index(
        &mut self,
        mut value: Value<'gc>,
        key: Value<'gc>,
        mut operand: Option<usize>,
    ) -> Result<Resolved<'gc>, Fault<'gc>> {
        for _ in 0..MAX_CHAIN {
            let own = if let Value::Table(table) = value { Some(table.get_value(key)) } else { None };
            match (own, own.is_none_or(Value::is_nil).then(|| self.index_metamethod(value)).flatten()) {
                (Some(found), None) => return Ok(Resolved::Value(found)),
                (None, None) => return Err(self.cannot("index", value, operand)),
                (_, Some(handler @ Value::Function(_))) => return Ok(self.by(handler, &[value, key])),
                (_, Some(other)) => {
                    self.charge(WORK_PER_LINK)?;
                    (value, operand) = (other, None);
                }
            }
        }
        Err(self.error("loop in gettable"))
    }

    pub fn store(
        &mut self,
        mut target: Value<'gc>,
        key: Value<'gc>,
        value: Value<'gc>,
        mut operand: Option<usize>,
    ) -> Result<Resolved<'gc>, Fault<'gc>> {
        for _ in 0..MAX_CHAIN {
            let mut handler = self.metamethod(target, "__newindex");
            if let Value::Table(table) = target {
                self.check_writable(table)?;
                let is_valid = raw_equal(key, key) && !key.is_nil();
                handler = handler.filter(|_| is_valid && table.get_value(key).is_nil());
                if handler.is_none() {
                    self.runtime
                        .tables
                        .set(self.ctx, table, key, value)
                        .map_err(|cause| self.error(cause))?;
                    return Ok(Resolved::Value(Value::Nil));
                }
            }
            match handler.ok_or_else(|| self.cannot("index", target, operand))? {
                handler @ Value::Function(_) => return Ok(self.by(handler, &[target, key, value])),
                other => {
                    self.charge(WORK_PER_LINK)?;
                    (target, operand) = (other, None);
                }
            }
        }
        Err(self.error("loop in settable"))
    }

    /// Comparisons use a metamethod only if both values have the same one.
    pub(super) fn shared_metamethod(
        &self,
        left: Value<'gc>,
        right: Value<'gc>,
        event: &'static str,
    ) -> Option<Value<'gc>> {
        let (own, other) = (self.metamethod(left, event)?, self.metamethod(right, event)?);
        (raw_equal(own, other) && left.type_name() == right.type_name()).then_some(own)
    }

    #[inline]
    pub(super) fn precedes(&mut self, left: String<'gc>, right: String<'gc>) -> Result<bool, Fault<'gc>> {
        let (left, right) = (left.as_bytes(), right.as_bytes());
        self.charge_comparison(left, right).map(|()| left < right)
    }

    /// The operator `<`.
    #[inline]
    pub fn less(&mut self, left: Value<'gc>, right: Value<'gc>) -> Result<Resolved<'gc>, Fault<'gc>> {
        Ok(Resolved::Value(Value::Boolean(match (left, right) {
            (Value::Number(left), Value::Number(right)) => left < right,
            (Value::String(left), Value::String(right)) => self.precedes(left, right)?,
            _ => {
                let handler = self
                    .shared_metamethod(left, right, "__lt")
                    .ok_or_else(|| self.incomparable(left, right))?;
                return Ok(self.by(handler, &[left, right]));
            }
        })))
    }

    #[cold]
    pub(super) fn incomparable(&self, left: Value<'gc>, right: Value<'gc>) -> Fault<'gc> {
        self.error(&match (left.type_name(), right.type_name()) {
            (left, right) if left == right => format!("attempt to compare two {left} values"),
            (left, right) => format!("attempt to compare {left} with {right}"),
        })
    }

    /// A function that does what calling the value does, which may be to fail.
    pub(super) fn callable(
        &self,
        value: Value<'gc>,
        description: Option<&[u8]>,
        place: &Option<Place>,
    ) -> Function<'gc> {
        let (ctx, runtime) = (self.ctx, self.runtime);
        let function = match (value, self.metamethod(value, "__call")) {
            (Value::Function(function), _) => return function,
            (_, Some(handler @ Value::Function(_))) => runtime.closure(
                ctx,
                "",
                runtime.tables.list(ctx, [handler, value].into_iter()).into(),
                |call| {
                    let pair = call.table(0)?;
                    let [handler, receiver] = [1, 2].map(|item| pair.get_value(Value::Integer(item)));
                    call.stack[0] = receiver;
                    Ok(Next::Become(call.callable(handler, None, &None)))
                },
            ),
            _ => {
                let message =
                    self.located(place.clone(), self.complaint("call", value, description).as_bytes());
                runtime.failing_function(ctx, message, place.clone())
            }
        };
        self.callable(function, None, place)
    }

    /// Keeps the place of a call for `error`'s levels.
    pub(super) fn note_call(&self, depth: f64, place: Option<Place>) {
        let mut places = self.runtime.run.call_places.borrow_mut();
        places.resize(depth as usize, None);
        places.push(place);
    }
}
