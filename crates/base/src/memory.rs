//! How much memory this process can still get. The kernel does not refuse a request for more: it ends a process.

use std::fs::read_to_string;
use std::path::Path;

/// Where one version of control groups keeps its memory accounts.
struct Accounts {
    /// As in `/proc/self/cgroup`.
    controller: &'static str,
    mount: &'static str,
    limit: &'static str,
    /// The entries of `memory.stat` that cannot be reclaimed.
    held: [&'static str; 2],
}

const VERSIONS: [Accounts; 2] = [
    Accounts { controller: "", mount: "sys/fs/cgroup", limit: "memory.max", held: ["anon", "shmem"] },
    Accounts {
        controller: "memory",
        mount: "sys/fs/cgroup/memory",
        limit: "memory.limit_in_bytes",
        held: ["total_rss", "total_shmem"],
    },
];

/// The sum of the numbers that follow these keys in a file of lines.
fn sum(file: &Path, keys: [&str; 2]) -> Option<u64> {
    let number = |line: &str| {
        let mut words = line.split_whitespace();
        words.next().filter(|key| keys.contains(key)).and(words.next())?.parse::<u64>().ok()
    };
    Some(read_to_string(file).ok()?.lines().filter_map(number).sum())
}

impl Accounts {
    fn room_in(&self, group: &Path) -> Option<u64> {
        let limit: u64 = read_to_string(group.join(self.limit)).ok()?.trim().parse().ok()?;
        Some(limit.saturating_sub(sum(&group.join("memory.stat"), self.held)?))
    }

    fn room(&self, root: &Path, memberships: &str) -> Option<u64> {
        let mut groups = memberships.lines().filter_map(|line| line.split_once(':')?.1.split_once(":/"));
        let (_, group) = groups.find(|(controller, _)| *controller == self.controller)?;
        Path::new(group).ancestors().filter_map(|group| self.room_in(&root.join(self.mount).join(group))).min()
    }
}

/// The bytes left to the host and to this process's control groups, whichever is least. `root` is normally `/`.
pub fn available(root: &Path) -> u64 {
    let host = sum(&root.join("proc/meminfo"), ["MemAvailable:", "SwapFree:"]).map_or(u64::MAX, |kib| kib << 10);
    let memberships = read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    VERSIONS.iter().filter_map(|accounts| accounts.room(root, &memberships)).fold(host, u64::min)
}

#[cfg(test)]
mod tests {
    use std::fs;

    #[test]
    fn the_tightest_limit_counts() {
        let root = std::env::temp_dir().join(format!("muster-memory-{}", std::process::id()));
        let after = |files: &[(&str, &str)]| {
            for (name, text) in files {
                fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
                fs::write(root.join(name), text).unwrap();
            }
            super::available(&root)
        };
        let host = after(&[("proc/meminfo", "MemFree: 1 kB\nMemAvailable:  90 kB\nSwapFree: 10 kB\n")]);
        let second_version = after(&[
            ("proc/self/cgroup", "4:memory:/old\n0::/job/step\n"),
            ("sys/fs/cgroup/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/job/memory.max", "9000\n"),
            ("sys/fs/cgroup/job/memory.stat", "anon 1000\nfile 7000\nshmem 500\n"),
        ]);
        let first_version = after(&[
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n"),
            ("sys/fs/cgroup/memory/memory.stat", "rss 1\ntotal_rss 100\ntotal_shmem 200\n"),
        ]);
        fs::remove_dir_all(&root).unwrap();
        assert_eq!([host, second_version, first_version], [100 << 10, 7500, 4700]);
    }
}
