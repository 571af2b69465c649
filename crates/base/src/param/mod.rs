//! The parameter registry. A parameter is one typed declaration in a layer's module below; the environment, the
//! command line and the listings all come from it, and code reaches the value only through [`Param::get`].

pub mod coll;
pub mod fabric;
pub mod io;
mod kind;
pub mod launch;
pub mod rma;
pub mod stream;
pub mod transport;
pub mod tuned;

use std::marker::PhantomData;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use kind::{Kind, Value};

use crate::{Result, error};

pub static LAYERS: &[(&str, &[&Entry])] = &[
    ("coll", coll::ALL),
    ("fabric", fabric::ALL),
    ("io", io::ALL),
    ("launch", launch::ALL),
    ("rma", rma::ALL),
    ("stream", stream::ALL),
    ("transport", transport::ALL),
];

/// Every parameter of every layer.
pub fn all() -> impl Iterator<Item = &'static Entry> {
    LAYERS.iter().flat_map(|(_, entries)| entries.iter().copied())
}

pub fn find(name: &str) -> Option<&'static Entry> {
    all().find(|entry| entry.name.eq_ignore_ascii_case(name))
}

/// Applies every `MUSTER_<NAME>` variable that is set, unless a tool has set the parameter.
pub fn load_environment() -> Result<()> {
    for entry in all().filter(|entry| entry.source() != Source::Tool) {
        for variable in [format!("OMPI_MCA_{}", entry.name), entry.variable()] {
            if let Some(text) = std::env::var_os(&variable) {
                entry.set(&text.to_string_lossy(), Source::Environment(variable))?;
            }
        }
    }
    Ok(())
}

/// Where a value came from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Default,
    Environment(String),
    CommandLine,
    Tool,
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Default => f.write_str("the default"),
            Self::Environment(variable) => write!(f, "the variable {variable}"),
            Self::CommandLine => f.write_str("the command line"),
            Self::Tool => f.write_str("MPI_T_cvar_write"),
        }
    }
}

/// A parameter as listings and parsers see it, whatever its type.
#[derive(Debug)]
pub struct Entry {
    pub name: &'static str,
    pub help: &'static str,
    pub kind: Kind,
    default: u64,
    value: AtomicU64,
    source: Mutex<Source>,
}

impl Entry {
    /// The environment variable that sets it.
    pub fn variable(&self) -> String {
        format!("MUSTER_{}", self.name.to_ascii_uppercase())
    }

    pub fn set(&self, text: &str, source: Source) -> Result<()> {
        let Some(value) = self.kind.parse(text) else {
            return Err(error!(Arg, "{} is {text:?} (from {source}), but must be {}", self.name, self.kind));
        };
        self.value.store(value, Relaxed);
        *self.source.lock().unwrap() = source;
        Ok(())
    }

    pub fn source(&self) -> Source {
        self.source.lock().unwrap().clone()
    }

    /// The value, as [`Entry::set`] reads it.
    pub fn text(&self) -> String {
        self.kind.print(self.value.load(Relaxed))
    }

    pub fn default_text(&self) -> String {
        self.kind.print(self.default)
    }
}

/// A parameter whose value is a `T`.
#[derive(Debug)]
pub struct Param<T> {
    pub entry: Entry,
    value: PhantomData<T>,
}

impl<T: Value> Param<T> {
    const fn new(name: &'static str, help: &'static str, kind: Kind, default: u64) -> Self {
        let value = AtomicU64::new(default);
        let source = Mutex::new(Source::Default);
        Self { entry: Entry { name, help: help.trim_ascii(), kind, default, value, source }, value: PhantomData }
    }

    #[inline]
    pub fn get(&self) -> T {
        T::from_stored(self.entry.value.load(Relaxed))
    }
}

/// Declares a layer's parameters and their list, `ALL`. The doc comment is the help text.
macro_rules! params {
    ($($(#[doc = $help:literal])+ $item:ident: $type:ty = $name:literal, $kind:expr, $default:expr;)+) => {
        $(
            $(#[doc = $help])+
            pub static $item: $crate::param::Param<$type> =
                $crate::param::Param::new($name, concat!($($help),+), $kind, $default);
        )+
        pub(super) static ALL: &[&$crate::param::Entry] = &[$(&$item.entry),+];
    };
}
use params;
