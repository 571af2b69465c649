//! Muster's format: a rule a line, of which the first that fits a call wins.
//!
//! ```text
//! muster-rules 1
//! # collective  ranks  bytes   medium  algorithm
//! alltoall      16-64  0-1KiB  any     bruck radix=8
//! ```

use std::fmt;
use std::ops::RangeInclusive;

use muster_base::param::Kind;

use super::{BYTES, Fault, FileRule, knob_value, lines};
use crate::select::{Family, Medium};

pub const HEADER: &str = "muster-rules 1";
const RANKS: Kind = Kind::Count(0, u64::MAX);

pub fn parse(text: &str) -> Result<Vec<FileRule>, Fault> {
    let mut lines = lines(text);
    match lines.next().map(|(line, words)| (line, words.join(" "))) {
        Some((_, header)) if header.eq_ignore_ascii_case(HEADER) => {
            lines.map(|(line, words)| rule(line, &words)).collect()
        }
        Some((line, header)) => Err((line, format!("the file starts with {header:?}, but must start with {HEADER:?}"))),
        None => Err((1, format!("the file is empty, but must start with {HEADER:?}"))),
    }
}

fn rule(line: usize, words: &[&str]) -> Result<FileRule, Fault> {
    let here = |cause: String| (line, cause);
    let &[family, ranks, bytes, medium, algorithm, ref settings @ ..] = words else {
        return Err(here("a rule needs a collective, ranks, bytes, a medium and an algorithm".into()));
    };
    let family = Family::named(family).map_err(here)?;
    let (ranks, bytes) = (range(RANKS, ranks).map_err(here)?, range(BYTES, bytes).map_err(here)?);
    let media = Vec::from_iter(Medium::named(medium));
    if media.is_empty() && !medium.eq_ignore_ascii_case("any") {
        return Err(here(format!(
            "the medium is {medium:?}, but must be any, {}",
            Medium::ALL.map(Medium::name).join(", ")
        )));
    }
    let algorithm =
        (!algorithm.eq_ignore_ascii_case("auto")).then(|| family.algorithm(algorithm)).transpose().map_err(here)?;
    let known =
        algorithm.into_iter().flat_map(|at| family.algorithms[at].traits.each_knob().map(move |knob| (at, knob)));
    let known = Vec::from_iter(known.map(|(at, knob)| (family.short_name(at, knob), knob)));
    let mut knobs = Vec::new();
    // Blanks may stand around an equals sign.
    for setting in settings.join(" ").replace(" =", "=").replace("= ", "=").split_whitespace() {
        let (name, value) = setting.split_once('=').unwrap_or((setting, ""));
        let Some(&(_, knob)) = known.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)) else {
            let names = Vec::from_iter(known.iter().map(|(name, _)| *name));
            return Err(here(format!("the algorithm has no knob {name:?}; it has {names:?}")));
        };
        knobs.push((knob, knob_value(line, knob, value)?));
    }
    Ok(FileRule { line, family: family.name, ranks, bytes, counts_all_ranks: false, media, algorithm, knobs })
}

fn range(kind: Kind, text: &str) -> Result<RangeInclusive<u64>, String> {
    let ends = match text.split_once('-') {
        None if text.eq_ignore_ascii_case("any") => Some((0, u64::MAX)),
        None => kind.parse(text).map(|only| (only, only)),
        Some((first, "")) => kind.parse(first).map(|first| (first, u64::MAX)),
        Some((first, last)) => kind.parse(first).zip(kind.parse(last)),
    };
    let range = ends.map(|(first, last)| first..=last).filter(|range| !range.is_empty());
    range.ok_or_else(|| format!("{text:?} is no range such as 8, 8-64, 64- or any"))
}

/// The rule as a line of this format.
impl fmt::Display for FileRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let range = |kind: Kind, range: &RangeInclusive<u64>| match (*range.start(), *range.end()) {
            (0, u64::MAX) => "any".to_owned(),
            (first, u64::MAX) => kind.print(first) + "-",
            (first, last) if first == last => kind.print(first),
            (first, last) => kind.print(first) + "-" + &kind.print(last),
        };
        let medium = self.media.first().map_or("any", |medium| medium.name());
        let (ranks, bytes) = (range(RANKS, &self.ranks), range(BYTES, &self.bytes));
        write!(f, "{:20} {ranks:6} {bytes:16} {medium:8} {}", self.family, self.choice())
    }
}

impl FileRule {
    /// The algorithm and its knobs, as they end a line.
    pub fn choice(&self) -> String {
        let Some((family, at)) = Family::named(self.family).ok().zip(self.algorithm) else { return "auto".into() };
        let knobs =
            self.knobs.iter().map(|&(knob, it)| format!(" {}={}", family.short_name(at, knob), knob.kind.print(it)));
        family.algorithms[at].name.to_owned() + &String::from_iter(knobs)
    }
}
