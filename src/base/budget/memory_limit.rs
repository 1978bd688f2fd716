//! The most memory that this process may use, where a container or `ulimit` says so.

use std::fs;
use std::path::Path;

/// `None` if nothing limits it.
pub fn of_this_process() -> Option<u64> {
    let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let of_cgroup = of_cgroups(&groups, Path::new("/sys/fs/cgroup"));
    of_cgroup.into_iter().chain(of_address_space()).min()
}

/// glibc reserves 64 MiB of addresses for each thread's own heap, which `ulimit -v` counts.
pub fn share_one_heap_if_limited() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    if of_address_space().is_some() {
        // SAFETY: it only sets a number, and no other thread has started yet.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    }
}

/// `groups` has lines such as `0::/a/b` for cgroup v2, or `4:memory:/a/b` for v1.
fn of_cgroups(groups: &str, mount: &Path) -> Option<u64> {
    let mut limits = Vec::new();
    for line in groups.lines() {
        let (top, file, group) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", group] => (mount.to_owned(), "memory.max", group),
            [_, "memory", group] => (mount.join("memory"), "memory.limit_in_bytes", group),
            _ => continue,
        };
        // Every group above limits it too, and a container sees its own group at the top.
        for dir in Path::new(group.trim_start_matches('/')).ancestors() {
            let text = fs::read_to_string(top.join(dir).join(file)).unwrap_or_default();
            limits.extend(text.trim().parse::<u64>());
        }
    }
    limits.into_iter().min()
}

#[cfg(unix)]
fn of_address_space() -> Option<u64> {
    use rustix::process::{Resource, getrlimit};
    // Stacks and the program itself take addresses too.
    Some(getrlimit(Resource::As).current? / 2)
}

#[cfg(not(unix))]
fn of_address_space() -> Option<u64> {
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_to_the_top_counts() {
        let mount = tempfile::tempdir().unwrap();
        let mount = mount.path();
        testkit::write(mount.join("a/b/memory.max"), "max\n");
        testkit::write(mount.join("a/memory.max"), "500\n");
        testkit::write(mount.join("memory/memory.limit_in_bytes"), "300\n");
        assert_eq!(of_cgroups("0::/a/b\n", mount), Some(500));
        assert_eq!(of_cgroups("0::/\n", mount), None);
        let in_a_container = "5:pids:/a\n4:memory:/docker/1f\n";
        assert_eq!(of_cgroups(in_a_container, mount), Some(300));
    }
}
