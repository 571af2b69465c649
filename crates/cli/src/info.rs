//! `muster info` and `ompi_info`: what this installation can do, and every parameter with its value.

use std::ffi::OsString;
use std::process::ExitCode;

use muster_base::param::{self, Entry, LAYERS, Outcome, Settings, Source};
use muster_base::{Result, ensure, error, system};
use serde_json::{Map, Value, json};

use crate::{VERSION, print};

const USAGE: &str = "\
Usage: muster info [OPTION...] [WORD...]

Shows what this installation can do, and each parameter with its value and where that came from.

  WORD                    only the parameters with the word in their name, or in that layer
  --param WORD WORD       the same for two words, as in `--param btl all`; `all` matches everything
  --level N               only the parameters up to this level: 1 for users, 4 for tuners
  --all                   everything, which is the default
  --mca NAME VALUE        as for mpiexec
  --json, --parsable      for programs; the second is in the form of Open MPI's ompi_info
  --markdown              the reference page
";
const PAGE_HEAD: &str = "\
# Parameters

[Setting parameters](settings.md) says how to set these. `muster info --markdown` writes this page.

| Name | Default | Values | Read | Meaning |
|---|---|---|---|---|
";

/// A parameter, with its layer.
type Item = (&'static str, &'static Entry);

struct Report {
    /// Empty when only some parameters are asked for.
    facts: Vec<(&'static str, String)>,
    items: Vec<Item>,
    settings: Outcome,
}

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    let mut words = arguments.iter().map(|word| word.to_string_lossy().into_owned());
    let (mut settings, mut filters, mut most_level) = (Settings::gather()?, Vec::new(), u8::MAX);
    let mut render: fn(&Report) -> String = listing;
    while let Some(word) = words.next() {
        let mut value = || words.next().ok_or_else(|| error!(Arg, "{word} lacks a value; see `muster info --help`"));
        match word.trim_start_matches('-') {
            _ if !word.starts_with('-') => filters.push(word.clone()),
            "param" | "params" => filters.extend([value()?, value()?]),
            "level" | "l" => {
                most_level = value()?.parse().map_err(|_| error!(Arg, "{word} takes a number from 1 to 9"))?
            }
            "mca" => settings.add(&value()?, &value()?, Source::CommandLine),
            "all" | "a" => {}
            "json" => render = json,
            "parsable" | "parseable" => render = parsable,
            "markdown" => render = page,
            "version" | "V" => return print(format!("Muster {VERSION}\n")),
            "help" | "h" => return print(USAGE),
            _ => return Err(error!(Arg, "there is no option {word}; see `muster info --help`")),
        }
    }
    filters.retain(|word| word != "all");
    let is_wanted = |&(layer, entry): &Item| {
        let has = |word: &String| layer == word || entry.name.contains(&word.to_ascii_lowercase());
        // Open MPI's names for the places where it keeps the same things.
        filters.iter().all(|word| {
            has(word) || layer == "coll" && word == "tuned" || entry.name == "btl" && entry.kind.parse(word).is_some()
        })
    };
    let items = LAYERS.iter().flat_map(|&(layer, entries)| entries.iter().map(move |&entry| (layer, entry)));
    let mut items = Vec::from_iter(items.filter(is_wanted));
    ensure!(!items.is_empty(), Arg, "no parameter matches {}; `muster info` lists all", filters.join(" "));
    items.retain(|&item| level(item) <= most_level);
    let facts = if filters.is_empty() { facts(&settings) } else { Vec::new() };
    let report = Report { facts, items, settings: settings.resolve() };
    report.settings.apply();
    print(render(&report))?;
    report.settings.check().map(|_| ExitCode::SUCCESS)
}

fn facts(settings: &Settings) -> Vec<(&'static str, String)> {
    let prefix = system::installation();
    let abis = muster_launch::ABIS.iter().filter(|abi| prefix.join("lib").join(abi.libraries[0]).exists());
    let files = Vec::from_iter(settings.files.iter().map(|file| file.to_string_lossy()));
    vec![
        ("version", VERSION.into()),
        ("prefix", prefix.display().to_string()),
        ("abis", Vec::from_iter(abis.map(|abi| format!("{} ({})", abi.name, abi.libraries[0]))).join(", ")),
        ("transports", "sm (shared memory), tcp (loopback only)".into()),
        ("launch_methods", "mpiexec on this host, singleton".into()),
        ("pmix", "not used by this version, so srun and other launchers cannot start a job".into()),
        ("libfabric", "not used by this version, so no network card carries messages".into()),
        ("files_read", if files.is_empty() { "none".into() } else { files.join(", ") }),
    ]
}

/// On the standard's scale of verbosity.
fn level((layer, _): Item) -> u8 {
    if ["launch", "registry", "stream"].contains(&layer) { 1 } else { 4 }
}

fn fields(item @ (layer, entry): Item) -> [(&'static str, String); 10] {
    [
        ("layer", layer.into()),
        ("value", entry.text()),
        ("source", entry.source().to_string()),
        ("default", entry.default_text()),
        ("type", entry.kind.name().into()),
        ("unit", entry.kind.unit().into()),
        ("values", entry.kind.to_string()),
        ("applies", entry.moment.to_string()),
        ("level", level(item).to_string()),
        ("help", entry.help.into()),
    ]
}

fn listing(report: &Report) -> String {
    let facts = report.facts.iter().map(|(name, value)| format!("{:>14}: {value}\n", name.replace('_', " ")));
    let warnings = report.settings.warnings.iter().map(|warning| format!("{:>14}: {warning}\n", "warning"));
    let items = report.items.iter().map(|&(layer, entry)| {
        let Entry { name, help, kind, moment, .. } = entry;
        let (value, source, default) = (entry.text(), entry.source(), entry.default_text());
        format!("\n{name} = {value} (from {source})\n    {help}\n    Takes {kind}; by default {default:?}. In layer {layer}; read {moment}.\n")
    });
    facts.chain(warnings).chain(items).collect()
}

fn json(report: &Report) -> String {
    let object =
        |pairs: &[(&str, String)]| Map::from_iter(pairs.iter().map(|(name, text)| ((*name).into(), json!(text))));
    let parameters = report.items.iter().map(|&item| (item.1.name.to_owned(), Value::from(object(&fields(item)))));
    let whole = json!({
        "format_version": 1,
        "installation": object(&report.facts),
        "parameters": Map::from_iter(parameters),
        "warnings": report.settings.warnings,
        "errors": report.settings.errors,
    });
    format!("{whole:#}\n")
}

fn parsable(report: &Report) -> String {
    let facts = report.facts.iter().map(|(name, value)| format!("muster:{name}:{value}\n"));
    let items = report.items.iter().flat_map(|&item @ (layer, entry)| {
        fields(item).map(|(field, text)| format!("mca:{layer}:base:param:{}:{field}:{text}\n", entry.name))
    });
    // Scripts look for this line to choose how to build.
    let gpu = "mca:mpi:base:param:mpi_built_with_cuda_support:value:false\n".to_owned();
    facts.chain(items).chain([gpu]).collect()
}

fn page(_: &Report) -> String {
    let row = |entry: &Entry| {
        let default = Some(entry.default_text())
            .filter(|text| !text.is_empty())
            .map_or("none".into(), |text| format!("`{text}`"));
        format!("| `{}` | {default} | {} | {} | {} |\n", entry.name, entry.kind, entry.moment, entry.help)
    };
    PAGE_HEAD.to_owned() + &String::from_iter(param::all().map(row))
}
