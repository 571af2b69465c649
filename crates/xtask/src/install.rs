//! Builds Muster and lays out its tree. No file in the tree holds the tree's path, so it can be moved.

use std::os::unix::fs::symlink;
use std::path::Path;
use std::{fs, io, process};

use anyhow::{Context, Result, bail};
use muster_redirect::{ABIS, Abi};
use pico_args::Arguments;

use crate::{cargo, succeed, target};

/// Other names of `bin/muster`.
const TOOLS: [&str; 8] = ["mpiexec", "mpirun", "prun", "mpicc", "mpicxx", "mpic++", "mpiCC", "ompi_info"];
/// The names under which build systems ask pkg-config for MPI; ours is first.
const PACKAGES: [&str; 7] = ["muster", "mpi", "mpi-c", "mpi-cxx", "ompi", "ompi-c", "ompi-cxx"];
const PKG_CONFIG: &str = concat!(
    "prefix=${pcfiledir}/../..\n",
    "includedir=${prefix}/include\n",
    "libdir=${prefix}/lib\n\n",
    "Name: Muster\n",
    "Description: MPI 5.0, with the standard ABI\n",
    concat!("Version: ", env!("CARGO_PKG_VERSION"), "\n"),
    "Cflags: -I${includedir}\n",
    "Libs: -L${libdir} -Wl,-rpath,${libdir} -lmpi_abi\n",
);
const LICENCES: [(&str, &str); 2] = [
    ("LICENSE-MIT", include_str!("../../../LICENSE-MIT")),
    ("LICENSE-APACHE", include_str!("../../../LICENSE-APACHE")),
];

pub struct Build {
    pub profile: String,
    /// Empty for all.
    abis: Vec<String>,
    pub fabric: bool,
}

impl Build {
    pub fn parse(arguments: &mut Arguments, default_profile: &str) -> Result<Self> {
        let profile = arguments.opt_value_from_str("--profile")?.unwrap_or(default_profile.to_owned());
        let abis: Vec<String> = arguments.values_from_str("--abi")?;
        if let Some(unknown) = abis.iter().find(|name| ABIS.iter().all(|abi| abi.name != *name)) {
            bail!("there is no ABI {unknown:?}; they are std, mpich and ompi");
        }
        Ok(Self { profile, abis, fabric: !arguments.contains("--no-fabric") })
    }

    /// Just enough for a program compiled with our `mpicc`.
    pub fn minimal(self) -> Self {
        Self { abis: vec![ABIS[0].name.to_owned()], fabric: false, ..self }
    }

    fn wants(&self, abi: &Abi) -> bool {
        self.abis.is_empty() || self.abis.iter().any(|name| name == abi.name)
    }

    pub fn left_out(&self) -> impl Iterator<Item = &'static Abi> {
        ABIS.iter().filter(|abi| !self.wants(abi))
    }

    pub fn install(&self, prefix: &Path) -> Result<()> {
        // A prefix that cannot be written should not cost a build.
        fs::create_dir_all(prefix.join("bin")).with_context(|| format!("cannot install into {prefix:?}"))?;
        self.compile()?;
        let target = target()?;
        let built = target.join(if self.profile == "dev" { "debug" } else { &self.profile });
        let (bin, lib) = (prefix.join("bin"), prefix.join("lib"));

        copy(&built.join("muster"), &bin.join("muster"))?;
        link_all(&bin, "muster", &TOOLS)?;
        copy(&target.join("release/libmuster_redirect.so"), &lib.join(muster_redirect::MODULE))?;
        for abi in ABIS.iter().filter(|abi| self.wants(abi)) {
            copy(&built.join(format!("libmuster_abi_{}.so", abi.name)), &lib.join(abi.libraries[0]))?;
            link_all(&lib, abi.libraries[0], &abi.libraries[1..])?;
        }
        for name in PACKAGES {
            write(PKG_CONFIG, &lib.join(format!("pkgconfig/{name}.pc")))?;
        }
        for (name, text) in LICENCES {
            write(text, &prefix.join("share/doc/muster").join(name))?;
        }
        let headers = built.join("include");
        fs::create_dir_all(&headers)?;
        muster_generator::write_headers(&headers)?;
        for header in fs::read_dir(headers)? {
            let header = header?;
            write(&fs::read_to_string(header.path())?, &prefix.join("include").join(header.file_name()))?;
        }
        Ok(())
    }

    fn compile(&self) -> Result<()> {
        let mut build = cargo();
        build.args(["build", "--profile", &self.profile, "--package=muster-cli"]);
        build.args(ABIS.iter().filter(|abi| self.wants(abi)).map(|abi| format!("--package=muster-abi-{}", abi.name)));
        succeed(build.args((!self.fabric).then_some("--no-default-features")))?;
        // Always optimised, for only then does it need nothing from the C library; `-z defs` proves that it does not.
        let mut redirect = cargo();
        redirect.args(["rustc", "--quiet", "--release", "--package=muster-redirect", "--crate-type=cdylib"]);
        succeed(redirect.args(["--features=module", "--", "-Clink-args=-nostartfiles -Wl,-z,defs"]))
    }
}

/// Makes the file beside its place and renames it there, so that running programs keep the old one whole.
fn replace(path: &Path, make: impl FnOnce(&Path) -> io::Result<()>) -> Result<()> {
    let fresh = path.with_file_name(format!(".installing-{}", process::id()));
    let outcome = (path.parent().map_or(Ok(()), fs::create_dir_all))
        .and_then(|()| make(&fresh))
        .and_then(|()| fs::rename(&fresh, path));
    outcome.inspect_err(|_| drop(fs::remove_file(&fresh))).with_context(|| format!("cannot install {path:?}"))
}

fn copy(from: &Path, to: &Path) -> Result<()> {
    replace(to, |fresh| fs::copy(from, fresh).map(drop))
}

/// Leaves an equal file alone, so that programs which include it are not rebuilt.
fn write(text: &str, path: &Path) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    replace(path, |fresh| fs::write(fresh, text))
}

fn link_all(folder: &Path, file: &str, names: &[&str]) -> Result<()> {
    names.iter().try_for_each(|name| replace(&folder.join(name), |fresh| symlink(file, fresh)))
}
