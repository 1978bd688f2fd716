//! Choosing MSVC, which is logic over Visual Studio's folders and so runs on every machine.

use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};

use testkit::visual_studio::{MSVC_14_29, MSVC_14_44, MSVC_14_51, VisualStudio};

#[cfg(windows)]
use crate::launcher::{has_launcher, passed_on};
use crate::sandbox::*;

const SELECTORS: [&str; 3] = [
    "VCToolsVersion",
    "CMAKE_GENERATOR",
    "CMAKE_GENERATOR_TOOLSET",
];

/// Each release, with the first `_MSC_VER` that it refuses.
const RELEASES: [(&str, u32); 4] = [
    ("11.4.99", 1930),
    ("12.2.99", 1940),
    ("12.6.99", 1950),
    ("13.2.99", 1960),
];

fn machine() -> Sandbox {
    let sandbox = Sandbox::new();
    for (label, limit) in RELEASES {
        publish(&sandbox, label, "windows-x86_64", limit);
    }
    sandbox
}

fn publish(sandbox: &Sandbox, label: &str, platform: &str, limit: u32) {
    let check = format!("#if _MSC_VER < 1910 || _MSC_VER >= {limit}\n");
    let nvcc = Archive::of(&["bin/nvcc.exe"]).file("include/crt/host_config.h", check);
    let release = sandbox.mirror.release("cuda", label, platform);
    release.add("cuda_nvcc", label, nvcc);
    release.add("cuda_cudart", label, Archive::of(&["lib/cudart.lib"]));
}

fn register(sandbox: &Sandbox, studios: &[&VisualStudio]) {
    let dirs: Vec<_> = studios.iter().map(|studio| text(&studio.0)).collect();
    sandbox.stand_in("bin/vswhere", Some(&dirs.join("\r\n")));
}

fn windows_latest() -> (Sandbox, VisualStudio) {
    let sandbox = machine();
    let studio = VisualStudio::of_2026(&sandbox.path("Visual Studio/18"));
    register(&sandbox, &[&studio]);
    (sandbox, studio)
}

fn set_up(sandbox: &Sandbox, cuda: &str, compiler: &str) -> Step {
    let inputs = [
        ("cuda-version", cuda),
        ("host-compiler", compiler),
        ("platform", "windows-x86_64"),
    ];
    sandbox.action("main", &inputs)
}

/// Gives later steps what this one exported, as a runner does.
fn carry_over(sandbox: &mut Sandbox, step: &Step) {
    for (name, value) in &step.env {
        sandbox.set(name, value);
    }
}

fn put_on_path(sandbox: &mut Sandbox, compiler: &Path) {
    let dirs = [compiler.parent().unwrap(), &sandbox.path("bin")];
    let path = join_paths(dirs).unwrap();
    sandbox.set("PATH", path.display());
}

fn text(path: &Path) -> String {
    path.display().to_string()
}

fn listed(step: &Step, name: &str) -> Vec<PathBuf> {
    split_paths(&step.env[name]).collect()
}

/// The cl.exe that later steps find.
fn on_path(step: &Step) -> Option<PathBuf> {
    let whole = step.env.get("PATH").into_iter().flat_map(split_paths);
    let dirs = step.path.iter().map(PathBuf::from).chain(whole);
    dirs.map(|dir| dir.join("cl.exe")).find(|cl| cl.is_file())
}

fn selectors(step: &Step) -> [Option<&str>; 3] {
    SELECTORS.map(|name| step.env.get(name).map(String::as_str))
}

/// What `auto` exports for a toolset that is not the default. On Windows the launcher takes their
/// place, and a toolkit that is made on another system has none.
fn unless_launched(selectors: [&str; 3]) -> [Option<&str>; 3] {
    selectors.map(|value| (!cfg!(windows)).then_some(value))
}

