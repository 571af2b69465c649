//! The parameter registry. A parameter is one typed declaration in a layer's module below; the environment, the
//! command line and the listings all come from it, and code reaches the value only through [`Param::get`].

pub mod coll;
pub mod fabric;
pub mod io;
mod kind;
pub mod launch;
mod meaning;
pub mod registry;
pub mod rma;
mod settings;
mod source;
pub mod stream;
pub mod transport;
pub mod tuned;

use std::marker::PhantomData;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub use kind::{Kind, Value};
pub use settings::{Outcome, Settings};
pub use source::Source;

use crate::{Result, error};

pub static LAYERS: &[(&str, &[&Entry])] = &[
    ("coll", coll::ALL),
    ("fabric", fabric::ALL),
    ("io", io::ALL),
    ("launch", launch::ALL),
    ("registry", registry::ALL),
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

/// Gives the parameters the values that this process's files and variables ask for. Returns warnings for the user.
pub fn load_environment() -> Result<Vec<String>> {
    Settings::gather()?.settle()
}

/// When a parameter is read, after which a change has no effect.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Launch,
    Start,
    Use,
}

impl std::fmt::Display for Moment {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Launch => "by mpiexec",
            Self::Start => "when MPI starts",
            Self::Use => "at each use",
        })
    }
}

/// A parameter as listings and parsers see it, whatever its type.
#[derive(Debug)]
pub struct Entry {
    pub name: &'static str,
    pub help: &'static str,
    pub kind: Kind,
    pub moment: Moment,
    default: u64,
    value: AtomicU64,
    source: Mutex<Source>,
}

impl Entry {
    /// The environment variable that sets it.
    pub fn variable(&self) -> String {
        format!("MUSTER_{}", self.name.to_ascii_uppercase())
    }

    fn check(&self, text: &str, source: &Source) -> Result<u64> {
        let value = self.kind.parse(text);
        value.ok_or_else(|| error!(Arg, "{} is {text:?} (from {source}), but must be {}", self.name, self.kind))
    }

    pub fn set(&self, text: &str, source: Source) -> Result<()> {
        self.value.store(self.check(text, &source)?, Relaxed);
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
    const fn new(name: &'static str, help: &'static str, kind: Kind, default: u64, moment: Moment) -> Self {
        let value = AtomicU64::new(default);
        let source = Mutex::new(Source::Default);
        Self {
            entry: Entry { name, help: help.trim_ascii(), kind, moment, default, value, source },
            value: PhantomData,
        }
    }

    #[inline]
    pub fn get(&self) -> T {
        T::from_stored(self.entry.value.load(Relaxed))
    }
}

/// Declares a layer's parameters and their list, `ALL`. The doc comment is the help text, and `at` names the
/// [`Moment`] unless it is `Use`.
macro_rules! params {
    ($($(#[doc = $help:literal])+ $item:ident: $type:ty = $name:literal, $kind:expr, $default:expr $(, at $moment:ident)?;)+) => {
        $(
            $(#[doc = $help])+
            pub static $item: $crate::param::Param<$type> =
                $crate::param::Param::new($name, concat!($($help),+), $kind, $default, {
                    [$($crate::param::Moment::$moment,)? $crate::param::Moment::Use][0]
                });
        )+
        pub(super) static ALL: &[&$crate::param::Entry] = &[$(&$item.entry),+];
    };
}
use params;
