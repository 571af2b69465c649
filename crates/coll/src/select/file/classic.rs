//! Open MPI's classic format: lists of collectives, communicator sizes and message sizes, each after its length.

use std::iter::Peekable;
use std::vec::IntoIter;

use muster_base::param::tuned::{COLLECTIVES, Collective};

use super::{Fault, FileRule, lines};

struct Words<'a> {
    rest: Peekable<IntoIter<(usize, &'a str)>>,
    line: usize,
    has_requests: bool,
}

impl Words<'_> {
    fn number(&mut self, what: &str) -> Result<u64, Fault> {
        let (line, word) = self.rest.next().ok_or_else(|| (self.line, format!("the file ends before {what}")))?;
        self.line = line;
        word.parse().map_err(|_| (line, format!("{what} is {word:?}, but must be a whole number")))
    }

    /// The rules of one communicator size, each of which lasts until the next.
    fn block(&mut self, collective: &Collective) -> Result<Vec<FileRule>, Fault> {
        let mut rules: Vec<FileRule> = Vec::new();
        for _ in 0..self.number("the number of message sizes")? {
            let (start, line) = (self.number("a message size")?, self.line);
            let algorithm = self.number("an algorithm")?.to_string();
            let [fan, segment] = [self.number("a fan-in or fan-out")?, self.number("a segment size")?];
            let goes_on = self.has_requests && self.rest.peek().is_some_and(|&(next, _)| next == self.line);
            let requests = if goes_on { self.number("a limit on requests")? } else { 0 };
            match rules.last_mut() {
                None if start == 0 => {}
                Some(before) if *before.bytes.start() < start => before.bytes = *before.bytes.start()..=start - 1,
                _ => return Err((line, format!("the message size is {start}, but sizes must start at 0 and rise"))),
            }
            let rule = FileRule::tuned(line, collective, &algorithm, [fan, segment, requests])?;
            rules.push(FileRule { bytes: start..=u64::MAX, ..rule });
        }
        Ok(rules)
    }

    /// A communicator takes the block of the largest size that is not above its own, or else the first.
    fn collective(&mut self) -> Result<Vec<FileRule>, Fault> {
        let id = self.number("a collective's number")?;
        let collective = COLLECTIVES.iter().find(|collective| collective.id == id);
        let collective =
            collective.ok_or_else(|| (self.line, format!("collective {id} has no algorithms to choose from")))?;
        let mut blocks: Vec<(u64, Vec<FileRule>)> = Vec::new();
        for _ in 0..self.number("the number of communicator sizes")? {
            let size = self.number("a communicator size")?;
            if blocks.last().is_some_and(|&(before, _)| before >= size) {
                return Err((self.line, format!("the communicator size is {size}, but sizes must rise")));
            }
            blocks.push((size, self.block(collective)?));
        }
        let mut rules = Vec::new();
        for (at, (size, block)) in blocks.iter().enumerate() {
            let ranks = if at == 0 { 0 } else { *size }..=blocks.get(at + 1).map_or(u64::MAX, |(next, _)| next - 1);
            rules.extend(block.iter().map(|rule| FileRule { ranks: ranks.clone(), ..rule.clone() }));
        }
        Ok(rules)
    }
}

pub fn parse(text: &str) -> Result<Vec<FileRule>, Fault> {
    let all = Vec::from_iter(lines(text).flat_map(|(line, words)| words.into_iter().map(move |word| (line, word))));
    let mut words = Words { rest: all.into_iter().peekable(), line: 1, has_requests: false };
    if let Some((line, header)) = words.rest.next_if(|(_, word)| word.starts_with(['r', 'R'])) {
        words.has_requests = match header.to_ascii_lowercase().strip_prefix("rule-file-version-") {
            Some("1") => false,
            Some("2") => true,
            _ => return Err((line, format!("the file starts with {header}, but the versions are 1 and 2"))),
        };
    }
    let mut rules = Vec::new();
    for _ in 0..words.number("the number of collectives")? {
        rules.extend(words.collective()?);
    }
    match words.rest.next() {
        Some((line, word)) => Err((line, format!("{word:?} follows the last rule; one of the counts is too small"))),
        None => Ok(rules),
    }
}
