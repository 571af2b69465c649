//! What the user has written, in files, variables and options, and the values that follow from it.
//!
//! `mpiexec` reads the files once and bequeaths their settings and its command line's to the ranks, in one variable.
//! A rank adds its own variables, which a wrapper script may have changed, and comes to the values by the same rules.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::meaning::{self, Meaning};
use super::registry::STRICT;
use super::{Entry, Source};
use crate::{Result, ensure, error, system};

const BEQUEST: &str = "MUSTER_SETTINGS";
/// Weakest first.
const PREFIXES: [&str; 4] = ["PMIX_MCA_", "PRTE_MCA_", "OMPI_MCA_", "MUSTER_"];
/// What may follow `MUSTER_` without being a parameter: our other variables, and those that module files set.
const NOT_PARAMETERS: [&str; 11] =
    ["SETTINGS", "TICKET", "LIBDIR", "CC", "CXX", "TEST_PREFIX", "HOME", "ROOT", "DIR", "PREFIX", "VERSION"];
/// Weakest first, under the installation and under the home directory.
const SYSTEM_FILES: [&str; 2] = ["etc/openmpi-mca-params.conf", "etc/muster-params.conf"];
const USER_FILES: [&str; 4] =
    [".pmix/mca-params.conf", ".prte/mca-params.conf", ".openmpi/mca-params.conf", ".muster/params.conf"];
const LARGEST_FILE: u64 = 1 << 20;

#[derive(Clone)]
struct Setting {
    name: String,
    value: String,
    source: Source,
}

#[derive(Clone, Default)]
pub struct Settings {
    settings: Vec<Setting>,
    bad_lines: Vec<String>,
    /// The files that were read.
    pub files: Vec<PathBuf>,
}

/// What some settings come to.
#[derive(Default)]
pub struct Outcome {
    values: Vec<(&'static Entry, String, Source)>,
    pub warnings: Vec<String>,
    pub errors: Vec<String>,
}

impl Settings {
    /// From this process's variables, and from the launcher or else from the files.
    pub fn gather() -> Result<Self> {
        let mut all = Self::default();
        match env::var(BEQUEST) {
            Ok(bequest) => all.inherit(&bequest),
            Err(_) => {
                let places = [
                    (Some(system::installation()), &SYSTEM_FILES[..]),
                    (env::var_os("HOME").map(PathBuf::from), &USER_FILES),
                ];
                let files = places
                    .iter()
                    .flat_map(|(root, names)| names.iter().filter_map(|name| Some(root.as_ref()?.join(name))));
                for file in files.filter(|file| file.exists()) {
                    all.read_file(&file, |_, _, _| Ok(false))?;
                }
            }
        }
        let variables = Vec::from_iter(env::vars_os());
        for prefix in PREFIXES {
            let chosen = variables.iter().filter(|(name, _)| name.as_encoded_bytes().starts_with(prefix.as_bytes()));
            chosen.for_each(|(name, value)| all.add_variable(name, value));
        }
        Ok(all)
    }

    pub fn add(&mut self, name: &str, value: &str, source: Source) {
        self.settings.push(Setting { name: name.trim().to_ascii_lowercase(), value: value.trim().to_owned(), source });
    }

    /// Any variable may be given; most are no settings. An empty one counts as unset.
    pub fn add_variable(&mut self, variable: &OsStr, value: &OsStr) {
        let variable = variable.to_string_lossy();
        let name = PREFIXES.iter().find_map(|prefix| variable.strip_prefix(prefix));
        if let Some(name) = name.filter(|name| !NOT_PARAMETERS.contains(name) && !value.is_empty()) {
            self.add(name, &value.to_string_lossy(), Source::Environment(variable.to_string()));
        }
    }

