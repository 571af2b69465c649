//! Dynamic processes, where a test takes more than one command.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::path::PathBuf;
use std::process::{self, Child, Command, Stdio};
use std::sync::LazyLock;

use muster_harness::{compile, mpiexec, run, scratch};

static SERVICE: LazyLock<PathBuf> = LazyLock::new(|| build("service"));

fn build(name: &str) -> PathBuf {
    compile(&format!("dynamic/programs/{name}.c"), "std", &[], &scratch(name))
}

/// A job of two ranks that waits for a client.
struct Server {
    job: Child,
    name: String,
    root_pid: String,
}

impl Server {
    fn start(name: &str) -> Self {
        let name = format!("{name}-{}", process::id());
        let mut job = mpiexec(2);
        let mut job =
            job.arg(&*SERVICE).args(["server", &name]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let root_pid = BufReader::new(job.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { job, name, root_pid }
    }

    fn client(&self, ending: &str) -> Command {
        let mut job = mpiexec(2);
        job.arg(&*SERVICE).args(["client", &self.name, ending]);
        job
    }

    /// The TCP port on which its root listens, from the kernel's table of sockets.
    fn port(&self) -> u16 {
        let open = fs::read_dir(format!("/proc/{}/fd", self.root_pid)).unwrap();
        let open = Vec::from_iter(open.filter_map(|entry| fs::read_link(entry.ok()?.path()).ok()));
        let table = fs::read_to_string("/proc/net/tcp").unwrap();
        let mut rows = table.lines().map(|row| Vec::from_iter(row.split_whitespace()));
        let row = rows.find(|row| open.contains(&format!("socket:[{}]", row[9]).into())).unwrap();
        u16::from_str_radix(row[1].strip_prefix("0100007F:").expect("it listens on loopback only"), 16).unwrap()
    }

    #[track_caller]
    fn ends(self, status: i32, message: &str) {
        let output = self.job.wait_with_output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(status) && stderr.contains(message), "{}: {stderr}", output.status);
    }
}

#[test]
fn separate_jobs_connect_by_name() {
    let server = Server::start("separate");
    run(&mut server.client("")).ok();
    server.ends(0, "");
}

#[test]
fn connected_jobs_fail_together() {
    let server = Server::start("together");
    run(&mut server.client("crash")).exits(137);
    server.ends(1, "to which it is connected");
}

#[test]
fn disconnected_jobs_fail_apart() {
    let server = Server::start("apart");
    run(&mut server.client("leave")).exits(137);
    server.ends(0, "");
}

#[test]
fn strangers_get_no_answer_and_do_no_harm() {
    let server = Server::start("strangers");
    let address = (Ipv4Addr::LOCALHOST, server.port());
    let silent = Vec::from_iter((0..300).map(|_| TcpStream::connect(address).unwrap()));
    let mut noisy = TcpStream::connect(address).unwrap();
    noisy.write_all(&[7; 1000]).unwrap();
    assert_eq!(noisy.read(&mut [0]).unwrap_or(0), 0);
    assert!(fs::read_dir(format!("/proc/{}/fd", server.root_pid)).unwrap().count() < 200);
    run(&mut server.client("")).ok();
    server.ends(0, "");
    drop(silent);
}

#[test]
fn a_failing_child_ends_its_parents() {
    run(mpiexec(2).arg(&*SERVICE).args(["spawner", "5"])).exits(5).says("rank 0 of spawned group 1");
    let outcome = run(Command::new(&*SERVICE).args(["spawner", "5"])).says("rank 0 of spawned group 1");
    assert_ne!(outcome.status, Some(0));
}

#[test]
fn a_thousand_rounds_of_spawning_leak_nothing() {
    let program = build("rounds");
    // What malloc keeps in its caches would count as in use.
    let exact = [("GLIBC_TUNABLES", "glibc.malloc.tcache_count=0")];
    run(mpiexec(3).arg(&program).arg("334").envs(exact)).ok();
    run(Command::new(&program).arg("1000").envs(exact)).ok();
}
