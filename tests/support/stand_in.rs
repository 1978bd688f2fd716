//! Stands in for the programs that setup-cuda runs, on every system. Its file name says which.

use std::env::{self, var};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, exit};
use std::time::Duration;

fn main() {
    let program = env::current_exe().unwrap();
    let name = program.file_stem().unwrap().to_str().unwrap();
    let arguments: Vec<String> = env::args().skip(1).collect();
    if arguments == ["beat"] {
        beat();
    }
    let secrets = env::vars()
        .filter(|(name, _)| name.contains("TOKEN"))
        .map(|(name, _)| format!(" saw {name}"));
    append(
        &var("STAND_IN_LOG").unwrap(),
        &format!(
            "{name} {}{}\n",
            arguments.join(" "),
            secrets.collect::<String>()
        ),
    );
    match (
        name,
        std::fs::read_to_string(program.with_file_name(format!("{name}.says"))),
    ) {
        (_, Ok(text)) => println!("{text}"),
        ("nvcc-setup-cuda-original", _) if var("STAND_IN_COMPILES").is_ok() => compile(&arguments),
        ("nvcc-setup-cuda-original", _) => nvcc(&arguments),
        ("cpp", _) => print!("{}", preprocess(arguments.last().unwrap())),
        ("pip", _) => pip(&arguments),
        ("print", _) => println!("{}", var(&arguments[0]).unwrap_or_else(|_| exit(7))),
        ("installer" | "network-installer", _) => installer(&arguments),
        (patch, _) => append(installed().join("patches.txt").to_str().unwrap(), patch),
    }
}

/// Prints its arguments, a line each, and the variables in STAND_IN_SHOWS. It copies its input to
/// its errors, and exits with STAND_IN_STATUS.
fn nvcc(arguments: &[String]) {
    for argument in arguments {
        println!("{argument}");
    }
    for name in var("STAND_IN_SHOWS").unwrap_or_default().split_whitespace() {
        println!("{name}={}", var(name).unwrap_or_default());
    }
    std::io::copy(&mut std::io::stdin(), &mut std::io::stderr()).unwrap();
    if var("STAND_IN_MODE").as_deref() == Ok("hang") {
        beat();
    }
    exit(var("STAND_IN_STATUS").map_or(0, |status| status.parse().unwrap()))
}

/// Compiles `NAME.cu` to `NAME.ptx`, which is its preprocessed text, and writes `NAME.d`. The source
/// can order it to `fail`, to `hang`, to `skip` writing, or to `edit` a file meanwhile.
fn compile(arguments: &[String]) {
    let Some(source) = arguments.iter().find(|word| word.ends_with(".cu")) else {
        return;
    };
    let (output, dependencies) = (source.replace(".cu", ".ptx"), source.replace(".cu", ".d"));
    if arguments.contains(&"--dryrun".to_owned()) {
        let temporary = format!("/tmp/tmpxft_{:08x}_00000000-1.ii", std::process::id());
        eprintln!("#$ cpp -E -Ifirst -Isecond {source} -o {temporary}");
        eprintln!("#$ -- Filter Dependencies -- > {dependencies}");
        eprintln!("#$ cicc {temporary} -o {output}");
        return;
    }
    let text = preprocess(source);
    for line in text.lines() {
        match line.split_once(' ').unwrap_or((line, "")) {
            ("fail", _) => exit(3),
            ("hang", _) => beat(),
            ("skip", _) => return,
            ("edit", file) => append(file, "edited\n"),
            _ => {}
        }
    }
    std::fs::write(&output, preprocess(source)).unwrap();
    std::fs::write(dependencies, format!("{output}: {source}\n")).unwrap();
    println!("compiled {source}");
    eprintln!("a warning");
}

/// A line `include FILE` stands for `first/FILE`, or else for `second/FILE`.
fn preprocess(file: &str) -> String {
    let mut text = format!("# 1 {file:?}\n");
    for line in std::fs::read_to_string(file).unwrap().lines() {
        match line.strip_prefix("include ") {
            Some(name) if Path::new("first").join(name).exists() => {
                text += &preprocess(&format!("first/{name}"));
            }
            Some(name) => text += &preprocess(&format!("second/{name}")),
            None => text += &format!("{line}\n"),
        }
    }
    text
}

fn append(path: &str, text: &str) {
    std::fs::create_dir_all(Path::new(path).parent().unwrap()).unwrap();
    std::fs::File::options()
        .append(true)
        .create(true)
        .open(path)
        .unwrap()
        .write_all(text.as_bytes())
        .unwrap();
}

/// Shows that it is alive, for a minute at most.
fn beat() -> ! {
    for _ in 0..1200 {
        append(&format!("{}.beats", var("STAND_IN_LOG").unwrap()), ".");
        std::thread::sleep(Duration::from_millis(50));
    }
    exit(0)
}

