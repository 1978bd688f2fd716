//! NVIDIA's installers, played by stand-ins: an exe on Windows, and a script on Linux.

use crate::interruptions::assert_no_survivor;
use crate::sandbox::*;

const RUNFILE: &str = r#"PATH=/usr/bin:/bin
echo "$(basename "$0" .run) $*" >> "$STAND_IN_LOG"
case $STAND_IN_MODE in
  hang) echo the last line of the log > "$TMPDIR/a.log"; "$STAND_IN" beat;;
  nothing) exit;;
esac
for flag; do case $flag in --toolkitpath=*|--installpath=*|--installdir=*) cd "${flag#*=}";; esac; done
[ -e bin ] && { printf %s "$(basename "$0" .run)" >> patches.txt; exit; }
mkdir -p bin targets/x86_64-linux/lib nsight-compute
touch bin/nvcc targets/x86_64-linux/lib/libcudart.so.10 nsight-compute/ncu
ln -s "$PWD/targets/x86_64-linux/lib" lib64
ln -s /usr/bin/env bin/elsewhere
[ "$STAND_IN_MODE" = root ] || exit 0
mkdir -p "$SETUP_CUDA_SYSROOT/usr/local" "$SETUP_CUDA_SYSROOT/etc/ld.so.conf.d"
ln -sfn "$PWD/" "$SETUP_CUDA_SYSROOT/usr/local/cuda"
echo "$PWD/targets/x86_64-linux/lib" > "$SETUP_CUDA_SYSROOT/etc/ld.so.conf.d/cuda-12-6.conf"
"#;

fn installer() -> Vec<u8> {
    if cfg!(windows) {
        std::fs::read(stand_in()).unwrap()
    } else {
        RUNFILE.into()
    }
}

fn sandbox(line: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    let known = "nvcc cudart thrust nvtx cuda_profiler_api visual_studio_integration nvprof cublas cublas_dev";
    sandbox
        .set("STAND_IN", stand_in().display())
        .set("STAND_IN_LINE", line)
        .set("STAND_IN_KNOWS", known);
    sandbox
}

/// CUDA 12.6.99, which only its md5sum.txt lists.
fn with_unknown_release() -> Sandbox {
    let mut sandbox = sandbox("12.6");
    publish_with_md5_only(&sandbox, "12.6.99");
    sandbox.set("SETUP_CUDA_SOURCE", "installer");
    sandbox
}

fn publish_with_md5_only(sandbox: &Sandbox, release: &str) {
    let dir = sandbox.mirror.0.join("compute/cuda").join(release);
    let mut list = String::new();
    for (folder, file) in [
        ("local", "560.1_linux.run"),
        ("local", "560.1_linux_sbsa.run"),
        ("local", "561.1_windows.exe"),
        ("network", "windows_network.exe"),
    ] {
        let name = format!("cuda_{release}_{file}");
        write(dir.join(format!("{folder}_installers/{name}")), installer());
        list += &format!("{} \t {name}\r\n", testkit::md5(&installer()));
    }
    write(dir.join("docs/sidebar/md5sum.txt"), list);
}

/// A real release, through a lockfile in which the stand-in's digest replaces NVIDIA's.
#[cfg(target_arch = "x86_64")]
fn with_old_release(line: &str, md5_list: &str) -> Sandbox {
    let sandbox = sandbox(line);
    let (plan, mut list) = (sandbox.plan(line), String::new());
    for url in plan["components"]
        .as_array()
        .unwrap()
        .iter()
        .map(|download| download["url"].as_str().unwrap())
    {
        write(url, installer());
        list += &format!(
            "{} {}\n",
            testkit::md5(&installer()),
            url.rsplit(['/', '\\']).next().unwrap()
        );
    }
    write(sandbox.mirror.0.join("compute/cuda").join(md5_list), list);
    let lockfile = sandbox.run(&format!("lock {line} -o -")).ok().stdout;
    let forged = lockfile
        .lines()
        .filter(|line| !line.contains("size:"))
        .map(|line| match line.split_once(": ") {
            Some((key, _)) if key.ends_with("sha256") => {
                format!("{key}: '{}'\n", testkit::sha256(&installer()))
            }
            Some((key, _)) if key.ends_with("md5") => {
                format!("{key}: '{}'\n", testkit::md5(&installer()))
            }
            _ => format!("{line}\n"),
        });
    write(sandbox.path("work/cuda.lock"), forged.collect::<String>());
    sandbox
}

