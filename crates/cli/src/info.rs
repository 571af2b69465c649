//! `muster info`: the parameter registry, as a listing or as the manual's page.

use std::ffi::OsString;
use std::process::ExitCode;

use muster_base::param::{self, Entry};
use muster_base::{Result, error};

use crate::{VERSION, prefix, print};

const USAGE: &str = "\
Usage: muster info [--markdown]

Lists every parameter with its value and where that came from. --markdown prints the reference page.
";
const PAGE_HEAD: &str = "\
# Parameters

Set one with `mpiexec --mca NAME VALUE`, or with the variable `MUSTER_NAME` in upper case. The command line wins.
`muster info` shows each value and where it came from; `muster info --markdown` writes this page.

| Name | Default | Values | Meaning |
|---|---|---|---|
";

pub fn main(arguments: Vec<OsString>) -> Result<ExitCode> {
    match arguments.first().map(|argument| argument.to_string_lossy()).as_deref() {
        None => {
            param::load_environment()?;
            print(format!("Muster {VERSION} in {}\n{}", prefix()?.display(), String::from_iter(param::all().map(item))))
        }
        Some("--markdown") => print(PAGE_HEAD.to_owned() + &String::from_iter(param::all().map(row))),
        Some("--help" | "-h") => print(USAGE),
        Some(other) => Err(error!(Arg, "there is no option {other:?}; see `muster info --help`")),
    }
}

fn item(entry: &Entry) -> String {
    let Entry { name, help, kind, .. } = entry;
    format!("\n{name} = {} (from {})\n    {help}\n    Takes {kind}.\n", entry.text(), entry.source())
}

fn row(entry: &Entry) -> String {
    format!("| `{}` | `{}` | {} | {} |\n", entry.name, entry.default_text(), entry.kind, entry.help)
}