#[track_caller]
fn assert_sets_up(step: &Step, studio: &VisualStudio, version: &str) {
    let compiler = studio.compiler(version);
    assert_eq!(step.run.code, Some(0), "{}", step.run.all());
    assert_eq!(step.outputs["host-compiler"], text(&compiler));
    assert_eq!(on_path(step), Some(compiler));
    assert_eq!(
        listed(step, "INCLUDE")[0],
        studio.in_toolset(version, "include")
    );
    assert_eq!(
        listed(step, "LIB")[0],
        studio.in_toolset(version, "lib/x64")
    );
}

#[track_caller]
fn assert_leaves_msvc_alone(step: &Step) {
    assert_eq!(step.run.code, Some(0), "{}", step.run.all());
    for name in ["PATH", "INCLUDE", "LIB", "BASH_ENV"]
        .iter()
        .chain(&SELECTORS)
    {
        assert!(!step.env.contains_key(*name), "{name}");
    }
    assert_eq!(on_path(step), None);
}

#[test]
fn each_release_gets_the_newest_toolset_that_passes_both_checks() {
    let (sandbox, studio) = windows_latest();
    for (cuda, version, name) in [
        ("11.4.99", MSVC_14_29, "v142"),
        ("12.2.99", MSVC_14_29, "v142"),
        ("12.6.99", MSVC_14_44, "v143,version=14.44"),
    ] {
        let step = set_up(&sandbox, cuda, "");
        assert_sets_up(&step, &studio, version);
        assert_eq!(step.outputs["msvc-toolset"], name);
        let expected = [version, "Visual Studio 18 2026", name];
        assert_eq!(selectors(&step), unless_launched(expected));
        step.run
            .says(&format!("nvcc will use MSVC {version}"))
            .says("`host-compiler: none` leaves the choice")
            .omits("::warning");
    }

    // CUDA accepts this compiler, but its standard library does not accept CUDA.
    studio.add_toolset("14.45.1", [12, 8]);
    assert_sets_up(&set_up(&sandbox, "12.6.99", "install"), &studio, MSVC_14_44);
}

#[test]
fn a_default_that_fits_is_only_put_on_the_search_paths() {
    let (mut sandbox, studio) = windows_latest();
    studio.add_toolset("14.52.1", [13, 2]);
    let mine = sandbox.path("mine");
    sandbox.set("INCLUDE", text(&mine));
    let step = set_up(&sandbox, "13.2.99", "auto");
    assert_sets_up(&step, &studio, MSVC_14_51);
    assert_eq!(step.outputs["msvc-toolset"], "v145");
    assert_eq!(selectors(&step), [None; 3]);
    for name in [
        "NVCC_CCBIN",
        "CUDAHOSTCXX",
        "VCINSTALLDIR",
        "VSCMD_ARG_TGT_ARCH",
    ] {
        assert!(!step.env.contains_key(name), "{name}");
    }
    assert_eq!(listed(&step, "INCLUDE").last(), Some(&mine));
    assert_eq!(listed(&step, "PATH").last(), Some(&sandbox.path("bin")));
}

#[test]
fn every_visual_studio_is_searched() {
    let sandbox = machine();
    let old = VisualStudio::of_2022(&sandbox.path("2022"));
    let new = VisualStudio::new(&sandbox.path("18"), "v180", MSVC_14_51);
    new.add_toolset(MSVC_14_51, [13, 2]);
    register(&sandbox, &[&new, &old]);
    let step = set_up(&sandbox, "12.6.99", "");
    assert_sets_up(&step, &old, MSVC_14_44);
    let expected = [MSVC_14_44, "Visual Studio 17 2022", "v143"];
    assert_eq!(selectors(&step), unless_launched(expected));

    new.add_toolset(MSVC_14_44, [12, 4]);
    assert_sets_up(&set_up(&sandbox, "12.6.99", ""), &new, MSVC_14_44);
}

