//! Times to and from text, with the conversions of C's `strftime` and `strptime`, in English and UTC.

use super::Value;
use super::calendar::{DAY, Date, days_until};
use crate::resp::Outcome;
use crate::text::element::Text;

const MAX_FORMAT: usize = 1024;
const WEEKDAYS: &str = "Sunday Monday Tuesday Wednesday Thursday Friday Saturday";
const MONTHS: &str = "January February March April May June July August September October November December";

fn names(list: &'static str) -> impl Iterator<Item = &'static [u8]> {
    list.as_bytes().split(|byte| *byte == b' ')
}

/// Spells out the conversions that stand for several others.
fn expand(format: &Value) -> Outcome<Vec<u8>> {
    let format = format.text().filter(|format| format.len() <= MAX_FORMAT);
    let format = format.ok_or("SEARCH_EXPR A time's format is a text of up to 1024 bytes")?;
    let mut bytes = format.iter().copied();
    let mut out = Vec::new();
    while let Some(byte) = bytes.next() {
        let Some(letter) = (byte == b'%').then(|| bytes.next()).flatten() else {
            out.push(byte);
            continue;
        };
        let same = [b'%', letter];
        out.extend_from_slice(match letter {
            b'c' => b"%a %b %e %H:%M:%S %Y",
            b'D' | b'x' => b"%m/%d/%y",
            b'F' => b"%Y-%m-%d",
            b'h' => b"%b",
            b'n' => b"\n",
            b'r' => b"%I:%M:%S %p",
            b'R' => b"%H:%M",
            b't' => b"\t",
            b'T' | b'X' => b"%H:%M:%S",
            _ => &same,
        });
    }
    Ok(out)
}

pub fn timefmt(args: &[Value]) -> Outcome<Value> {
    if !args.iter().all(Value::exists) {
        return Ok(Value::Missing);
    }
    let format = args.get(1).map_or(Ok(b"%Y-%m-%dT%H:%M:%SZ".to_vec()), expand)?;
    let Some(date) = args[0].number().and_then(Date::at) else { return Ok(Value::Null) };
    let mut bytes = format.into_iter();
    let mut out = Vec::new();
    while let Some(byte) = bytes.next() {
        match (byte == b'%').then(|| bytes.next()).flatten() {
            Some(letter) => write_conversion(&date, letter, &mut out),
            None => out.push(byte),
        }
    }
    Ok(out[..].into())
}

fn write_conversion(date: &Date, letter: u8, out: &mut Vec<u8>) {
    let second = date.time.rem_euclid(DAY);
    let hour = second / 3600;
    let days_since_monday = (date.day_of_week() + 6) % 7;
    let (number, width) = match letter {
        b'C' => (date.year.div_euclid(100), 2),
        b'd' | b'e' => (date.day, 2),
        b'g' => (date.iso_week().0.rem_euclid(100), 2),
        b'G' => (date.iso_week().0, 1),
        b'H' | b'k' => (hour, 2),
        b'I' | b'l' => ((hour + 11) % 12 + 1, 2),
        b'j' => (date.day_of_year() + 1, 3),
        b'm' => (date.month, 2),
        b'M' => (second / 60 % 60, 2),
        b's' => (date.time, 1),
        b'S' => (second % 60, 2),
        b'u' => (days_since_monday + 1, 1),
        b'U' => ((date.day_of_year() + 7 - date.day_of_week()) / 7, 2),
        b'V' => (date.iso_week().1, 2),
        b'w' => (date.day_of_week(), 1),
        b'W' => ((date.day_of_year() + 7 - days_since_monday) / 7, 2),
        b'y' => (date.year.rem_euclid(100), 2),
        b'Y' => (date.year, 1),
        _ => return write_word(date, letter, out),
    };
    let digits = Text::from(number);
    let padding = if matches!(letter, b'e' | b'k' | b'l') { b' ' } else { b'0' };
    out.resize(out.len() + usize::saturating_sub(width, digits.len()), padding);
    out.extend_from_slice(&digits);
}

fn write_word(date: &Date, letter: u8, out: &mut Vec<u8>) {
    let name = |list, index: i64| {
        let name = names(list).nth(index as usize).unwrap_or_default();
        if letter.is_ascii_lowercase() { &name[..3] } else { name }
    };
    let unknown = [b'%', letter];
    out.extend_from_slice(match letter {
        b'a' | b'A' => name(WEEKDAYS, date.day_of_week()),
        b'b' | b'B' => name(MONTHS, date.month - 1),
        b'p' if date.time.rem_euclid(DAY) < DAY / 2 => b"AM",
        b'p' => b"PM",
        b'z' => b"+0000",
        b'Z' => b"GMT",
        b'%' => b"%",
        _ => &unknown,
    });
}

/// Gives null for a text that does not start as the format says.
pub fn parsetime(args: &[Value]) -> Outcome<Value> {
    if !args.iter().all(Value::exists) {
        return Ok(Value::Missing);
    }
    let format = expand(&args[1])?;
    let time = args[0].text().and_then(|text| Reader(&text).time(&format));
    Ok(time.map_or(Value::Null, |time| Value::Number(time as f64)))
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    /// What the format leaves out is taken from the start of 1970.
    fn time(&mut self, format: &[u8]) -> Option<i64> {
        let [mut year, mut month, mut day] = [1970, 1, 1];
        let mut seconds = 0;
        let mut bytes = format.iter().copied();
        while let Some(byte) = bytes.next() {
            if byte != b'%' {
                self.literal(byte)?;
                continue;
            }
            match bytes.next()? {
                b'Y' => year = self.number(0, 9999)?,
                b'y' => year = 1969 + (self.number(0, 99)? + 31) % 100,
                b'm' => month = self.number(1, 12)?,
                b'b' | b'B' => month = self.name(MONTHS)? + 1,
                b'd' | b'e' => day = self.number(1, 31)?,
                b'j' => (month, day) = (1, self.number(1, 366)?),
                b'a' | b'A' => _ = self.name(WEEKDAYS)?,
                b'H' | b'k' => seconds += 3600 * self.number(0, 23)?,
                b'I' | b'l' => seconds += 3600 * (self.number(1, 12)? % 12),
                b'p' => seconds += DAY / 2 * self.name("AM PM")?,
                b'M' => seconds += 60 * self.number(0, 59)?,
                b'S' => seconds += self.number(0, 61)?,
                b's' => seconds += self.number(0, 999_999_999_999)?,
                b'z' => seconds -= self.offset()?,
                b'Z' => _ = self.name("UTC GMT Z")?,
                b'%' => self.literal(b'%')?,
                _ => return None,
            }
        }
        Some(days_until(year, month, day) * DAY + seconds)
    }

    /// A space stands for any number of them.
    fn literal(&mut self, byte: u8) -> Option<()> {
        self.0 = if byte.is_ascii_whitespace() {
            self.0.trim_ascii_start()
        } else {
            self.0.strip_prefix(&[byte])?
        };
        Some(())
    }

    /// Reads no more digits than `most` has.
    fn number(&mut self, least: i64, most: i64) -> Option<i64> {
        let text = self.0.trim_ascii_start();
        let len =
            text.iter().take(most.ilog10() as usize + 1).take_while(|byte| byte.is_ascii_digit()).count();
        let number = text[..len].iter().fold(0, |number, digit| 10 * number + i64::from(digit - b'0'));
        self.0 = &text[len..];
        (len > 0 && (least..=most).contains(&number)).then_some(number)
    }

    /// Reads a name of the list, or its first three letters, and gives its place.
    fn name(&mut self, list: &'static str) -> Option<i64> {
        for (place, name) in (0..).zip(names(list)) {
            for len in [name.len(), name.len().min(3)] {
                if self.0.get(..len).is_some_and(|start| start.eq_ignore_ascii_case(&name[..len])) {
                    self.0 = &self.0[len..];
                    return Some(place);
                }
            }
        }
        None
    }

    /// Seconds ahead of UTC, from `Z`, `+01`, `-0130` or `+01:30`.
    fn offset(&mut self) -> Option<i64> {
        let sign = self.name("- Z +")? - 1;
        if sign == 0 {
            return Some(0);
        }
        let hours = self.number(0, 23)?;
        let has_minutes = self.literal(b':').is_some() || self.0.first().is_some_and(u8::is_ascii_digit);
        Some(sign * 60 * (60 * hours + if has_minutes { self.number(0, 59)? } else { 0 }))
    }
}
