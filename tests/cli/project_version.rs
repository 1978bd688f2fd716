//! The version follows the project: its files, and its PyTorch.

use crate::sandbox::*;

fn with_two_releases() -> Sandbox {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.mirror.cuda("12.6.99", HOST);
    sandbox
}

fn install_pytorch(sandbox: &Sandbox, cuda: &str) {
    let dir = sandbox.path("site/torch");
    let source = format!("__version__ = '2.8.0'\ncuda: Optional[str] = {cuda}\nhip = '6.4'\n");
    write(dir.join("version.py"), source);
    sandbox.stand_in(
        "bin/python",
        Some(&format!("folder: {}\r\n", dir.display())),
    );
}

#[test]
fn torch_means_the_cuda_of_the_installed_pytorch() {
    let sandbox = with_two_releases();
    let install = || sandbox.run("install torch --dry-run");
    install()
        .exits(2)
        .says("neither `python` nor `python3` has it");
    install_pytorch(&sandbox, "None");
    install().exits(2).says("is for the CPU");
    install_pytorch(&sandbox, "'12.6'");
    assert_eq!(sandbox.plan("Torch")["cuda-version"], "12.6.3");
    write(sandbox.path("work/.cuda-version"), "torch\r\n");
    assert_eq!(sandbox.plan("")["cuda-version"], "12.6.3");
}

#[test]
fn doctor_reports_a_pytorch_of_another_major_version() {
    let sandbox = with_two_releases();
    install_pytorch(&sandbox, "'12.8'");
    sandbox.install("13.0.99");
    sandbox.install("12.6.99");
    sandbox.run("doctor 12.6").says("ok      pytorch");
    sandbox
        .run("doctor 13.0")
        .says("warning pytorch")
        .says("`cuda-version: torch`");
}

#[test]
fn without_a_version_the_projects_files_decide() {
    let sandbox = with_two_releases();
    let release = || sandbox.action("main", &[("dry-run", "true")]);
    write(
        sandbox.path("work/.tool-versions"),
        "python 3.12\n# cuda 11\n",
    );
    assert_ne!(
        sandbox.plan("--components nvml?")["cuda-version"],
        "12.6.99"
    );

    write(
        sandbox.path("work/.tool-versions"),
        "python 3.12\r\nCUDA 12.6.99\r\n",
    );
    let step = release();
    assert_eq!(step.outputs["cuda-version"], "12.6.99");
    step.run.says("comes from .tool-versions");
    sandbox.run("lock -o -").says("12.6.99");

    sandbox.run("lock 13.0.99").ok();
    let step = release();
    assert_eq!(step.outputs["cuda-version"], "13.0.99");
    assert!(step.outputs["components"].contains(r#""verified-by":"lockfile""#));
    step.run.says("what cuda.lock lists");

    // An install that names its version is not held to them, nor are the commands after it.
    let run = sandbox.run("install 12.6.99").ok();
    run.says("cuda.lock is not used");
    sandbox.run("env").ok().says("12.6.99");
}
