//! A small value type, written as those that are modules in Redis are: a list of numbers.

use std::rc::Rc;

use crate::data::{Data, Event};
use crate::memory;
use crate::rdb::module::{self, Field, ModuleLoader, ModuleName};
use crate::rdb::{RdbError, ValueType};
use crate::resp::args::{integer, is, saturated};
use crate::resp::{Args, Error, Outcome, Reply};
use crate::types::extension::Extension;
use crate::types::limits::Limits;
use crate::types::output::Output;
use crate::types::value::{Pieces, Value};

pub static TYPE: ValueType = ValueType::of_module::<Tally>();

const VERSION: u16 = 3;
const MAX_SMALL: usize = 100;

#[derive(Clone, Default)]
pub struct Tally(Rc<Vec<i64>>);

impl Tally {
    fn sum(&self, count: usize) -> i64 {
        self.0.iter().take(count).fold(0, |sum, number| sum.wrapping_add(*number))
    }
}

impl Extension for Tally {
    fn type_name(&self) -> &'static str {
        "tally-001"
    }

    fn is_large(&self) -> bool {
        self.0.len() > MAX_SMALL
    }

    fn memory(&self, _: usize) -> usize {
        memory::of_buffer::<i64>(self.0.capacity())
    }

    fn share(&self) -> Box<dyn Extension> {
        Box::new(self.clone())
    }

    fn unshare(&mut self) {
        Rc::make_mut(&mut self.0);
    }

    fn empty(&self) -> Box<dyn Extension> {
        Box::<Self>::default()
    }

    fn into_pieces(self: Box<Self>) -> Option<Pieces> {
        let numbers = Rc::into_inner(self.0).filter(|numbers| numbers.len() > MAX_SMALL)?;
        Some(Pieces::of(numbers.into_iter()))
    }

    fn write(&self, out: &mut Output) -> u8 {
        let frozen = self.0.clone();
        module::write(out, Self::NAME, VERSION, |out| {
            out.each(0..frozen.len(), move |out, index| Field::Integer(frozen[index] as u64).write(out));
        })
    }
}

impl ModuleLoader for Tally {
    const NAME: ModuleName = ModuleName::new(b"tally-001");

    fn new(version: u16) -> Result<Self, RdbError> {
        (version == VERSION).then(Self::default).ok_or(RdbError::Damaged("a tally of another version"))
    }

    fn add(&mut self, field: Field, _: &Limits) -> Result<(), RdbError> {
        let Field::Integer(bits) = field else { return Err(RdbError::Damaged("a malformed tally")) };
        Rc::make_mut(&mut self.0).push(bits as i64);
        Ok(())
    }

    fn finish(self) -> Result<Value, RdbError> {
        Ok(self.into())
    }
}

pub fn tally_add(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let numbers = args[2..].iter().map(|word| integer(word)).collect::<Outcome<Vec<_>>>()?;
    let tally = s.keys().get_or_create::<Tally>(args[1])?;
    Rc::make_mut(&mut tally.0).extend(numbers);
    out.integer(tally.sum(usize::MAX));
    s.changed(args[1], Event::Module("tally.add"));
    Ok(())
}

pub fn tally_sum(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let count = match args[2..] {
        [] => usize::MAX,
        [option, count] if is(option, "first") => saturated(integer(count)?),
        _ => return Err(Error::SYNTAX),
    };
    match s.keys().get::<Tally>(args[1])? {
        Some(tally) => out.integer(tally.sum(count)),
        None => out.null(),
    }
    Ok(())
}
