//! `muster explain`.

use std::ffi::OsString;
use std::fmt::Write;
use std::process::ExitCode;

use lexopt::{Arg, Parser, ValueExt};
use muster_base::{Result, error, hardware, param};
use muster_coll::select::file::{self, BYTES};
use muster_coll::select::{Family, Medium, Origin, Shape};

use crate::print;

const USAGE: &str = "\
Usage: muster explain COLLECTIVE --ranks COUNT [OPTION...]

Says which algorithm a collective call would use, and why.

  --ranks COUNT        the size of the communicator
  --bytes SIZE         the size of the buffer, or of one block if there is one for each rank; by default 8
  --medium WHAT        shared or crowded (one host, with or without a core for each rank), network (a host for each
                       rank) or cluster; by default what that many ranks would have on this host
  --non-commutative    the operation is not commutative
  --mca NAME VALUE     set a parameter, as for mpiexec
";

#[derive(Default)]
struct Question {
    collective: Option<String>,
    ranks: Option<std::num::NonZero<u32>>,
    bytes: Option<u64>,
    medium: Option<Medium>,
    non_commutative: bool,
    settings: Vec<(String, String)>,
}

impl Question {
    /// `None` asks for help.
    fn parse(words: Vec<OsString>) -> Result<Option<Self>, lexopt::Error> {
        let (mut parser, mut question) = (Parser::from_args(words), Self::default());
        let size = |text: &str| BYTES.parse(text).ok_or("it is no size such as 512 or 64KiB");
        let medium = |text: &str| Medium::named(text).ok_or("the media are shared, crowded, network and cluster");
        while let Some(argument) = parser.next()? {
            match argument {
                Arg::Long("ranks") | Arg::Short('n') => question.ranks = Some(parser.value()?.parse()?),
                Arg::Long("bytes") => question.bytes = Some(parser.value()?.parse_with(size)?),
                Arg::Long("medium") => question.medium = Some(parser.value()?.parse_with(medium)?),
                Arg::Long("non-commutative") => question.non_commutative = true,
                Arg::Long("mca") => question.settings.push((parser.value()?.string()?, parser.value()?.string()?)),
                Arg::Long("help") | Arg::Short('h') => return Ok(None),
                Arg::Value(name) if question.collective.is_none() => question.collective = Some(name.string()?),
                other => return Err(other.unexpected()),
            }
        }
        Ok(Some(question))
    }
}

pub fn main(words: Vec<OsString>) -> Result<ExitCode> {
    let misuse = |cause: &dyn std::fmt::Display| error!(Arg, "explain: {cause}; see `muster explain --help`");
    let Some(question) = Question::parse(words).map_err(|cause| misuse(&cause))? else { return print(USAGE) };
    let family =
        Family::named(&question.collective.ok_or_else(|| misuse(&"name a collective"))?).map_err(|it| misuse(&it))?;
    let ranks = question.ranks.ok_or_else(|| misuse(&"--ranks is missing"))?.get();
    let mut settings = param::Settings::gather()?;
    question.settings.iter().for_each(|(name, value)| settings.add(name, value, param::Source::CommandLine));
    settings.settle()?.iter().for_each(crate::warn);
    file::load()?;
    let medium = question.medium.unwrap_or_else(|| Medium::among(ranks, 1, ranks > hardware::usable_cores()));
    let bytes = if family.has_sizes() { question.bytes.unwrap_or(8) as usize } else { 0 };
    print(answer(&family, Shape { ranks, bytes, medium, commutative: !question.non_commutative }))
}

fn answer(family: &Family, shape: Shape) -> String {
    let decision = (family.decide)(shape);
    let chosen = &family.algorithms[decision.algorithm];
    let size = if family.has_sizes() { format!(", {} bytes", shape.bytes) } else { String::new() };
    let mut text = format!("{}, {} ranks{size}, {}\n", family.name, shape.ranks, shape.medium.name());
    let mut line = |topic: &str, fact: std::fmt::Arguments| _ = writeln!(text, "  {topic:10} {fact}");
    line("algorithm", format_args!("{}", chosen.name));
    line("chosen by", format_args!("{}", decision.origin));
    if let Some((refused, origin)) = decision.refused {
        let name = family.algorithms[refused].name;
        line("not used", format_args!("{name}, which {origin} asks for: it needs a commutative operation"));
    }
    for knob in chosen.traits.each_knob() {
        match (decision.knobs.given(knob), decision.origin) {
            (Some(value), Origin::File(_)) => {
                line("knob", format_args!("{} = {} (from that line)", knob.name, knob.kind.print(value)))
            }
            _ => line("knob", format_args!("{} = {} (from {})", knob.name, knob.text(), knob.source())),
        }
    }
    let (_, others): (Vec<_>, Vec<_>) = family.algorithms.iter().partition(|member| member.name == chosen.name);
    for knob in
        others.iter().flat_map(|it| it.traits.each_knob()).filter(|knob| knob.source() != param::Source::Default)
    {
        line("not read", format_args!("{} (from {}), which belongs to another algorithm", knob.name, knob.source()));
    }
    if !chosen.traits.keeps_bits {
        line("bits", format_args!("it sums in another order, so floating-point results differ from the default's"));
    }
    let others = Vec::from_iter(others.iter().map(|member| member.name)).join(", ");
    line("others", format_args!("{others}; set {} to force one", family.parameter.name));
    text
}
