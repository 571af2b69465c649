//! The C files under the workspace's `tests/`.

include!(concat!(env!("OUT_DIR"), "/c_tests.rs"));
