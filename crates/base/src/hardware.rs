//! The hardware that this process may use. Each question is put to the kernel when it is asked, never earlier.

use std::fs;
use std::path::Path;

/// How many processes can run at once, within the affinity mask, the cpuset and the CPU quota.
pub fn usable_cores() -> u32 {
    std::thread::available_parallelism().map_or(1, |count| count.get() as u32)
}

/// A core, with those of its hardware threads that were asked about.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Core {
    pub package: i64,
    pub threads: Vec<usize>,
}

/// Groups hardware threads into cores, package by package. `sysfs` is normally `/sys`. A thread that it does not
/// describe counts as a core.
pub fn cores(sysfs: &Path, threads: impl IntoIterator<Item = usize>) -> Vec<Core> {
    let first_number = |thread: usize, file: &str| -> Option<i64> {
        let text = fs::read_to_string(sysfs.join(format!("devices/system/cpu/cpu{thread}/topology/{file}"))).ok()?;
        text.split([',', '-', '\n']).next()?.parse().ok()
    };
    let locate = |thread| {
        let package = first_number(thread, "physical_package_id").unwrap_or(0);
        (package, first_number(thread, "thread_siblings_list").unwrap_or(thread as i64), thread)
    };
    let mut located: Vec<_> = threads.into_iter().map(locate).collect();
    located.sort_unstable();
    located
        .chunk_by(|a, b| (a.0, a.1) == (b.0, b.1))
        .map(|core| Core { package: core[0].0, threads: core.iter().map(|&(.., thread)| thread).collect() })
        .collect()
}

/// This host's name.
pub fn host_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}

/// Whether `name` is one of the usual ways to write this host.
pub fn is_this_host(name: &str) -> bool {
    let own = host_name();
    let short = own.split('.').next().unwrap_or_default();
    ["localhost", "127.0.0.1", "::1", &own, short].iter().any(|known| known.eq_ignore_ascii_case(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_group_by_core_and_package() {
        let sysfs = std::env::temp_dir().join(format!("muster-sysfs-{}", std::process::id()));
        for thread in 0..8 {
            let folder = sysfs.join(format!("devices/system/cpu/cpu{thread}/topology"));
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join("physical_package_id"), format!("{}\n", thread % 2)).unwrap();
            fs::write(folder.join("thread_siblings_list"), format!("{},{}\n", thread % 4, thread % 4 + 4)).unwrap();
        }
        let found = cores(&sysfs, [0, 1, 2, 4, 5, 7]);
        fs::remove_dir_all(sysfs).unwrap();
        let found: Vec<_> = found.iter().map(|core| (core.package, &core.threads[..])).collect();
        assert_eq!(found, [(0, &[0, 4][..]), (0, &[2]), (1, &[1, 5]), (1, &[7])]);
    }
}
