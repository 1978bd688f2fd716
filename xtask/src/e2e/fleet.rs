//! Self-hosted runners: a real web server, other users, and real disks.

use anyhow::Result;
use testkit::Server;
use testkit::archive::Archive;
use testkit::mirror::Mirror;

use super::job::{Expect, Job};
use crate::cmd;
use crate::shell::{Background, Run, free_port, write};

pub fn nginx(job: &Job) -> Result<()> {
    job.script("setup-cuda mirror www 13.0.99 12.6.99 --platform linux-x86_64; setup-cuda mirror www 13.0.99 --platform windows-x86_64").text()?;
    let (dir, port) = (job.dir().display(), free_port()?.to_string());
    write(&job.path("passwords"), "ci:{PLAIN}s3cret\n")?;
    let temporary: String = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        .map(|kind| format!("{kind}_temp_path {dir}/tmp;"))
        .concat();
    let site = format!(
        "listen 127.0.0.1:{port}; root {dir}/www; auth_basic mirror; auth_basic_user_file {dir}/passwords;"
    );
    let settings = format!(
        "daemon off; master_process off; pid {dir}/pid; events {{}} http {{ access_log off; {temporary} server {{ {site} }} }}"
    );
    write(&job.path("nginx.conf"), settings)?;
    let _nginx = Background::listening(
        &mut cmd!("nginx", "-e", "stderr", "-c", job.path("nginx.conf")),
        &port,
    )?;
    for mirror in [format!("http://127.0.0.1:{port}"), "www".into()] {
        let mut build = job.script("rm -rf root; use latest; nvcc kernel/small.cu; ./a.out");
        build
            .env("SETUP_CUDA_MIRROR", mirror)
            .env("SETUP_CUDA_MIRROR_TOKEN", "ci:s3cret")
            .prints(&["CUDA 13000"])?;
    }
    Ok(())
}

pub fn users(job: &Job) -> Result<()> {
    let mirror = Server::folder(&job.mirror);
    let script = r#"runner() { setpriv --reuid 1234 --regid 1234 --clear-groups "$@"; }
        # A container job is root, in the runner's tool cache.
        unset SETUP_CUDA_ROOT; mkdir tools workspace; chown 1234 tools; export RUNNER_TOOL_CACHE=$PWD/tools
        (cd workspace; umask 077; env INPUT_CUDA-VERSION=13.0.99 setup-cuda action main)
        test -z "$(ls -A workspace)$(find tools ! -user 1234 ! -type l)"
        runner setup-cuda install 13.0.99 --components curand
        runner rm -r tools/setup-cuda/leases
        runner setup-cuda prune --max-size 0
        test -z "$(find tools/setup-cuda/store tools/setup-cuda/toolkits -mindepth 1)"
        # A store that root filled serves another user, with no request.
        (umask 077; setup-cuda install 12.6.99 --components curand --root baked; chmod -R a-w baked)
        runner env SETUP_CUDA_SHARED_STORES=baked http_proxy=none setup-cuda install 12.6.99 --json
        runner setup-cuda exec 12.6.99 -- nvcc --version"#;
    job.script(script)
        .env("SETUP_CUDA_MIRROR", mirror.url())
        .prints(&["\"cache-hit\": true", "release 12.6"])?;
    job.script("setpriv --reuid 1234 setup-cuda install 13.0.99 --root baked")
        .env("SETUP_CUDA_MIRROR", mirror.url())
        .fails_with("that this user can write to")
}

pub fn disks(job: &Job) -> Result<()> {
    let release = Mirror::new(&job.path("small")).cuda("13.0.99", "linux-x86_64");
    // It unpacks to far more than its size lets the check for free space expect.
    release.add(
        "libcurand",
        "1",
        Archive::new().file("include/curand.h", vec![0; 20 << 20]),
    );
    let run = |script: &str| {
        let mut command = job.script(script);
        command.env("SETUP_CUDA_MIRROR", job.path("small"));
        command
    };
    run("mkdir root; mount -t tmpfs -o size=4m none root; setup-cuda install 13.0.99 --components curand")
        .fails_with("hint: the disk is full")?;
    run("test -z \"$(ls root/staging)\" -a ! -e root/toolkits; mount -o remount,size=64m root; setup-cuda install 13.0.99 --components curand").text()?;
    run("mount -o remount,ro root; setup-cuda install 13.0.99 --components curand --json")
        .prints(&["\"cache-hit\": true"])?;
    run("setup-cuda install 13.0.99 --components cublas").fails_with("Read-only file system")?;
    run("umount root").run()
}

pub fn terminal(job: &Job) -> Result<()> {
    job.script("TERM=xterm script -qec 'stty cols 100; setup-cuda install 13.0.99' /dev/null")
        .prints(&["libnvvm ", "=>", " MB of "])
}
