//! The workspace's commands: `cargo xtask run`, `test` and `install`.

mod install;
mod needs;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use install::Build;
use pico_args::Arguments;

const USAGE: &str = "\
Usage:
  cargo xtask run [BUILD] [MPIEXEC OPTION...] FILE.c [ARGUMENT...]   build Muster, compile the program and run it
  cargo xtask test [BUILD] [-p PACKAGE] [FILTER]                     run the tests whose names contain FILTER
  cargo xtask install [BUILD] --prefix DIR                           install a relocatable tree

BUILD:
  --profile NAME   release (the default, except for tests) or quick
  --abi NAME       only this ABI: std, mpich or ompi; may be repeated
  --no-fabric      leave out `muster fabric`
";

fn main() -> ExitCode {
    let mut arguments = Arguments::from_env();
    let outcome = match arguments.subcommand().ok().flatten().as_deref() {
        Some("run") => run(arguments),
        Some("test") => test(arguments),
        Some("install") => install(arguments),
        _ => {
            eprint!("{USAGE}");
            return ExitCode::from(2);
        }
    };
    outcome.inspect_err(|error| eprintln!("xtask: {error:#}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn install(mut arguments: Arguments) -> Result<()> {
    let build = Build::parse(&mut arguments, "release")?;
    let prefix: PathBuf = arguments.value_from_str("--prefix")?;
    if let Some(extra) = arguments.finish().first() {
        bail!("install does not take {extra:?}\n{USAGE}");
    }
    build.install(&prefix)
}

fn run(arguments: Arguments) -> Result<()> {
    let mut options = arguments.finish();
    let at = options.iter().position(|word| compiler_for(word).is_some()).context("name a C or C++ file to run")?;
    let program_arguments = options.split_off(at + 1);
    let source = options.remove(at);
    ensure!(Path::new(&source).is_file(), "there is no file {source:?}");
    let mut options = Arguments::from_vec(options);
    let build = Build::parse(&mut options, "release")?.minimal();
    let prefix = target()?.join("run");
    build.install(&prefix)?;

    let programs = prefix.join("programs");
    fs::create_dir_all(&programs)?;
    let program = programs.join(Path::new(&source).file_stem().unwrap_or_default());
    let compiler = prefix.join("bin").join(compiler_for(&source).unwrap_or_default());
    succeed(Command::new(compiler).arg("-O2").arg(&source).args(["-lm", "-pthread", "-o"]).arg(&program))?;
    Err(Command::new(prefix.join("bin/mpiexec"))
        .args(options.finish())
        .arg(program)
        .args(program_arguments)
        .exec()
        .into())
}

fn compiler_for(file: &OsString) -> Option<&'static str> {
    match Path::new(file).extension()?.to_str()? {
        "c" => Some("mpicc"),
        "cc" | "cpp" | "cxx" => Some("mpicxx"),
        _ => None,
    }
}

fn test(mut arguments: Arguments) -> Result<()> {
    let build = Build::parse(&mut arguments, "quick")?;
    let packages: Vec<String> = arguments.values_from_str("-p")?;
    needs::provide()?;
    let prefix = target()?.join("install");
    build.install(&prefix)?;

    let mut cargo = cargo();
    cargo.args(["test", "--no-fail-fast", "--profile", &build.profile]).env("MUSTER_TEST_PREFIX", prefix);
    if packages.is_empty() {
        cargo.arg("--workspace");
    }
    cargo.args(packages.iter().flat_map(|package| ["-p", package])).arg("--");
    cargo.args(build.left_out().flat_map(|abi| ["--skip".to_owned(), format!("_on_{}", abi.name)]));
    cargo.args((!build.fabric).then_some("--skip=fabric_"));
    succeed(cargo.args(arguments.finish().into_iter().filter(|word| word != "--")))
}

fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../.."));
    cargo
}

/// Cargo's output directory, wherever the user has put it: this program is `debug/xtask` there.
fn target() -> Result<PathBuf> {
    Ok(env::current_exe()?.ancestors().nth(2).context("xtask is not in cargo's target directory")?.to_owned())
}

fn succeed(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {:?}", command.get_program()))?;
    ensure!(status.success(), "{:?} failed ({status})", command.get_program());
    Ok(())
}