#[test]
fn subpackages_are_named_as_each_release_names_them() {
    let sandbox = Sandbox::new();
    for (arguments, expected) in [
        (
            "10.0 --components nvgraph,memcheck",
            "nvcc cudart visual_studio_integration curand curand_dev cusolver cusolver_dev nvgraph nvgraph_dev memcheck",
        ),
        (
            "11.3 --components visual_profiler,occupancy_calculator",
            "nvcc cudart thrust nsight_nvtx nvprof visual_profiler occupancy_calculator",
        ),
        (
            "13.0.2 --source installer --components cublas",
            "nvcc crt nvvm thrust nvtx cuda_profiler_api cublas cublas_dev",
        ),
        ("13.5.0 --source installer", "nvcc cccl"),
    ] {
        let line = &arguments[..4];
        write(
            sandbox
                .mirror
                .0
                .join("compute/cuda/13.5.0/docs/sidebar/md5sum.txt"),
            format!("{} cuda_13.5.0_windows_x86_64.exe", "0".repeat(32)),
        );
        let lockfile = sandbox
            .run(&format!("lock {arguments} --platform windows-x86_64 -o -"))
            .ok()
            .omits("nsight_vse")
            .omits("Driver");
        expected.split(' ').fold(lockfile, |lockfile, name| {
            lockfile.says(&format!("- {name}_{line}\n"))
        });
    }
    sandbox
        .run("install 11.0 --components nvgraph --platform windows-x86_64")
        .exits(2)
        .says("there is no nvgraph");
    sandbox
        .run("install 12.6 --source network-installer --platform linux-x86_64")
        .exits(2)
        .says("only for Windows");
}

#[test]
fn a_jobs_calls_add_up_with_an_installer_but_not_across_sources() {
    let sandbox = with_unknown_release();
    sandbox.mirror.cuda("12.6.99", HOST);
    let set_up = |input| sandbox.action("main", &[("cuda-version", "12.6.99"), input]);
    let first = set_up(("components", "cublas"));
    let second = set_up(("components", "nvprof"));
    assert_eq!(second.outputs["cuda-path"], first.outputs["cuda-path"]);
    let calls = sandbox.take_calls();
    if cfg!(windows) {
        let last = calls.lines().last().unwrap();
        assert!(
            last.contains("cublas_12.6") && last.contains("nvprof_12.6"),
            "{calls}"
        );
    } else {
        assert_eq!(calls.lines().count(), 1, "{calls}");
    }

    let redist = set_up(("source", "redist"));
    assert_ne!(redist.outputs["cuda-path"], first.outputs["cuda-path"]);
    redist.run.says("it is from `installer`");
}

#[test]
fn every_release_from_9_2_has_a_plan() {
    let sandbox = Sandbox::new();
    for platform in ["linux-x86_64", "windows-x86_64"] {
        let releases = sandbox
            .run(&format!(
                "list <11.4.2 --newest-per minor --platform {platform}"
            ))
            .ok()
            .stdout;
        assert_eq!(releases.lines().count(), 9);
        for release in releases.lines() {
            assert!(
                component(
                    &sandbox.plan(&format!("{release} --platform {platform}")),
                    "installer"
                )["sha256"]
                    .is_string(),
                "{release}"
            );
        }
    }
}

