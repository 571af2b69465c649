//! Open MPI's JSON format. The first block that fits the communicator decides, by its first rule that fits the call.

use std::collections::BTreeMap;

use muster_base::param::tuned::COLLECTIVES;
use serde::Deserialize;
use serde_json_lenient::value::RawValue;

use super::{Fault, FileRule};
use crate::select::Medium;

/// Values stay slices of the file, so that each knows its line.
type Value<'a> = Option<&'a RawValue>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File<'a> {
    #[serde(borrow)]
    rule_file_version: Value<'a>,
    #[serde(rename = "module")]
    _module: Value<'a>,
    collectives: BTreeMap<&'a str, Vec<Block<'a>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Block<'a> {
    #[serde(borrow)]
    comm_size_min: Value<'a>,
    comm_size_max: Value<'a>,
    comm_rank_distribution: Value<'a>,
    rules: Vec<Rule<'a>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule<'a> {
    #[serde(borrow)]
    alg: &'a RawValue,
    msg_size_min: Value<'a>,
    msg_size_max: Value<'a>,
    faninout: Value<'a>,
    seg_size: Value<'a>,
    reqs: Value<'a>,
}

fn word(value: &RawValue) -> String {
    value.get().trim_matches('"').to_ascii_lowercase()
}

pub fn parse(text: &str) -> Result<Vec<FileRule>, Fault> {
    let file: File = serde_json_lenient::from_str_lenient(text).map_err(|cause| (cause.line(), cause.to_string()))?;
    let breaks = Vec::from_iter(text.match_indices('\n').map(|(at, _)| at));
    let line = |part: &str| 1 + breaks.partition_point(|&at| at < part.as_ptr().addr() - text.as_ptr().addr());
    let number = |value: Value, absent: u64| match value {
        None => Ok(absent),
        Some(value) if word(value) == "inf" => Ok(u64::MAX),
        Some(value) => word(value).parse().map_err(|_| (line(value.get()), format!("{value} is no whole number"))),
    };
    if let Some(version) = file.rule_file_version.filter(|version| word(version) != "3") {
        return Err((line(version.get()), format!("rule_file_version is {version}, but must be 3")));
    }
    let mut rules = Vec::new();
    for (name, blocks) in file.collectives {
        let collective = COLLECTIVES.iter().find(|collective| collective.name.eq_ignore_ascii_case(name));
        let collective =
            collective.ok_or_else(|| (line(name), format!("{name:?} has no algorithms to choose from")))?;
        for block in blocks {
            let ranks = number(block.comm_size_min, 0)?..=number(block.comm_size_max, u64::MAX)?;
            let media = match block.comm_rank_distribution.filter(|value| word(value) != "any") {
                None => Vec::new(),
                Some(value) if word(value) == "single-node" => vec![Medium::Shared, Medium::Crowded],
                Some(value) if word(value) == "one-per-node" => vec![Medium::Network],
                Some(value) => {
                    return Err((line(value.get()), format!("{value} is not any, single-node or one-per-node")));
                }
            };
            let within = |rule| FileRule { ranks: ranks.clone(), media: media.clone(), ..rule };
            for rule in block.rules {
                let numbers = [number(rule.faninout, 0)?, number(rule.seg_size, 0)?, number(rule.reqs, 0)?];
                let any_size = FileRule::tuned(line(rule.alg.get()), collective, &word(rule.alg), numbers)?;
                let bytes = number(rule.msg_size_min, 0)?..=number(rule.msg_size_max, u64::MAX)?;
                rules.push(within(FileRule { bytes, ..any_size }));
            }
            rules.push(within(FileRule::tuned(line(name), collective, "ignore", [0; 3])?));
        }
    }
    Ok(rules)
}
