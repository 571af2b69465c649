//! Tests an installed Muster as its users meet it.
//!
//! Each C file under the workspace's `tests/` is a test, compiled with `mpicc` and run with `mpiexec` in an empty
//! directory. `tests/p2p/order.c` is named `p2p_order_on_std`. Its first line declares it:
//!
//! ```text
//! // ranks: 1 2 5; abis: std mpich ompi; env: MUSTER_EAGER_LIMIT=1k | MUSTER_WAIT_SPIN=0 MUSTER_WAIT_YIELD=0
//! ```
//!
//! | Field | Meaning |
//! |---|---|
//! | `ranks` | It runs once with each count. Required. |
//! | `abis` | `std` is our `mpicc` and the default; `mpich` and `ompi` are Debian's `mpicc.mpich` and `mpicc.openmpi`. |
//! | `env` | It runs once with each set of variables between the bars. A set may be empty. |
//! | `status` | The exit status of `mpiexec`; by default 0. |
//! | `stderr` | Text that standard error must hold. Without it, Muster must print nothing. |
//!
//! Files in a folder named `programs` are no tests themselves: Rust tests in this crate's `tests/` drive them.

mod header;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::{env, fs};

/// Ends a job that hangs.
const TIME_LIMIT: &str = "120";

/// A file of the repository.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).unwrap().join(path)
}

/// The installation under test: the one that `cargo xtask test` names, or a fresh one.
pub fn prefix() -> &'static Path {
    static PREFIX: OnceLock<PathBuf> = OnceLock::new();
    PREFIX.get_or_init(|| {
        let prefix = env::var_os("MUSTER_TEST_PREFIX").map(PathBuf::from).unwrap_or_else(|| {
            let prefix = Path::new(env!("OUT_DIR")).join("install");
            run(Command::new(env!("CARGO")).args(["xtask", "install", "--profile=quick", "--prefix"]).arg(&prefix))
                .ok();
            prefix
        });
        prefix.canonicalize().unwrap()
    })
}

/// An empty directory of that name, left in place for whoever looks into a failure.
pub fn scratch(name: &str) -> PathBuf {
    let folder = prefix().with_file_name("scratch").join(name);
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    folder
}

/// A program of the installation.
pub fn tool(name: &str) -> Command {
    let mut command = Command::new(prefix().join("bin").join(name));
    command.env("MPIEXEC_TIMEOUT", TIME_LIMIT).env_remove("LD_LIBRARY_PATH").stdin(Stdio::null());
    command
}

pub fn mpiexec(ranks: u32) -> Command {
    let mut command = tool("mpiexec");
    command.args(["-n", &ranks.to_string()]);
    command
}

/// Compiles a file under `tests/` into `folder`.
pub fn compile(file: &str, abi: &str, flags: &[&str], folder: &Path) -> PathBuf {
    let (mut compiler, warnings) = match abi {
        "std" => (tool("mpicc"), "-Werror"),
        "mpich" => (Command::new("mpicc.mpich"), "-w"),
        "ompi" => (Command::new("mpicc.openmpi"), "-w"),
        _ => panic!("{file} names the ABI {abi:?}; they are std, mpich and ompi"),
    };
    let (tests, program) = (source("tests"), folder.join(Path::new(file).file_stem().unwrap()));
    compiler.args(["-Og", "-Wall", warnings, "-pthread", "-I"]).arg(&tests).arg(tests.join(file));
    run(compiler.args(flags).args(["-lm", "-o"]).arg(&program)).ok();
    program
}

/// What a command did. Each assertion that fails shows all of it.
pub struct Outcome {
    command: String,
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

#[track_caller]
pub fn run(command: &mut Command) -> Outcome {
    let output = command.output().unwrap_or_else(|cause| panic!("cannot run {command:?}: {cause}"));
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Outcome { command: format!("{command:?}"), status: output.status.code(), stdout, stderr }
}

impl Outcome {
    #[track_caller]
    fn require(self, holds: bool, wanted: &str) -> Self {
        let Self { command, status, stdout, stderr } = &self;
        assert!(holds, "wanted {wanted} from\n{command}\nstatus: {status:?}\nstdout:\n{stdout}\nstderr:\n{stderr}");
        self
    }

    /// It succeeded, and Muster printed nothing.
    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0).quiet()
    }

    #[track_caller]
    fn quiet(self) -> Self {
        let quiet = !self.stderr.contains("muster:");
        self.require(quiet, "no message of Muster's")
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        let holds = self.status == Some(status);
        self.require(holds, &format!("status {status}"))
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        let holds = self.stderr.contains(text);
        self.require(holds, &format!("{text:?} on standard error"))
    }

    /// Standard output is these lines, in any order.
    #[track_caller]
    pub fn prints(self, lines: &[&str]) -> Self {
        let (mut printed, mut wanted) = (Vec::from_iter(self.stdout.lines()), lines.to_vec());
        printed.sort_unstable();
        wanted.sort_unstable();
        let holds = printed == wanted;
        self.require(holds, &format!("the lines {wanted:?}"))
    }
}

pub fn run_c_test(file: &str, abi: &str) {
    let text = fs::read_to_string(source("tests").join(file)).unwrap();
    let field = |name| header::field(&text, name);
    for (name, _) in header::fields(&text) {
        assert!(["ranks", "abis", "env", "status", "stderr"].contains(&name), "{file} has an unknown field {name:?}");
    }
    let counts = field("ranks").filter(|counts| !counts.is_empty()).expect("the first line must be like `// ranks: 2`");
    let folder = scratch(&format!("{}-{abi}", file.replace('/', "-")));
    let program = compile(file, abi, &[], &folder);
    for variables in field("env").unwrap_or_default().split('|') {
        for ranks in counts.split_whitespace() {
            let variables =
                variables.split_whitespace().map(|word| word.split_once('=').expect("env takes NAME=VALUE"));
            let outcome = run(mpiexec(ranks.parse().unwrap()).arg(&program).envs(variables).current_dir(&folder));
            let outcome = outcome.exits(field("status").map_or(0, |status| status.parse().unwrap()));
            match field("stderr") {
                Some(text) => outcome.says(text),
                None => outcome.quiet(),
            };
        }
    }
}
