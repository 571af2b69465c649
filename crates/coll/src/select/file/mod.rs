//! Rules files: Muster's own format, and Open MPI's classic and JSON ones.

mod classic;
mod json;
mod own;

use std::io::Read;
use std::ops::RangeInclusive;

use muster_base::param::coll::RULES_FILE;
use muster_base::param::{Entry, Kind, tuned};
use muster_base::{Result, ensure, error};

pub use self::own::HEADER;
use super::{Family, Medium, Shape, families};

pub const BYTES: Kind = Kind::Size(0, u64::MAX);
/// Tens of thousands of rules.
const LARGEST_FILE: u64 = 4 << 20;

#[derive(Clone, Debug)]
pub struct FileRule {
    pub line: usize,
    pub family: &'static str,
    pub ranks: RangeInclusive<u64>,
    pub bytes: RangeInclusive<u64>,
    /// Whether `bytes` is for all ranks together.
    pub counts_all_ranks: bool,
    /// Empty for any.
    pub media: Vec<Medium>,
    /// `None` leaves the call to the built-in rules.
    pub algorithm: Option<usize>,
    pub knobs: Vec<(&'static Entry, u64)>,
}

/// A line, and what is wrong with it.
type Fault = (usize, String);

impl FileRule {
    pub fn fits(&self, shape: Shape) -> bool {
        let bytes = (shape.bytes as u64).saturating_mul(if self.counts_all_ranks { shape.ranks.into() } else { 1 });
        self.ranks.contains(&shape.ranks.into())
            && self.bytes.contains(&bytes)
            && (self.media.is_empty() || self.media.contains(&shape.medium))
    }

    /// A rule of Open MPI's, for any call. Of its `[fan, segment, requests]`, the algorithm takes those that it has a
    /// knob for, unless they are 0 or its name fixes the knob.
    fn tuned(line: usize, collective: &tuned::Collective, algorithm: &str, numbers: [u64; 3]) -> Result<Self, Fault> {
        let invalid = |valid| (line, format!("the {} algorithm is {algorithm}, but must be {valid}", collective.name));
        let theirs = collective.algorithm(algorithm).map_err(invalid)?;
        let family = Family::named(collective.name).map_err(|cause| (line, cause))?;
        let algorithm =
            theirs.map(|theirs| family.algorithm(theirs.ours)).transpose().map_err(|cause| (line, cause))?;
        let mut knobs = Vec::new();
        if let Some((theirs, algorithm)) = theirs.zip(algorithm) {
            for knob in family.algorithms[algorithm].traits.each_knob() {
                let implied = theirs.knobs.iter().find(|(entry, _)| entry.name == knob.name).map(|&(_, value)| value);
                let given = match family.short_name(algorithm, knob) {
                    "segment" => numbers[1],
                    "peers" => numbers[2],
                    _ if implied.is_none() || theirs.name == "chain" => numbers[0],
                    _ => 0,
                };
                let value = if given == 0 { implied } else { Some(knob_value(line, knob, &given.to_string())?) };
                knobs.extend(value.map(|value| (knob, value)));
            }
        }
        let (ranks, bytes, counts_all_ranks) = (0..=u64::MAX, 0..=u64::MAX, collective.counts_all_ranks);
        Ok(Self { line, family: family.name, ranks, bytes, counts_all_ranks, media: Vec::new(), algorithm, knobs })
    }
}

fn knob_value(line: usize, knob: &Entry, text: &str) -> Result<u64, Fault> {
    knob.kind.parse(text).ok_or_else(|| (line, format!("{} would be {text}, but must be {}", knob.name, knob.kind)))
}

/// The lines that hold words, with their numbers and without their comments.
fn lines(text: &str) -> impl Iterator<Item = (usize, Vec<&str>)> {
    let words = text.lines().map(|line| Vec::from_iter(line.split('#').next().unwrap_or_default().split_whitespace()));
    (1..).zip(words).filter(|(_, words)| !words.is_empty())
}

/// Reads any of the three formats. An error is a line and its cause.
pub fn parse(text: &str) -> Result<Vec<FileRule>, (usize, String)> {
    let text = &text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    match lines(text).next().map(|(_, words)| words[0].to_ascii_lowercase()) {
        Some(word) if word.starts_with(['{', '/']) => json::parse(text),
        Some(word) if word.starts_with("rule-file") || word.starts_with(|c: char| c.is_ascii_digit()) => {
            classic::parse(text)
        }
        _ => own::parse(text),
    }
}

pub fn path() -> String {
    RULES_FILE.get()
}

/// Reads the file that `coll_rules_file` names, if any. Call it once, before the first collective.
pub fn load() -> Result<()> {
    let path = path();
    if path.is_empty() {
        return Ok(());
    }
    let unreadable =
        |cause| error!(Arg, "cannot read the rules file {path} (from {}): {cause}", RULES_FILE.entry.source());
    let mut bytes = Vec::new();
    std::fs::File::open(&path)
        .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
        .map_err(unreadable)?;
    ensure!(
        bytes.len() as u64 <= LARGEST_FILE,
        Arg,
        "{path} is over {}, too large for a rules file",
        BYTES.print(LARGEST_FILE)
    );
    ensure!(!bytes.contains(&0), Arg, "{path} is not UTF-8 text; save it as UTF-8");
    let rules =
        parse(&String::from_utf8_lossy(&bytes)).map_err(|(line, cause)| error!(Arg, "{path}:{line}: {cause}"))?;
    for family in families() {
        let own = Vec::from_iter(rules.iter().filter(|rule| rule.family == family.name).cloned());
        if !own.is_empty() {
            family.state.file.get_or_init(|| own);
        }
    }
    Ok(())
}