    /// Reads lines of `name = value`. Each line is first offered to `special`, which says whether it has taken it.
    pub fn read_file(
        &mut self,
        path: &Path,
        mut special: impl FnMut(&mut Self, &str, &Source) -> Result<bool>,
    ) -> Result<()> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
        read.map_err(|cause: io::Error| error!(Arg, "cannot read {}: {cause}", path.display()))?;
        ensure!(bytes.len() as u64 <= LARGEST_FILE, Arg, "{} is over the limit of 1 MiB", path.display());
        ensure!(!bytes.contains(&0), Arg, "{} is not UTF-8 text; save it as UTF-8", path.display());
        let text = String::from_utf8_lossy(&bytes);
        let lines = text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r')).map(str::trim);
        for (line, number) in lines.zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with('#')) {
            let source = Source::File(format!("line {number} of {}", path.display()));
            if special(self, line, &source).map_err(|cause| error!(Arg, "{source}: {cause}"))? {
                continue;
            }
            match split_line(line) {
                Some((name, value)) => self.add(name, value, source),
                None => self.bad_lines.push(format!("{source} has no effect, because it is not `name = value`")),
            }
        }
        self.files.push(path.to_owned());
        Ok(())
    }

    /// The variable that gives ranks the settings which their other variables do not.
    pub fn bequest(&self) -> (OsString, OsString) {
        let mut kept: Vec<&Setting> = Vec::new();
        for setting in self.by_strength().into_iter().rev() {
            let has_effect =
                meaning::of(&setting.name, &setting.value, &setting.source).is_ok_and(|it| !it.values.is_empty());
            if has_effect
                && !matches!(setting.source, Source::Environment(_))
                && kept.iter().all(|it| it.name != setting.name)
            {
                kept.push(setting);
            }
        }
        let record = |Setting { name, value, source }: &Setting| {
            let place = if let Source::File(place) = source { place } else { "" };
            format!("{name}\t{}\t{value}\n", place.replace(['\t', '\n'], " "))
        };
        (BEQUEST.into(), String::from_iter(kept.into_iter().rev().map(record)).into())
    }

    fn inherit(&mut self, bequest: &str) {
        for record in bequest.lines() {
            if let [name, place, value] = Vec::from_iter(record.splitn(3, '\t'))[..] {
                self.add(
                    name,
                    value,
                    if place.is_empty() { Source::CommandLine } else { Source::File(place.to_owned()) },
                );
            }
        }
    }

    fn by_strength(&self) -> Vec<&Setting> {
        let mut settings = Vec::from_iter(&self.settings);
        settings.sort_by_key(|setting| setting.source.strength());
        settings
    }

    /// Gives the parameters their values. Returns warnings for the user.
    pub fn settle(&self) -> Result<Vec<String>> {
        let outcome = self.resolve();
        outcome.apply();
        outcome.check()
    }

    /// Changes nothing yet.
    pub fn resolve(&self) -> Outcome {
        let mut outcome = Outcome { warnings: self.bad_lines.clone(), ..Outcome::default() };
        let mut winners: Vec<(&Setting, Vec<(&'static Entry, String)>)> = Vec::new();
        for setting in self.by_strength() {
            match meaning::of(&setting.name, &setting.value, &setting.source) {
                Ok(Meaning { values, warning }) => {
                    outcome.warnings.extend(warning);
                    if let Some((entry, _)) = values.first() {
                        winners.retain(|(_, earlier)| earlier[0].0.name != entry.name);
                        winners.push((setting, values));
                    }
                }
                Err(error) => outcome.errors.push(error.to_string()),
            }
        }
        for (setting, values) in winners {
            let sources =
                [setting.source.clone()].into_iter().chain(std::iter::repeat(Source::Implied(setting.name.clone())));
            outcome.values.extend(values.into_iter().zip(sources).map(|((entry, text), source)| (entry, text, source)));
        }
        let strict = outcome.values.iter().find(|(entry, ..)| entry.name == STRICT.entry.name);
        if strict.is_some_and(|(entry, text, _)| entry.kind.parse(text) == Some(1)) {
            outcome.errors.extend(outcome.warnings.drain(..).map(|warning| format!("{warning} (strict is set)")));
        }
        outcome
    }
}

impl Outcome {
    /// Gives the parameters their values, except where something stronger has given them one.
    pub fn apply(&self) {
        for (entry, text, source) in &self.values {
            if source.strength() >= entry.source().strength() {
                entry.set(text, source.clone()).expect("the value has been checked");
            }
        }
    }

    /// The warnings, unless there is an error.
    pub fn check(self) -> Result<Vec<String>> {
        self.errors.first().map_or(Ok(self.warnings), |first| Err(error!(Arg, "{first}")))
    }
}

/// A value may be in quotes. Outside them, a `#` at the start of a word begins a comment.
fn split_line(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.split_once('=')?;
    let (name, rest) = (name.trim(), rest.trim());
    let quoted = ['"', '\''].iter().find_map(|&quote| Some(rest.strip_prefix(quote)?.split_once(quote)?.0));
    let mut marks = rest.match_indices('#').map(|(at, _)| &rest[..at]);
    let plain = marks.find(|before| before.is_empty() || before.ends_with(char::is_whitespace)).unwrap_or(rest);
    (!name.is_empty() && !name.contains(char::is_whitespace)).then_some((name, quoted.unwrap_or(plain)))
}