#[test]
fn the_compiler_is_for_the_host_and_the_target() {
    let (sandbox, studio) = windows_latest();
    publish(&sandbox, "13.2.99", "windows-arm64", 1960);
    let chosen = |platform: &str| {
        let inputs = [
            ("cuda-version", "13.2.99"),
            ("platform", platform),
            ("target", "windows-arm64"),
        ];
        let step = sandbox.action("main", &inputs);
        assert_eq!(
            listed(&step, "LIB")[0],
            studio.in_toolset(MSVC_14_44, "lib/arm64")
        );
        on_path(&step).unwrap()
    };
    let cross = studio.add_compiler(MSVC_14_44, "Hostx64", "arm64");
    assert_eq!(chosen("windows-arm64"), cross);
    let native = studio.add_compiler(MSVC_14_44, "Hostarm64", "arm64");
    assert_eq!(chosen("windows-arm64"), native);
    assert_eq!(chosen("windows-x86_64"), cross);
}

#[test]
fn where_none_fits_the_warning_says_what_is_installed_and_what_would_do() {
    let sandbox = machine();
    let studio = VisualStudio::new(&sandbox.path("18"), "v180", MSVC_14_51);
    studio.add_toolset(MSVC_14_51, [13, 2]);
    register(&sandbox, &[&studio]);
    for (cuda, limit, wanted) in [("12.6.99", "14.49", "14.44"), ("12.2.99", "14.39", "14.29")] {
        let step = set_up(&sandbox, cuda, "");
        assert_sets_up(&step, &studio, MSVC_14_51);
        step.run.says("::warning").says(&format!(
            "which takes up to {limit}: this machine has {MSVC_14_51}; add MSVC {wanted} \
             with the Visual Studio Installer, or run on windows-2022 or windows-latest"
        ));
    }
}

#[test]
fn a_toolset_is_named_as_people_write_it() {
    let (sandbox, studio) = windows_latest();
    studio.add_toolset("14.30.30705", [10, 1]);
    studio.add_toolset("14.39.33519", [11, 6]);
    for (typed, version) in [
        ("14.29", MSVC_14_29),
        (" '14.29.30133' ", MSVC_14_29),
        ("14.29.16.11", MSVC_14_29),
        ("V142", MSVC_14_29),
        ("MSVC 14.2", MSVC_14_29),
        ("14.3", "14.30.30705"),
        ("v143", MSVC_14_44),
        ("v143,version=14.39", "14.39.33519"),
    ] {
        let step = set_up(&sandbox, "12.6.99", typed);
        assert_sets_up(&step, &studio, version);
        assert_eq!(step.env["VCToolsVersion"], version, "{typed}");
    }
    sandbox
        .run("env 12.6.99 --platform windows-x86_64 --shell pwsh")
        .ok()
        .says("$env:VCToolsVersion = '14.39.33519'");
    assert_sets_up(&set_up(&sandbox, "12.2.99", "v143"), &studio, "14.39.33519");

    let unfit = set_up(&sandbox, "12.6.99", "14.51");
    assert_sets_up(&unfit, &studio, MSVC_14_51);
    unfit.run.says("is too new").says("use MSVC 14.44.35207");
}

#[test]
fn a_toolset_that_cannot_be_had_is_an_error() {
    let (mut sandbox, _) = windows_latest();
    set_up(&sandbox, "12.6.99", "14.38")
        .run
        .exits(2)
        .says("MSVC 14.38 is not installed")
        .says("has 14.51.36231, 14.44.35207, 14.29.30133");
    sandbox
        .run("install 12.6.99 --platform linux-x86_64 --host-compiler v142")
        .exits(2)
        .says("is an MSVC toolset, not for linux-x86_64");
    sandbox.set("VCToolsVersion", MSVC_14_44);
    set_up(&sandbox, "12.6.99", "14.44").run.ok();
    set_up(&sandbox, "12.6.99", "14.29")
        .run
        .exits(2)
        .says("another MSVC is set up already");
}

