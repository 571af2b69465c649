//! The programs that the tests use, besides Rust.

use std::env;
use std::process::Command;

use anyhow::{Context, Result};

use crate::succeed;

/// Each with the Debian packages that bring it.
const PROGRAMS: &[(&str, &str)] = &[
    ("cc", "gcc libc6-dev"),
    ("c++", "g++"),
    ("make", "make"),
    ("cmake", "cmake"),
    ("meson", "meson"),
    ("pkg-config", "pkg-config"),
    ("ibsim", "ibsim-utils"),
    ("ibdmchk", "ibutils"),
    ("ibstat", "infiniband-diags"),
    ("opensm", "opensm"),
    ("mpicc.mpich", "mpich libmpich-dev"),
    ("mpicc.openmpi", "openmpi-bin libopenmpi-dev"),
];

/// Installs what is missing, which takes root and apt; failing that, names it.
pub fn provide() -> Result<()> {
    let path = env::var_os("PATH").unwrap_or_default();
    let is_missing = |program: &str| !env::split_paths(&path).any(|folder| folder.join(program).exists());
    let missing = PROGRAMS.iter().filter(|(program, _)| is_missing(program));
    let packages: Vec<_> = missing.flat_map(|(_, packages)| packages.split(' ')).collect();
    if packages.is_empty() {
        return Ok(());
    }
    let apt = |arguments: &[&str]| {
        succeed(Command::new("apt-get").env("DEBIAN_FRONTEND", "noninteractive").arg("-qq").args(arguments))
    };
    apt(&["update"])
        .and_then(|()| apt(&[&["install", "--yes", "--no-install-recommends"], &packages[..]].concat()))
        .with_context(|| format!("the tests need these packages, by Debian's names: {}", packages.join(" ")))
}
