//! Where a value came from.

use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    Default,
    /// It follows from the setting of that name.
    Implied(String),
    /// The place, such as "line 3 of /a/b".
    File(String),
    Environment(String),
    CommandLine,
    Tool,
}

impl Source {
    /// The stronger of two settings wins; of two that are as strong, the later.
    pub(super) fn strength(&self) -> u8 {
        match self {
            Self::Default => 0,
            Self::Implied(_) => 1,
            Self::File(_) => 2,
            Self::Environment(_) => 3,
            Self::CommandLine => 4,
            Self::Tool => 5,
        }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("the default"),
            Self::Implied(name) => write!(f, "the setting of {name}"),
            Self::File(place) => f.write_str(place),
            Self::Environment(variable) => write!(f, "the variable {variable}"),
            Self::CommandLine => f.write_str("the command line"),
            Self::Tool => f.write_str("MPI_T_cvar_write"),
        }
    }
}
