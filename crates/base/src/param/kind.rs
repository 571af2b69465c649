//! The types that a parameter can have, and how users write their values.

use std::fmt;
use std::sync::Mutex;
use std::time::Duration;

type Units = [(&'static str, u64)];

/// Largest first. The first spelling of each is the one printed.
const BYTE_UNITS: &Units = &[
    ("GiB", 1 << 30),
    ("GB", 1 << 30),
    ("G", 1 << 30),
    ("MiB", 1 << 20),
    ("MB", 1 << 20),
    ("M", 1 << 20),
    ("KiB", 1 << 10),
    ("KB", 1 << 10),
    ("K", 1 << 10),
    ("", 1),
    ("B", 1),
];
const TIME_UNITS: &Units = &[("s", 1_000_000_000), ("ms", 1_000_000), ("us", 1_000), ("ns", 1)];

/// The values of [`Kind::Text`] that have been set.
static TEXTS: Mutex<Vec<String>> = Mutex::new(Vec::new());

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Flag,
    /// A whole number, from the first value to the second.
    Count(u64, u64),
    /// Bytes, from the first value to the second.
    Size(u64, u64),
    /// Kept in nanoseconds.
    Time,
    /// One of these words, kept as its position.
    Choice(&'static [&'static str]),
    /// Some of these transports, kept as a bit for each.
    Set(&'static [&'static str]),
    /// Kept as its position among the texts, from 1. The empty text is 0.
    Text,
}

impl Kind {
    pub fn parse(self, text: &str) -> Option<u64> {
        let text = text.trim();
        let position =
            |words: &[&str]| words.iter().position(|word| word.eq_ignore_ascii_case(text)).map(|at| at as u64);
        match self {
            Self::Flag => position(&["0", "1", "false", "true", "no", "yes", "off", "on"]).map(|at| at % 2),
            Self::Count(least, most) => text.parse().ok().filter(|count| (least..=most).contains(count)),
            Self::Size(least, most) => parse_scaled(text, BYTE_UNITS).filter(|size| (least..=most).contains(size)),
            Self::Time if text == "0" => Some(0),
            Self::Time => parse_scaled(text, TIME_UNITS),
            Self::Choice(words) => position(words),
            Self::Text if text.is_empty() => Some(0),
            Self::Text if text.contains('\n') => None,
            Self::Text => {
                let mut texts = TEXTS.lock().unwrap();
                texts.push(text.to_owned());
                Some(texts.len() as u64)
            }
            Self::Set(words) => parse_set(text, words),
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Flag => "flag",
            Self::Count(..) => "count",
            Self::Size(..) => "size",
            Self::Time => "time",
            Self::Choice(_) => "choice",
            Self::Set(_) => "list",
            Self::Text => "text",
        }
    }

    /// What a number of this kind counts.
    pub fn unit(self) -> &'static str {
        match self {
            Self::Size(..) => "bytes",
            Self::Time => "nanoseconds",
            _ => "",
        }
    }

    pub fn print(self, value: u64) -> String {
        match self {
            Self::Flag => (value != 0).to_string(),
            Self::Count(..) => value.to_string(),
            Self::Size(..) => print_scaled(value, BYTE_UNITS),
            Self::Time => print_scaled(value, TIME_UNITS),
            Self::Choice(words) => words[value as usize].to_owned(),
            Self::Text => String::from_stored(value),
            Self::Set(words) => {
                Vec::from_iter((0..).zip(words).filter(|(at, _)| value >> at & 1 == 1).map(|(_, &word)| word)).join(",")
            }
        }
    }
}

/// The valid values, in words.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Flag => f.write_str("true or false"),
            Self::Count(least, most) => write!(f, "a whole number from {least} to {most}"),
            Self::Size(least, most) => write!(f, "a size from {} to {}", self.print(least), self.print(most)),
            Self::Text => f.write_str("a line of text"),
            Self::Time => f.write_str("a time in ns, us, ms or s, such as 20us"),
            Self::Choice(words) => write!(f, "one of {}", words.join(", ")),
            Self::Set(words) => {
                write!(f, "some of {} with commas between, or ^ and those to leave out", words.join(", "))
            }
        }
    }
}

/// Lists are written as for Open MPI, where `self` is always needed, `vader` is an older name of `sm`, and scripts
/// leave out transports that may not exist.
fn parse_set(text: &str, words: &[&str]) -> Option<u64> {
    let bit = |word: &str| match word.trim().to_ascii_lowercase().as_str() {
        "self" => Some(0),
        word => words.iter().position(|known| *known == if word == "vader" { "sm" } else { word }).map(|at| 1 << at),
    };
    let bits = match text.strip_prefix('^') {
        Some(list) => list.split(',').filter_map(bit).fold((1 << words.len()) - 1, |bits, bit| bits & !bit),
        None => text.split(',').try_fold(0, |bits, word| Some(bits | bit(word)?))?,
    };
    (bits != 0).then_some(bits)
}

fn parse_scaled(text: &str, units: &Units) -> Option<u64> {
    let (digits, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let (_, scale) = units.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()))?;
    digits.parse::<u64>().ok()?.checked_mul(*scale)
}

fn print_scaled(value: u64, units: &Units) -> String {
    match units.iter().find(|(_, scale)| value > 0 && value.is_multiple_of(*scale)) {
        Some((name, scale)) => format!("{}{name}", value / scale),
        None => value.to_string(),
    }
}

/// The Rust type through which code reads a parameter.
pub trait Value {
    fn from_stored(stored: u64) -> Self;
}

impl Value for bool {
    #[inline]
    fn from_stored(stored: u64) -> Self {
        stored != 0
    }
}

impl Value for usize {
    #[inline]
    fn from_stored(stored: u64) -> Self {
        stored as Self
    }
}

impl Value for String {
    fn from_stored(stored: u64) -> Self {
        stored.checked_sub(1).map_or_else(Self::new, |at| TEXTS.lock().unwrap()[at as usize].clone())
    }
}

impl Value for Duration {
    #[inline]
    fn from_stored(stored: u64) -> Self {
        Self::from_nanos(stored)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_read_as_users_type_them() {
        let size = Kind::Size(0, 1 << 30);
        assert_eq!(size.parse(" 64k\r"), Some(65536));
        assert_eq!(size.parse("2 MiB"), Some(2 << 20));
        assert_eq!(Kind::Time.parse("20US"), Some(20_000));
        assert_eq!(Kind::Flag.parse("Yes"), Some(1));
        assert_eq!(Kind::Choice(&["auto", "ring"]).parse("RING"), Some(1));
        for bad in ["", "-1", "2g", "1.5k", "99999999999999999999", "4q"] {
            assert_eq!(size.parse(bad), None, "{bad:?}");
        }
        assert_eq!(Kind::Time.parse("20"), None);
    }

    #[test]
    fn every_default_is_valid_and_reads_back() {
        for entry in crate::param::all() {
            assert_eq!(entry.kind.parse(&entry.default_text()), Some(entry.default), "{}", entry.name);
        }
    }
}