#[test]
fn none_leaves_everything_alone_in_both_actions() {
    let (sandbox, _) = windows_latest();
    let inputs = [
        ("cuda", "12.6.99"),
        ("host-compiler", "none"),
        ("platform", "windows-x86_64"),
    ];
    for step in [
        set_up(&sandbox, "12.6.99", "none"),
        sandbox.action("compat", &inputs),
    ] {
        assert_leaves_msvc_alone(&step);
        assert_eq!(step.outputs["host-compiler"], "");
        assert_eq!(step.outputs["msvc-toolset"], "");
    }
}

#[test]
fn a_developer_shell_is_checked_and_left_alone() {
    let (mut sandbox, studio) = windows_latest();
    sandbox.set("VSCMD_VER", "18.0");
    let x86 = studio.in_toolset(MSVC_14_44, "bin/Hostx64/x86/cl.exe");
    for (compiler, problem) in [
        (studio.compiler(MSVC_14_29), None),
        (
            studio.compiler(MSVC_14_51),
            Some("is too new for CUDA 12.6"),
        ),
        (x86, Some("is set up for x86, and not for x64")),
    ] {
        put_on_path(&mut sandbox, &compiler);
        let step = set_up(&sandbox, "12.6.99", "");
        assert_leaves_msvc_alone(&step);
        assert_eq!(step.outputs["host-compiler"], text(&compiler));
        match problem {
            Some(problem) => step.run.says("::warning").says(problem),
            None => step.run.omits("::warning"),
        };
    }
}

#[test]
fn the_users_own_variables_are_followed() {
    let (mut sandbox, studio) = windows_latest();
    sandbox.set("VCToolsVersion", "14.29");
    let step = set_up(&sandbox, "12.6.99", "");
    assert_sets_up(&step, &studio, MSVC_14_29);
    assert_eq!(selectors(&step), [None; 3]);

    sandbox.set("VCToolsVersion", "14.38.1");
    let step = set_up(&sandbox, "12.6.99", "");
    assert_leaves_msvc_alone(&step);
    step.run
        .says("VCToolsVersion is 14.38.1, which is not installed");

    sandbox.set("VCToolsVersion", "");
    sandbox.set("CMAKE_GENERATOR", "Ninja");
    let folder = studio.in_toolset(MSVC_14_29, "bin/Hostx64/x64");
    sandbox.set("NVCC_CCBIN", text(&folder));
    let step = set_up(&sandbox, "12.6.99", "");
    assert_sets_up(&step, &studio, MSVC_14_29);
    assert_eq!(selectors(&step), [Some(MSVC_14_29), None, None]);
    assert!(!step.env.contains_key("NVCC_CCBIN"));
}

#[cfg(unix)]
#[test]
fn a_compiler_whose_path_has_a_space_reaches_an_old_nvcc_through_path() {
    let (sandbox, studio) = windows_latest();
    let portable = sandbox.path("my tools/cl.exe");
    write(&portable, "");
    for compiler in [studio.compiler(MSVC_14_29), portable] {
        let step = set_up(&sandbox, "12.2.99", &text(&compiler));
        assert_eq!(step.env["CUDAHOSTCXX"], text(&compiler));
        assert!(!step.env.contains_key("NVCC_PREPEND_FLAGS"));
        assert_eq!(on_path(&step), Some(compiler));
    }
}

