//! Open MPI's JSON format. The first block that fits the communicator decides, by its first rule that fits the call.

use jsonc_parser::ast::{ObjectProp, Value};
use jsonc_parser::common::Ranged;
use muster_base::param::tuned::{COLLECTIVES, Collective};

use super::{Fault, FileRule};
use crate::select::Medium;

struct File<'a> {
    text: &'a str,
    line_ends: Vec<usize>,
}

impl File<'_> {
    fn line(&self, part: &impl Ranged) -> usize {
        1 + self.line_ends.partition_point(|&end| end < part.start())
    }

    fn word(&self, value: &Value) -> String {
        self.text[value.start()..value.end()].trim_matches(['"', '\'']).to_ascii_lowercase()
    }

    fn members<'v>(&self, value: &'v Value) -> Result<&'v [ObjectProp<'v>], Fault> {
        value
            .as_object()
            .map(|it| &it.properties[..])
            .ok_or_else(|| (self.line(value), "an object must stand here".into()))
    }

    fn list<'v>(&self, value: &'v Value) -> Result<&'v [Value<'v>], Fault> {
        value.as_array().map(|it| &it.elements[..]).ok_or_else(|| (self.line(value), "a list must stand here".into()))
    }

    /// The value of the first of `keys`, which the object must have, and those of all. It may have no others.
    fn fields<'v, const N: usize>(
        &self,
        object: &'v Value,
        keys: [&str; N],
    ) -> Result<(&'v Value<'v>, [Option<&'v Value<'v>>; N]), Fault> {
        let mut values = [None; N];
        for member in self.members(object)? {
            let name = member.name.as_str();
            let known = keys.iter().position(|key| key.eq_ignore_ascii_case(name));
            let known =
                known.ok_or_else(|| (self.line(member), format!("{name:?} is not one of {}", keys.join(", "))))?;
            if values[known].replace(&member.value).is_some() {
                return Err((self.line(member), format!("{name:?} is given twice")));
            }
        }
        Ok((values[0].ok_or_else(|| (self.line(object), format!("{:?} is missing", keys[0])))?, values))
    }

    fn number(&self, value: Option<&Value>, absent: u64) -> Result<u64, Fault> {
        let Some(value) = value else { return Ok(absent) };
        match self.word(value).as_str() {
            "inf" => Ok(u64::MAX),
            word => word.parse().map_err(|_| (self.line(value), format!("{word} is no whole number"))),
        }
    }

    fn block(&self, collective: &Collective, block: &Value) -> Result<Vec<FileRule>, Fault> {
        let (list, [_, least, most, distribution]) =
            self.fields(block, ["rules", "comm_size_min", "comm_size_max", "comm_rank_distribution"])?;
        let ranks = self.number(least, 0)?..=self.number(most, u64::MAX)?;
        let media = match distribution.map(|value| self.word(value)).as_deref() {
            None | Some("any") => Vec::new(),
            Some("single-node") => vec![Medium::Shared, Medium::Crowded],
            Some("one-per-node") => vec![Medium::Network],
            Some(other) => return Err((self.line(block), format!("{other} is not any, single-node or one-per-node"))),
        };
        let mut rules = Vec::new();
        for rule in self.list(list)? {
            let (algorithm, [_, least, most, fan, segment, requests]) =
                self.fields(rule, ["alg", "msg_size_min", "msg_size_max", "faninout", "seg_size", "reqs"])?;
            let numbers = [self.number(fan, 0)?, self.number(segment, 0)?, self.number(requests, 0)?];
            let any_size = FileRule::tuned(self.line(algorithm), collective, &self.word(algorithm), numbers)?;
            rules.push(FileRule { bytes: self.number(least, 0)?..=self.number(most, u64::MAX)?, ..any_size });
        }
        rules.push(FileRule::tuned(self.line(block), collective, "ignore", [0; 3])?);
        Ok(rules.into_iter().map(|rule| FileRule { ranks: ranks.clone(), media: media.clone(), ..rule }).collect())
    }
}

pub fn parse(text: &str) -> Result<Vec<FileRule>, Fault> {
    let parsed = jsonc_parser::parse_to_ast(text, &Default::default(), &Default::default());
    let root = parsed.map_err(|cause| (cause.line_display(), cause.kind().to_string()))?.value;
    let root = root.ok_or((1, "the file is empty".to_owned()))?;
    let file = File { text, line_ends: text.match_indices('\n').map(|(at, _)| at).collect() };
    let (collectives, [_, version, _]) = file.fields(&root, ["collectives", "rule_file_version", "module"])?;
    if let Some(version) = version.filter(|version| file.word(version) != "3") {
        return Err((file.line(version), format!("rule_file_version is {}, but must be 3", file.word(version))));
    }
    let mut rules = Vec::new();
    for member in file.members(collectives)? {
        let name = member.name.as_str();
        let collective = COLLECTIVES.iter().find(|collective| collective.name.eq_ignore_ascii_case(name));
        let collective =
            collective.ok_or_else(|| (file.line(member), format!("{name:?} has no algorithms to choose from")))?;
        for block in file.list(&member.value)? {
            rules.extend(file.block(collective, block)?);
        }
    }
    Ok(rules)
}