/// Serves the files `<project>-<version>.whl` in STAND_IN_WHEELS.
fn pip(arguments: &[String]) {
    let index = PathBuf::from(var("STAND_IN_WHEELS").unwrap());
    if arguments == ["--version"] {
        return println!("pip 25.0 from a stand-in");
    }
    if let Ok(message) = var("STAND_IN_PIP_ERROR") {
        eprintln!("{message}");
        exit(1);
    }
    // Each of these makes the real pip fail, or answer in another form.
    for name in ["CONSTRAINT", "REQUIREMENT", "REQUIRE_HASHES", "JSON"] {
        let value = var(format!("PIP_{name}")).unwrap_or_default();
        assert!(["", "0", "/dev/null", "nul"].contains(&&*value), "{name}");
    }
    if arguments[0] == "index" {
        return pip_versions(&index, &arguments[2]);
    }
    // Like pip, it downloads all to temporary folders, and only then saves them.
    let mut downloaded = Vec::new();
    for requirement in arguments {
        let Some((project, version)) = requirement.split_once("==") else {
            continue;
        };
        let Ok(wheel) = std::fs::read(index.join(format!("{project}-{version}.whl"))) else {
            pip_finds_nothing();
        };
        let dir = Path::new(&var("TMPDIR").unwrap()).join(format!("pip-unpack-{project}"));
        let name = format!("{}-{version}-py3-none-any.whl", project.replace('-', "_"));
        std::fs::create_dir(&dir).unwrap();
        std::fs::write(dir.join(&name), wheel).unwrap();
        downloaded.push((dir, name));
    }
    if var("STAND_IN_MODE").as_deref() == Ok("hang") {
        beat();
    }
    let saved = &arguments[arguments.iter().position(|word| word == "--dest").unwrap() + 1];
    std::fs::create_dir(saved).unwrap();
    for (dir, name) in downloaded {
        std::fs::copy(dir.join(&name), Path::new(saved).join(&name)).unwrap();
        std::fs::remove_dir_all(dir).unwrap();
    }
}

fn pip_versions(index: &Path, project: &str) {
    let mut versions = Vec::new();
    for entry in std::fs::read_dir(index).into_iter().flatten() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        if let Some(rest) = name.strip_prefix(&format!("{project}-")) {
            versions.push(rest.replace(".whl", ""));
        }
    }
    if versions.is_empty() {
        pip_finds_nothing();
    }
    println!("Available versions: {}", versions.join(", "));
}

fn pip_finds_nothing() -> ! {
    eprintln!("ERROR: No matching distribution found");
    exit(1)
}

fn installed() -> PathBuf {
    Path::new(&var("ProgramFiles").unwrap()).join(format!(
        "NVIDIA GPU Computing Toolkit/CUDA/v{}",
        var("STAND_IN_LINE").unwrap()
    ))
}

/// NVIDIA's Windows installer, with the subpackages in STAND_IN_KNOWS.
fn installer(arguments: &[String]) {
    let log = arguments
        .iter()
        .find_map(|word| word.strip_prefix("-log:"))
        .unwrap();
    append(
        &format!("{log}/LOG.setup.exe.log"),
        "the last line of the log\n",
    );
    let subpackages: Vec<_> = arguments
        .iter()
        .filter(|word| !word.starts_with('-'))
        .collect();
    assert!(arguments[0] == "-s" && arguments.contains(&"-n".into()) && !subpackages.is_empty());
    match var("STAND_IN_MODE").as_deref() {
        Ok("hang") => drop(
            Command::new(env::current_exe().unwrap())
                .arg("beat")
                .status(),
        ),
        Ok("nothing") => return,
        _ => {}
    }
    let (known, line) = (
        var("STAND_IN_KNOWS").unwrap(),
        var("STAND_IN_LINE").unwrap(),
    );
    if !subpackages.iter().all(|asked| {
        known
            .split(' ')
            .any(|name| **asked == format!("{name}_{line}"))
    }) {
        exit(0xE0E0_0019_u32 as i32);
    }
    for file in subpackages
        .iter()
        .map(|name| format!("include/{name}.h"))
        .chain(["bin/nvcc.exe".into()])
    {
        append(installed().join(file).to_str().unwrap(), "x");
    }
    if subpackages.contains(&&format!("nsight_nvtx_{line}")) {
        let programs = var("ProgramFiles").unwrap();
        let library = "NVIDIA Corporation/NvToolsExt/lib/x64/nvToolsExt64_1.lib";
        append(&format!("{programs}/{library}"), "x");
    }
    if var("STAND_IN_MODE").as_deref() == Ok("fail late") {
        exit(1);
    }
}
