//! Self-hosted runners: a real web server, other users, real disks and a terminal.

use std::process::Command;

use anyhow::Result;
use testkit::Server;
use testkit::archive::Archive;
use testkit::mirror::Mirror;

use super::job::{AssertOutput, Job};
use crate::background::{BackgroundServer, free_port};
use crate::cmd;
use crate::files::write;
use crate::shell::Run;

const MIB: usize = 1 << 20;

/// The output of `setup-cuda mirror` works behind nginx with a password, and as a plain folder.
pub fn nginx(job: &Job) -> Result<()> {
    let fill_mirror = r"
        setup-cuda mirror www 13.0.99 12.6.99 --platform linux-x86_64
        setup-cuda mirror www 13.0.99 --platform windows-x86_64
    ";
    job.script(fill_mirror).run_quietly()?;
    let port = free_port()?;
    let _nginx = start_nginx(job, port)?;

    let build = r"
        rm -rf root
        use latest
        nvcc kernel/small.cu
        ./a.out
    ";
    for mirror in [&format!("http://127.0.0.1:{port}"), "www"] {
        job.script(build)
            .env("SETUP_CUDA_MIRROR", mirror)
            .env("SETUP_CUDA_MIRROR_TOKEN", "ci:s3cret")
            .assert_prints(&["CUDA 13000"])?;
    }
    Ok(())
}

fn start_nginx(job: &Job, port: u16) -> Result<BackgroundServer> {
    let dir = job.dir().display();
    let config = format!(
        r"
        daemon off;
        master_process off;
        pid {dir}/pid;
        events {{}}
        http {{
            access_log off;
            client_body_temp_path {dir}/tmp;
            proxy_temp_path {dir}/tmp;
            fastcgi_temp_path {dir}/tmp;
            uwsgi_temp_path {dir}/tmp;
            scgi_temp_path {dir}/tmp;
            server {{
                listen 127.0.0.1:{port};
                root {dir}/www;
                auth_basic mirror;
                auth_basic_user_file {dir}/passwords;
            }}
        }}
        "
    );
    write(&job.path("passwords"), "ci:{PLAIN}s3cret\n")?;
    write(&job.path("nginx.conf"), config)?;
    let mut nginx = cmd!("nginx", "-e", "stderr", "-c", job.path("nginx.conf"));
    BackgroundServer::start(&mut nginx, port)
}

/// root shares its folders with the runner's user, whose ID is 1234.
pub fn users(job: &Job) -> Result<()> {
    let mirror = Server::folder(&job.mirror);
    let script = r#"
        as_runner() {
            setpriv --reuid 1234 --regid 1234 --clear-groups "$@"
        }
        unset SETUP_CUDA_ROOT
        mkdir tools workspace
        chown 1234 tools
        export RUNNER_TOOL_CACHE=$PWD/tools

        # A container job runs as root. What it adds to the tool cache must belong to the runner.
        (
            cd workspace
            umask 077
            env INPUT_CUDA-VERSION=13.0.99 setup-cuda action main
        )
        test -z "$(ls -A workspace)$(find tools ! -user 1234 ! -type l)"
        as_runner setup-cuda install 13.0.99 --components curand
        as_runner rm -r tools/setup-cuda/leases
        as_runner setup-cuda prune --max-size 0
        test -z "$(find tools/setup-cuda/store tools/setup-cuda/toolkits -mindepth 1)"

        # A read-only store that root filled serves another user, without any request.
        (
            umask 077
            setup-cuda install 12.6.99 --components curand --root baked
            chmod -R a-w baked
        )
        as_runner env SETUP_CUDA_SHARED_STORES=baked http_proxy=none \
            setup-cuda install 12.6.99 --json
        as_runner setup-cuda exec 12.6.99 -- nvcc --version
    "#;
    job.script(script)
        .env("SETUP_CUDA_MIRROR", mirror.url())
        .assert_prints(&[r#""cache-hit": true"#, "release 12.6"])?;

    job.script("setpriv --reuid 1234 setup-cuda install 13.0.99 --root baked")
        .env("SETUP_CUDA_MIRROR", mirror.url())
        .assert_fails_with("that this user can write to")
}

/// The root is on a disk that is first too small, then large enough, and then read-only.
pub fn disks(job: &Job) -> Result<()> {
    // Zeros compress so well that the check for free space passes, and the disk fills up later.
    let zeros = Archive::new().file("include/curand.h", vec![0; 20 * MIB]);
    let release = Mirror::new(&job.path("small")).cuda("13.0.99", "linux-x86_64");
    release.add("libcurand", "1", zeros);

    let too_small = r"
        mkdir root
        mount -t tmpfs -o size=4m none root
        setup-cuda install 13.0.99 --components curand
    ";
    with_small_mirror(job, too_small).assert_fails_with("hint: the disk is full")?;

    let large_enough = r#"
        # The failed install left nothing behind.
        test -z "$(ls root/staging)" -a ! -e root/toolkits
        mount -o remount,size=64m root
        setup-cuda install 13.0.99 --components curand
    "#;
    with_small_mirror(job, large_enough).run_quietly()?;

    let read_only = r"
        mount -o remount,ro root
        setup-cuda install 13.0.99 --components curand --json
    ";
    with_small_mirror(job, read_only).assert_prints(&[r#""cache-hit": true"#])?;
    with_small_mirror(job, "setup-cuda install 13.0.99 --components cublas")
        .assert_fails_with("Read-only file system")?;

    let full = r#"
        mount -o remount,rw,nr_inodes=200 root
        rm -rf root/leases
        cat /dev/zero > root/filler || true
        for number in $(seq 200); do touch root/filler-$number || break; done
        setup-cuda prune --max-size 0
        test -z "$(ls root/store)$(ls root/toolkits)"
    "#;
    with_small_mirror(job, full).run_quietly()?;

    with_small_mirror(job, "umount root").run()
}

fn with_small_mirror(job: &Job, script: &str) -> Command {
    let mut command = job.script(script);
    command.env("SETUP_CUDA_MIRROR", job.path("small"));
    command
}

/// Progress bars appear on a terminal, which `script` provides.
pub fn terminal(job: &Job) -> Result<()> {
    job.script("TERM=xterm script -qec 'stty cols 100; setup-cuda install 13.0.99' /dev/null")
        .assert_prints(&["libnvvm ", "=>", " MB of ", "B/s ", "s left"])?;
    job.script("script -qec 'setup-cuda list --installed' /dev/null")
        .assert_prints(&["NAME ", " LAST USED ", "\n13.0.99-"])
}
