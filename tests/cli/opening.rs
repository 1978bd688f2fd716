//! `env`, `exec` and `doctor` only read a toolkit.

use crate::jobs::{HEADER, append};
use crate::sandbox::*;

#[test]
fn an_edited_install_dir_opens_as_it_is_with_no_root_and_no_server() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    sandbox.stand_in("bin/print", None);
    let dir = sandbox.install("13.0.99 curand --install-dir d");
    append(&dir.join(HEADER), " edited");
    sandbox.use_new_root();
    let server = sandbox.serve();
    let again = sandbox.run("install 13.0.99 curand --install-dir d");
    again.ok().says("Keeping your changes");
    assert!(!requested(&server).contains("cu"));

    delete(&dir.join("include/curand.h"));
    let before = tree_of(&dir);
    sandbox.use_new_root();
    let shown = dir.to_str().unwrap();
    sandbox.run("env --install-dir d").ok().says(shown);
    let exec = "exec 13.0.99 --install-dir d -- print CUDA_PATH";
    sandbox.run(exec).ok().says(shown);
    sandbox
        .run("doctor --install-dir d")
        .says("2 missing or changed");
    assert_eq!(tree_of(&dir), before);
    assert_eq!(requested(&server), "");
    assert!(!sandbox.path("root").exists());
}

#[test]
fn a_damaged_shared_toolkit_is_an_error_that_names_install() {
    let (sandbox, _) = Sandbox::with_cuda();
    let header = sandbox.install("13.0.99").join(HEADER);
    delete(&header);
    for line in ["env", "exec -- nvcc", "exec 13.0.99 -- nvcc"] {
        let run = sandbox.run(line).exits(1).says("cuda_runtime.h");
        run.says("hint: run `setup-cuda install` again");
    }
    assert!(!header.exists());
    sandbox.install("13.0.99");
    sandbox.run("env").ok();
}

#[cfg(unix)]
#[test]
fn a_host_compiler_is_for_one_command_only() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.stand_in("bin/print", None);
    sandbox.stand_in("bin/g++-11", Some("gcc version 11.1.0"));
    sandbox.stand_in("bin/g++", Some("gcc version 12.1.0"));
    let dir = sandbox.install("13.0.99 --install-dir d");
    let before = tree_of(&dir);
    let exec = "exec --install-dir d --host-compiler g++-11 -- print NVCC_CCBIN";
    let printed = sandbox.run(exec).ok().stdout;
    assert_eq!(printed.trim(), sandbox.path("bin/g++-11").to_str().unwrap());
    assert_eq!(tree_of(&dir), before);
    sandbox.run("env --install-dir d").ok().omits("g++-11");
}

#[cfg(unix)]
#[test]
fn an_option_that_needs_other_files_never_changes_an_install_dir() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.stand_in("bin/print", None);
    sandbox.stand_in("bin/g++-11", Some("gcc version 11.1.0"));
    let dir = sandbox.install("13.0.99 --install-dir d --host-compiler g++-11");
    let before = tree_of(&dir);
    let exec = "exec 13.0.99 --host-compiler none -- print CUDA_PATH";
    sandbox
        .run(&exec.replace(" -- ", " --install-dir d -- "))
        .exits(2)
        .says("`--host-compiler` needs other files");
    let more = "exec 13.0.99 curand --install-dir d -- print CUDA_PATH";
    sandbox.run(more).exits(2).says("run `setup-cuda install`");
    assert_eq!(tree_of(&dir), before);

    sandbox.install("13.0.99 --host-compiler g++-11");
    let plain = sandbox.run(exec).ok().stdout;
    assert!(read(format!("{}/bin/nvcc", plain.trim())).contains("echo nvcc"));
}

#[cfg(unix)]
#[test]
fn a_copy_of_any_toolkit_is_the_users() {
    use crate::jobs::{dir_of, end_job, set_up};

    let (sandbox, _) = Sandbox::with_cuda();
    let step = set_up(&sandbox, "");
    let originals = [dir_of(&step), sandbox.install("13.0.99")];
    end_job(&sandbox, &[&step]);
    let mut copies = Vec::new();
    for (number, original) in originals.iter().enumerate() {
        let beside = format!("{}-2", original.display());
        for copy in [sandbox.path(&format!("work/kept-{number}")), beside.into()] {
            let mut cp = std::process::Command::new("cp");
            assert!(
                cp.arg("-a")
                    .arg(original)
                    .arg(&copy)
                    .status()
                    .unwrap()
                    .success()
            );
            append(&copy.join(HEADER), " edited");
            let variables = sandbox.run(&format!("env --install-dir {}", copy.display()));
            variables
                .ok()
                .says(&format!("CUDA_PATH='{}'", copy.display()));
            copies.push(copy);
        }
    }
    let steps = [
        set_up(&sandbox, "components=cublas"),
        set_up(&sandbox, "components=-cublas"),
    ];
    end_job(&sandbox, &[&steps[0], &steps[1]]);
    sandbox.run("prune --max-size 0").ok();
    for copy in copies {
        assert!(read(copy.join(HEADER)).ends_with(" edited"));
    }
}