#[test]
fn a_second_use_undoes_the_first() {
    let (mut sandbox, studio) = windows_latest();
    let first = set_up(&sandbox, "11.4.99", "14.29");
    carry_over(&mut sandbox, &first);
    // The default is named, since an emptied variable would hide every toolset from cargo.
    for (cuda, version, name) in [
        ("12.6.99", MSVC_14_44, "v143,version=14.44"),
        ("13.2.99", MSVC_14_51, "v145"),
        ("12.6.99", MSVC_14_44, "v143,version=14.44"),
    ] {
        let step = set_up(&sandbox, cuda, version);
        assert_sets_up(&step, &studio, version);
        let expected = [version, "Visual Studio 18 2026", name];
        assert_eq!(selectors(&step), expected.map(Some));
        assert!(step.env.values().all(|value| !value.contains(MSVC_14_29)));
        carry_over(&mut sandbox, &step);
    }
    let last = set_up(&sandbox, "12.6.99", "none");
    assert_eq!(on_path(&last), None);
    assert!(listed(&last, "PATH").contains(&sandbox.path("bin")));
    assert_eq!([&last.env["INCLUDE"], &last.env["LIB"]], ["", ""]);
    assert_eq!(last.env["VCToolsVersion"], MSVC_14_51);
}

#[test]
fn a_shell_that_is_opened_later_wins_and_survives_a_second_use() {
    let (mut sandbox, studio) = windows_latest();
    let first = set_up(&sandbox, "12.6.99", "14.44");
    // A runner keeps the folders of GITHUB_PATH in front of any PATH that a later step exports.
    assert!(first.path.iter().all(|dir| !dir.contains("MSVC")));
    carry_over(&mut sandbox, &first);

    // vcvars obeys VCToolsVersion, and so has the same folders.
    sandbox.set("VSCMD_VER", "18.0");
    let second = set_up(&sandbox, "13.2.99", "");
    assert_sets_up(&second, &studio, MSVC_14_44);
    assert!(!second.env.contains_key("VCToolsVersion"));
}

#[cfg(unix)]
#[test]
fn bash_finds_the_linker_beside_the_compiler() {
    let (mut sandbox, _) = windows_latest();
    std::fs::create_dir(sandbox.path("$odd temp")).unwrap();
    sandbox.set("RUNNER_TEMP", text(&sandbox.path("$odd temp")));
    let step = set_up(&sandbox, "12.6.99", "");
    sandbox.stand_in("git/link.exe", None);
    sandbox.stand_in("msvc/link.exe", None);
    sandbox.stand_in("msvc/cl.exe", None);
    let linker = |folders: &[&str]| {
        let output = std::process::Command::new("/bin/bash")
            .args(["--norc", "-euc", "type -P link.exe"])
            .env("BASH_ENV", &step.env["BASH_ENV"])
            .env(
                "PATH",
                join_paths(folders.iter().map(|dir| sandbox.path(dir))).unwrap(),
            )
            .output();
        PathBuf::from(Run::from(output.unwrap()).ok().all().trim())
    };
    assert_eq!(linker(&["git", "msvc"]), sandbox.path("msvc/link.exe"));
    assert_eq!(linker(&["git"]), sandbox.path("git/link.exe"));

    sandbox.set("BASH_ENV", "mine");
    assert!(!set_up(&sandbox, "12.6.99", "").env.contains_key("BASH_ENV"));
}

/// It reads the machine's SDK. Under Wine, `cargo xtask cross` registers one.
#[cfg(windows)]
#[test]
fn the_windows_sdk_comes_with_the_toolset() {
    let (sandbox, _) = windows_latest();
    let step = set_up(&sandbox, "12.6.99", "");
    let has = |name: &str, end: &str| listed(&step, name).iter().any(|dir| dir.ends_with(end));
    assert!(has("INCLUDE", "ucrt") && has("INCLUDE", "um"));
    assert!(has("LIB", "ucrt/x64") && has("LIB", "um/x64"));
    assert!(step.env["PATH"].contains("Windows Kits"));
    assert_eq!(step.env["PATH"].matches(MSVC_14_44).count(), 1);
}

#[cfg(windows)]
#[test]
fn a_machine_without_msvc_is_told_so() {
    let step = set_up(&machine(), "12.6.99", "");
    assert_leaves_msvc_alone(&step);
    step.run.says("nvcc needs MSVC").says("add MSVC 14.44");
}