#[test]
fn what_an_installer_installed_is_stored_and_cached_so_it_runs_once() {
    let (mut sandbox, service) = (
        with_unknown_release(),
        testkit::cache_service::CacheService::start(),
    );
    service
        .variables(true)
        .into_iter()
        .for_each(|(name, value)| _ = sandbox.set(name, value));
    let report = sandbox
        .set("SETUP_CUDA_CACHE", "true")
        .run("install 12.6.99 --components cublas --json")
        .json();
    assert!(
        component(&report, "installer")["verified-by"] == "md5" && report["nvcc-path"].is_string()
    );
    let calls = sandbox.take_calls();
    let flags = if cfg!(windows) {
        "installer -s nvcc_12.6 cudart_12.6 "
    } else {
        "installer --silent --override --toolkit --installpath="
    };
    assert!(
        calls.starts_with(flags) && !calls.contains("saw"),
        "{calls}"
    );
    assert!(sandbox.listed("staging").is_empty());

    sandbox.install("12.6.99 --components cublas");
    sandbox.use_new_root();
    assert_eq!(
        sandbox
            .run("install 12.6.99 --components cublas --json")
            .json()["cache-hit"],
        true
    );
    assert_eq!(sandbox.take_calls(), "");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn patches_follow_in_order_with_the_flags_of_their_era() {
    let sandbox = with_old_release("10.2", "10.2/Prod/docs/sidebar/md5sum2.txt");
    let toolkit = sandbox.install("--lockfile cuda.lock");
    assert_eq!(read(toolkit.join("patches.txt")), "patch-1patch-2");
    assert!(sandbox.take_calls().contains(if cfg!(windows) {
        "patch-2 -s\n"
    } else {
        "patch-2 --silent --toolkit --installpath="
    }));
    if cfg!(unix) {
        assert!(
            toolkit.join("lib64/libcudart.so").exists()
                && !toolkit.join("nsight-compute").exists()
                && !toolkit.join("bin/elsewhere").exists()
        );
        for (line, flag) in [
            ("9.2", "patch-1 --silent --accept-eula --installdir="),
            ("10.1", " --librarypath="),
        ] {
            let sandbox = with_old_release(line, "unused");
            sandbox.install("--lockfile cuda.lock");
            assert!(sandbox.take_calls().contains(flag), "{line}");
        }
    }
}

#[test]
fn nothing_unverified_is_run() {
    let sandbox = with_unknown_release();
    write(
        component(&sandbox.plan("12.6.99"), "installer")["url"]
            .as_str()
            .unwrap(),
        [installer(), b"\n".to_vec()].concat(),
    );
    sandbox.run("install 12.6.99").exits(1).says("wrong MD5");
    sandbox
        .run("lock 10.1.105 --platform linux-x86_64")
        .exits(2)
        .says("so it is not run");
    sandbox
        .run("lock 10.2 --platform linux-x86_64 -o -")
        .ok()
        .says("lacks a patch")
        .omits("patch-1");
    assert_eq!(sandbox.take_calls(), "");
}

#[test]
fn an_installer_that_hangs_or_does_nothing_is_an_error() {
    let mut sandbox = with_unknown_release();
    sandbox
        .set("STAND_IN_MODE", "nothing")
        .run("install 12.6.99")
        .exits(1)
        .says("it reported success, but");
    sandbox
        .set("STAND_IN_MODE", "hang")
        .set("SETUP_CUDA_INSTALLER_TIMEOUT", 5);
    sandbox
        .run("install 12.6.99")
        .exits(1)
        .says("hung, and was stopped after 5 s")
        .says("| the last line of the log");
    assert_no_survivor(&sandbox);
    assert!(sandbox.listed("store").is_empty());
    sandbox
        .set("STAND_IN_MODE", "")
        .set("SETUP_CUDA_INSTALLER_TIMEOUT", 60)
        .install("12.6.99");
}

#[cfg(unix)]
#[test]
fn an_interrupt_ends_the_installer_and_its_children() {
    let mut sandbox = with_unknown_release();
    let mut child = sandbox
        .set("STAND_IN_MODE", "hang")
        .command("install 12.6.99")
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    while !sandbox.path("calls.beats").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    crate::interruptions::interrupt(&mut child);
    assert_no_survivor(&sandbox);
}

#[cfg(all(windows, target_arch = "x86_64"))]
#[test]
fn exit_codes_are_decoded_and_an_earlier_install_is_noticed() {
    let sandbox = with_unknown_release();
    sandbox
        .run("install 12.6.99 --components cufft")
        .exits(1)
        .says("0xE0E00019: it does not know one of the subpackages");
    sandbox
        .run("install 12.6.99 --source network-installer")
        .ok()
        .omits("earlier install");
    assert!(
        sandbox
            .take_calls()
            .contains("network-installer -s nvcc_12.6")
    );
    let theirs = sandbox.path("system/NVIDIA GPU Computing Toolkit/CUDA/v12.6/theirs.txt");
    write(&theirs, "theirs");
    sandbox
        .run("install 12.6.99 --components cublas")
        .ok()
        .says("held an earlier install");
    assert_eq!(read(&theirs), "theirs");
    assert!(theirs.with_file_name("bin").join("nvcc.exe").is_file());
}

#[cfg(all(windows, target_arch = "x86_64"))]
#[test]
fn the_installer_leaves_nothing_under_program_files_even_if_it_fails() {
    let mut sandbox = with_unknown_release();
    let programs = sandbox.path("system");
    std::fs::create_dir(&programs).unwrap();
    sandbox.set("STAND_IN_MODE", "fail late");
    sandbox.run("install 12.6.99").exits(1);
    assert_eq!(programs.read_dir().unwrap().count(), 0);

    let toolkit = sandbox.set("STAND_IN_MODE", "").install("12.6.99");
    assert_eq!(read(toolkit.join("bin/nvcc.exe")), "x");
    assert_eq!(programs.read_dir().unwrap().count(), 0);
}

#[cfg(all(windows, target_arch = "x86_64"))]
#[test]
fn the_installers_nvtx_moves_into_the_toolkit_and_its_neighbours_stay() {
    let mut sandbox = sandbox("11.8");
    publish_with_md5_only(&sandbox, "11.8.99");
    let known = "nvcc cudart thrust nvtx nsight_nvtx cuda_profiler_api visual_studio_integration";
    sandbox.set("STAND_IN_KNOWS", known);
    sandbox.set("SETUP_CUDA_SOURCE", "installer");
    let neighbour = sandbox.path("system/NVIDIA Corporation/Other/theirs.txt");
    write(&neighbour, "theirs");

    let inputs = [("cuda", "11.8.99"), ("sub-packages", r#"["nsight_nvtx"]"#)];
    let step = sandbox.action("compat", &inputs);
    step.run.ok();
    let nvtx = std::path::Path::new(&step.env["NVTOOLSEXT_PATH"]);
    assert!(nvtx.starts_with(&step.outputs["cuda-path"]));
    assert_eq!(read(nvtx.join("lib/x64/nvToolsExt64_1.lib")), "x");
    assert!(!nvtx.with_file_name("Other").exists());
    assert!(
        !sandbox
            .path("system/NVIDIA Corporation/NvToolsExt")
            .exists()
    );
    assert_eq!(read(neighbour), "theirs");
}

#[test]
fn naming_nsight_nvtx_lists_its_subpackage_once_and_gives_another_package() {
    let sandbox = Sandbox::new();
    let line = "lock 11.3 --platform windows-x86_64 -o -";
    let plain = sandbox.run(line).ok().stdout;
    let named = sandbox.run(&format!("{line} --components nsight_nvtx"));
    let named = named.ok().stdout;
    assert_ne!(subpackages_of_11_3(&named), subpackages_of_11_3(&plain));
    assert_eq!(named.matches("- nsight_nvtx_11.3").count(), 1);
}

fn subpackages_of_11_3(lockfile: &str) -> Vec<&str> {
    let lines = lockfile.lines();
    lines.filter(|line| line.ends_with("_11.3")).collect()
}

#[cfg(unix)]
#[test]
fn what_the_runfile_changes_as_root_is_put_back() {
    let mut sandbox = with_unknown_release();
    sandbox.set("STAND_IN_MODE", "root");
    sandbox.stand_in("bin/ldconfig", Some(""));
    let link = sandbox.path("system/usr/local/cuda");
    let conf = sandbox.path("system/etc/ld.so.conf.d/cuda-12-6.conf");
    let other = conf.with_file_name("other.conf");
    write(&other, "/opt/other\n");

    sandbox.install("12.6.99");
    assert!(!link.is_symlink() && !conf.exists());
    let ldconfig = format!("ldconfig -X -r {}", sandbox.path("system").display());
    assert!(sandbox.take_calls().contains(&ldconfig));

    std::os::unix::fs::symlink("cuda-12.4", &link).unwrap();
    write(&conf, "/opt/theirs\n");
    sandbox.use_new_root();
    sandbox.install("12.6.99");
    assert_eq!(link.read_link().unwrap().to_str(), Some("cuda-12.4"));
    assert_eq!(read(conf), "/opt/theirs\n");
    assert_eq!(read(other), "/opt/other\n");
}

#[test]
fn a_lockfile_with_only_an_md5_does_not_match_another_release() {
    let sandbox = with_unknown_release();
    publish_with_md5_only(&sandbox, "12.6.98");
    sandbox.stand_in("bin/print", None);
    sandbox.run("lock 12.6.98").ok();
    sandbox.install("12.6.99");
    sandbox.run("env --lockfile cuda.lock").exits(2);
    let exec = sandbox
        .run("exec --lockfile cuda.lock -- print CUDA_PATH")
        .ok();
    assert!(exec.stdout.contains("12.6.98"), "{}", exec.stdout);
    sandbox.run("env --lockfile cuda.lock").ok().says("12.6.98");
}
