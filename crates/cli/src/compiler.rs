//! `mpicc` and `mpicxx`: the system's compiler with Muster's header and library, and the questions that build tools ask.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use muster_base::{Result, error, system};

use crate::{VERSION, print};

const LIBRARY: &str = "mpi_abi";
const STOP_BEFORE_LINKING: [&str; 6] = ["-c", "-S", "-E", "-M", "-MM", "-fsyntax-only"];

#[derive(Clone, Copy)]
pub enum Language {
    C,
    Cxx,
}

impl Language {
    /// The compiler, with any words that go with it, as in `ccache gcc`.
    fn compiler(self) -> Vec<Word> {
        let (variables, default) = match self {
            Self::C => (["MUSTER_CC", "OMPI_CC", "MPICH_CC"], "cc"),
            Self::Cxx => (["MUSTER_CXX", "OMPI_CXX", "MPICH_CXX"], "c++"),
        };
        let chosen = variables.iter().filter_map(|name| std::env::var(name).ok()).find(|it| !it.trim().is_empty());
        chosen.as_deref().unwrap_or(default).split_whitespace().map(|word| Word::new("", word)).collect()
    }
}

/// One argument. Its two parts are kept apart because CMake reads `-I"a b"` but not `"-Ia b"`.
#[derive(Clone)]
struct Word {
    flag: &'static str,
    value: OsString,
}

impl Word {
    fn new(flag: &'static str, value: impl Into<OsString>) -> Self {
        Self { flag, value: value.into() }
    }

    fn argument(&self) -> OsString {
        OsString::from_iter([self.flag.as_ref(), self.value.as_os_str()])
    }

    /// As a shell must be given it.
    fn quoted(&self) -> Vec<u8> {
        let value = self.value.as_encoded_bytes();
        let plain = |byte: &u8| byte.is_ascii_alphanumeric() || !byte.is_ascii() || b"-_+=/.,:@%".contains(byte);
        let quote: &[u8] = if !value.is_empty() && value.iter().all(plain) { b"" } else { b"\"" };
        let escape = |&byte: &u8| b"\"\\$`".contains(&byte).then_some(b'\\').into_iter().chain([byte]);
        [self.flag.as_bytes(), quote, &value.iter().flat_map(escape).collect::<Vec<_>>(), quote].concat()
    }
}

/// The query in an argument, which may start with one dash or two.
fn query(argument: &OsString) -> Option<String> {
    let name = argument.to_str()?.strip_prefix('-')?;
    let name = name.strip_prefix('-').unwrap_or(name).replace('_', "-");
    let known = ["show", "showme", "show-compile-info", "show-link-info", "compile-info", "link-info"];
    (known.contains(&name.as_str()) || name.starts_with("showme:")).then_some(name)
}

pub fn main(language: Language, mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let asked = arguments.iter().find_map(query);
    arguments.retain(|argument| query(argument).is_none());
    let prefix = system::installation();
    let (headers, libraries) = (prefix.join("include"), prefix.join("lib"));
    let (compile, link) = (vec![Word::new("-I", &headers)], link_words(&libraries));

    let has_input = arguments.iter().any(|argument| !argument.as_encoded_bytes().starts_with(b"-"));
    let stops = arguments.iter().any(|argument| STOP_BEFORE_LINKING.iter().any(|flag| argument == flag));
    let links = !stops && (has_input || asked.is_some()) && asked.as_deref() != Some("compile-info");
    // A makefile's own -lmpi would bring in the system's MPI ahead of ours.
    let own = arguments.into_iter().filter(|argument| argument != "-lmpi").map(|argument| Word::new("", argument));
    let mut whole = [language.compiler(), compile.clone(), own.collect()].concat();
    whole.extend(link.iter().filter(|_| links).cloned());

    let answer = match asked.as_deref() {
        None => {
            let compiler = &whole[0].value;
            let cause = Command::new(compiler).args(whole[1..].iter().map(Word::argument)).exec();
            return Err(error!(
                Other,
                "cannot run the compiler {compiler:?}: {cause}; MUSTER_CC or MUSTER_CXX names another"
            ));
        }
        Some("show" | "showme" | "compile-info" | "link-info") => whole,
        Some("showme:compile" | "show-compile-info") => compile,
        Some("showme:link" | "show-link-info") => link,
        Some("showme:command") => language.compiler(),
        Some("showme:incdirs") => vec![Word::new("", headers)],
        Some("showme:libdirs") => vec![Word::new("", libraries)],
        Some("showme:libs") => vec![Word::new("", LIBRARY)],
        Some("showme:version") => return print(format!("Muster {VERSION}\n")),
        Some(other) => {
            let known = "compile, link, command, incdirs, libdirs, libs and version";
            return Err(error!(Arg, "there is no query --{other}; after --showme: come {known}"));
        }
    };
    print([answer.iter().map(Word::quoted).collect::<Vec<_>>().join(&b' '), b"\n".to_vec()].concat())
}

fn link_words(libraries: &Path) -> Vec<Word> {
    vec![Word::new("-L", libraries), Word::new("-Wl,-rpath,", libraries), Word::new("-l", LIBRARY)]
}