#[cfg(unix)]
#[test]
fn without_a_launcher_a_variable_asks_for_the_conforming_preprocessor() {
    let (sandbox, _) = windows_latest();
    let flags = |cuda| set_up(&sandbox, cuda, "").env.remove("NVCC_PREPEND_FLAGS");
    assert_eq!(flags("13.2.99").unwrap(), "-Xcompiler /Zc:preprocessor");
    assert_eq!(flags("12.6.99"), None);
}

#[cfg(windows)]
#[test]
fn the_launcher_asks_for_the_conforming_preprocessor_unless_the_caller_has_chosen() {
    let (sandbox, _) = windows_latest();
    let toolkit = PathBuf::from(&set_up(&sandbox, "13.2.99", "").outputs["cuda-path"]);
    for (given, expected) in [
        ("k.cu", "-Xcompiler /Zc:preprocessor k.cu"),
        (
            "-Xcompiler=-Zc:preprocessor-",
            "-Xcompiler=-Zc:preprocessor-",
        ),
    ] {
        let expected = format!("--use-local-env {expected}");
        assert_eq!(passed_on(&sandbox, &toolkit, given), expected);
    }
    sandbox.start_job();
    let left_alone = set_up(&sandbox, "13.2.99", "none");
    assert!(!has_launcher(Path::new(&left_alone.outputs["cuda-path"])));
}

#[cfg(windows)]
#[test]
fn the_launcher_gives_nvcc_the_chosen_toolset_whatever_the_build_tool_took() {
    let (mut sandbox, studio) = windows_latest();
    let toolkit = PathBuf::from(&set_up(&sandbox, "12.6.99", "").outputs["cuda-path"]);
    let [older, chosen, default] =
        [MSVC_14_29, MSVC_14_44, MSVC_14_51].map(|version| studio.compiler(version));
    let ccbin = |path: &Path| format!("-ccbin {}", text(path).replace(' ', "~"));
    let include = text(&studio.in_toolset(MSVC_14_44, "include"));
    let replaced = format!(
        "--use-local-env -ccbin {} INCLUDE={include};",
        text(&chosen)
    );
    sandbox
        .set("STAND_IN_SHOWS", "INCLUDE")
        .set("INCLUDE", "theirs");

    let alone = passed_on(&sandbox, &toolkit, "");
    assert!(
        alone.starts_with(&format!("--use-local-env INCLUDE={include};")),
        "{alone}"
    );
    assert!(alone.ends_with(";theirs"));
    // MSBuild names a folder, cargo a file, and setuptools puts its choice on PATH.
    for named in [default.parent().unwrap(), &default] {
        assert!(passed_on(&sandbox, &toolkit, &ccbin(named)).starts_with(&replaced));
    }
    put_on_path(&mut sandbox, &default);
    assert!(passed_on(&sandbox, &toolkit, "").starts_with(&replaced));
    let allowed = passed_on(&sandbox, &toolkit, "-allow-unsupported-compiler");
    assert_eq!(allowed, "-allow-unsupported-compiler INCLUDE=theirs");

    sandbox.set("STAND_IN_SHOWS", "VCToolsVersion");
    let expected = format!("-ccbin {} VCToolsVersion={MSVC_14_29}", text(&older));
    assert_eq!(passed_on(&sandbox, &toolkit, &ccbin(&older)), expected);
}

#[test]
fn a_program_that_links_libnvvm_finds_its_dll() {
    let sandbox = machine();
    let release = sandbox.mirror.release("cuda", "13.2.99", "windows-x86_64");
    release.add(
        "libnvvm",
        "1",
        Archive::of(&["nvvm/bin/x64/nvvm64_40_0.dll"]),
    );
    let step = set_up(&sandbox, "13.2.99", "");
    let has_dll = |dir: &String| Path::new(dir).join("nvvm64_40_0.dll").exists();
    assert!(step.path.iter().any(has_dll));
}
