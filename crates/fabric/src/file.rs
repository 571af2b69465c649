//! Reading text by numbered lines, and replacing a file in one step.

use std::fmt::Display;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use muster_base::{Error, Result, ensure, error};

/// The size limit of every input but routes.
pub(crate) const MAP_LIMIT: u64 = 256 << 20;
pub(crate) const ROUTES_LIMIT: u64 = 8 << 30;

pub(crate) struct Text {
    pub name: String,
    content: String,
}

impl Text {
    pub fn new(name: &str, content: String) -> Self {
        Self { name: name.to_owned(), content }
    }

    pub fn read(path: &Path, limit: u64) -> Result<Self> {
        let name = path.display().to_string();
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| match file.metadata()?.len() {
            size if size > limit => Ok(size),
            _ => file.take(limit + 1).read_to_end(&mut bytes).map(|size| size as u64),
        });
        let size = read.map_err(|cause| error!(Io, "cannot read {name}: {cause}"))?;
        ensure!(size <= limit, Arg, "{name} is larger than the limit of {} MiB", limit >> 20);
        Ok(Self { name, content: String::from_utf8_lossy(&bytes).into_owned() })
    }

    /// The lines that are not blank, trimmed, with their numbers.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        let lines =
            self.content.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r')).map(str::trim);
        (1..).zip(lines).filter(|(_, line)| !line.is_empty())
    }

    /// The words of each line, up to a comment that starts with one of `marks`.
    pub fn words(&self, marks: &[char]) -> impl Iterator<Item = (usize, Vec<&str>)> {
        let code = self.lines().filter_map(move |(number, line)| Some((number, line.split(marks).next()?)));
        code.map(|(number, line)| (number, line.split_whitespace().collect::<Vec<_>>()))
            .filter(|line| !line.1.is_empty())
    }

    pub fn error(&self, line: usize, message: impl Display) -> Error {
        error_at(&self.name, line, message)
    }

    /// The error for a line that is not what it should be.
    pub fn expected(&self, line: usize, what: &str) -> Error {
        let found: String =
            self.lines().find(|found| found.0 == line).map_or("", |found| found.1).chars().take(80).collect();
        let last = self.lines().last().is_some_and(|last| last.0 == line) && !self.content.ends_with('\n');
        let hint = if last { "; the file may be cut off" } else { "" };
        self.error(line, format_args!("expected {what}, but found {found:?}{hint}"))
    }
}

/// Line 0 stands for a source that has no lines.
pub(crate) fn error_at(source: &str, line: usize, message: impl Display) -> Error {
    match line {
        0 => error!(Arg, "{source}: {message}"),
        _ => error!(Arg, "{source}:{line}: {message}"),
    }
}

/// A hexadecimal number, with or without `0x`.
pub(crate) fn hex(text: &str) -> Option<u64> {
    u64::from_str_radix(strip_word(text, "0x").unwrap_or(text), 16).ok()
}

/// `strip_prefix` in any letter case.
pub(crate) fn strip_word<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    text.split_at_checked(word.len()).filter(|(head, _)| head.eq_ignore_ascii_case(word)).map(|(_, rest)| rest)
}

/// The word that follows `key`.
pub(crate) fn word_after<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.split_whitespace().skip_while(|word| !word.trim_start_matches('#').eq_ignore_ascii_case(key)).nth(1)
}

/// Writes a new file beside `path` and renames it over the old one, so that a reader sees one or the other whole.
/// A device or a pipe is written to directly.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        write(&mut out)?;
        out.flush()
    };
    let attempt = || {
        let old = fs::metadata(path).ok();
        if old.as_ref().is_some_and(|old| !old.is_file()) {
            return fill(&File::create(path)?);
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().unwrap_or(&target);
        let new = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder)?;
        old.map_or(Ok(()), |old| new.as_file().set_permissions(old.permissions()))?;
        fill(new.as_file())?;
        new.as_file().sync_all()?;
        Ok(new.persist(target).map(drop)?)
    };
    attempt().map_err(|cause: io::Error| error!(Io, "cannot write {}: {cause}", path.display()))
}

/// Refuses a command whose output would replace one of its inputs, or another of its outputs.
pub fn ensure_distinct<'a>(paths: impl IntoIterator<Item = &'a Path>) -> Result<()> {
    let mut seen = Vec::new();
    for path in paths.into_iter().filter(|path| path.is_file() || !path.exists()) {
        let real = fs::canonicalize(path).or_else(|_| std::path::absolute(path)).ok();
        ensure!(!seen.contains(&real), Arg, "{} is named twice and would be overwritten", path.display());
        seen.push(real);
    }
    Ok(())
}
