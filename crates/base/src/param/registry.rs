//! Parameters of the parameter system itself.

use super::{Kind, params};

params! {
    /// Whether a setting that is misspelt, malformed or without effect stops the job. If not, it gets a warning.
    STRICT: bool = "strict", Kind::Flag, 0, at Start;
}
