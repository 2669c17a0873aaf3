//! Replies, as a simulated client reads them.

#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Null,
    Integer(i64),
    Text(String),
    Error(String),
    Array(Vec<Value>),
    Push(Vec<Value>),
    /// A member's marks: the reply to this call comes later, or is next.
    Parked(i64),
    Served(i64),
}

impl Value {
    /// The length of the first reply, once all of it is there.
    pub fn measure(bytes: &[u8]) -> Option<usize> {
        let header = bytes.iter().position(|byte| *byte == b'\n')? + 1;
        let number = String::from_utf8_lossy(&bytes[1..header - 2]).parse::<usize>().ok();
        match (bytes[0], number) {
            (b'$' | b'=', Some(len)) => Some(header + len + 2).filter(|end| *end <= bytes.len()),
            (kind @ (b'*' | b'>' | b'~' | b'%'), Some(count)) => (0..count << u8::from(kind == b'%'))
                .try_fold(header, |len, _| Some(len + Self::measure(&bytes[len..])?)),
            _ => Some(header),
        }
    }

    /// Takes one whole reply off the front.
    pub fn take(bytes: &mut &[u8]) -> Self {
        let end = bytes.iter().position(|byte| *byte == b'\r').unwrap();
        let (kind, line) = (bytes[0], String::from_utf8_lossy(&bytes[1..end]).into_owned());
        *bytes = &bytes[end + 2..];
        let number = line.parse::<i64>().unwrap_or(-1);
        match kind {
            b'+' => Self::Text(line),
            b'-' => Self::Error(line),
            b':' => Self::Integer(number),
            b'&' => Self::Parked(number),
            b'@' => Self::Served(number),
            _ if number < 0 => Self::Null,
            b'$' | b'=' => {
                let (text, rest) = bytes.split_at(number as usize);
                *bytes = &rest[2..];
                Self::Text(String::from_utf8_lossy(text).into())
            }
            b'>' => Self::Push((0..number).map(|_| Self::take(bytes)).collect()),
            _ => Self::Array((0..number << u8::from(kind == b'%')).map(|_| Self::take(bytes)).collect()),
        }
    }

    /// An integer, the text of one, or 0 for null.
    pub fn number(&self) -> i64 {
        match self {
            Self::Integer(number) => *number,
            Self::Text(text) => text.parse().unwrap(),
            Self::Null => 0,
            other => panic!("{other:?} is not a number"),
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) => text,
            other => panic!("{other:?} is not a text"),
        }
    }

    pub fn items(&self) -> &[Value] {
        match self {
            Self::Array(items) | Self::Push(items) => items,
            other => panic!("{other:?} is not an array"),
        }
    }
}
