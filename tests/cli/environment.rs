use crate::sandbox::*;

#[test]
fn exec_runs_with_the_toolkits_variables_and_passes_on_the_exit_code() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.mirror.cuda("12.6.99", HOST);
    sandbox.stand_in("bin/print", None);
    sandbox
        .run("exec -- print CUDA_PATH")
        .exits(2)
        .says("run `setup-cuda install` first");
    let printed = |arguments: &str| {
        sandbox
            .run(&format!("exec {arguments} -- print CUDA_HOME"))
            .ok()
            .stdout
            .trim()
            .to_owned()
    };
    let (new, old) = (printed("13.0.99"), sandbox.install("12.6.99"));
    assert!(new.contains("13.0.99"));
    assert_eq!(
        [printed(""), printed("13"), printed("")],
        [old.to_str().unwrap(), &new, &new]
    );
    assert_ne!(printed("13.0.99 --components cublas"), new);
    sandbox.install("12.6.99 --components -compiler,cudart");
    assert_eq!(printed("12"), old.to_str().unwrap());
    sandbox.run("exec -- print UNSET").exits(7);
    sandbox
        .run("exec -- nothing")
        .exits(1)
        .says("cannot run nothing");
    sandbox
        .run("env 11")
        .exits(2)
        .says("no matching toolkit of CUDA 11");
}

#[cfg(unix)]
#[test]
fn lists_keep_the_users_entries_and_a_second_toolkit_replaces_the_first() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    sandbox.mirror.cuda("12.6.99", HOST);
    sandbox.mirror.release("nccl", "2.28.3-cuda13.0", HOST).add(
        "nccl",
        "2.28.3",
        Archive::of(&["include/nccl.h"]),
    );
    sandbox
        .set(
            "SETUP_CUDA_ROOT",
            sandbox.path("it's $HOME `x` ##[y]").display(),
        )
        .set("LD_LIBRARY_PATH", ":/mine::/mine")
        .set("LDFLAGS", "-s");
    let (first, second) = (
        sandbox.install("13.0.99 --components nccl"),
        sandbox.install("12.6.99"),
    );
    let script = r#"for v in 13 12 12; do eval "$("$0" env $v --shell bash)"; done
        printf '%s\n' "$LD_LIBRARY_PATH" "$LIBRARY_PATH" "${NCCL_HOME-unset}" "$CUDA_PATH_V13_0" "${LDFLAGS%% *}" "${PATH%%:*}""#;
    let mut shell = sandbox.command_of(std::process::Command::new("/bin/sh"), "-c");
    let printed = Run::from(shell.arg(script).arg(BINARY).output().unwrap())
        .ok()
        .stdout;
    let (first, second) = (first.display(), second.display());
    assert_eq!(
        printed,
        format!(
            "{second}/lib64::/mine::/mine\n{second}/lib64/stubs:{second}/linkable/lib\nunset\n{first}\n-s\n{second}/bin\n"
        )
    );
    sandbox.run("env").ok().omits("##[");
    sandbox
        .run("env --shell fish")
        .ok()
        .says(r"set -gx CUDA_PATH '")
        .says(r"it\'s");
    sandbox
        .run("env --shell pwsh")
        .ok()
        .says("$env:CUDA_PATH = '")
        .says("it''s");
    sandbox
        .run("env --prefix /host/")
        .ok()
        .says("CUDA_HOME='/host/")
        .says(":/mine'");
    sandbox
        .run("env --update-environment -LD_LIBRARY_PATH")
        .ok()
        .omits("LD_LIBRARY_PATH")
        .says("CUDACXX");
}
