//! A real makeself archive, and real apt and dnf, which install only into a folder of the job's.

use anyhow::Result;
use testkit::Server;
use testkit::archive::Archive;
use testkit::repository::{DebPackage, publish};

use super::job::{Expect, Job};
use crate::shell::{Run, write};

pub fn runfile(job: &Job) -> Result<()> {
    let installer = "#!/bin/sh\nset -e\ntest \"$1 $2 $3\" = '--silent --override --toolkit'\ncp -a toolkit/. \"${4#--installpath=}\"\n";
    write(&job.path("payload/cuda-installer"), installer)?;
    // makeself's header passes on what follows `--`; NVIDIA's passes on all that it does not know.
    let script = r#"setup-cuda install 12.6.99 --install-dir payload/toolkit --root first; rm -r payload/toolkit/{.setup-cuda,stubs,lib}
        chmod +x payload/cuda-installer; release=served/compute/cuda/12.6.99; mkdir -p $release/{local_installers,docs/sidebar}
        sed '/^    -\*)/,/;;/d' /usr/share/makeself/makeself-header.sh > header.sh
        makeself --quiet --header $PWD/header.sh --complevel 1 payload $release/local_installers/cuda_12.6.99_560.1_linux.run CUDA ./cuda-installer
        (cd $release/local_installers; md5sum *.run > ../docs/sidebar/md5sum.txt)
        mkdir root; chown 1234 root; export SETUP_CUDA_MIRROR=$PWD/served
        setpriv --reuid 1234 --regid 1234 --clear-groups setup-cuda install 12.6.99 --source installer
        rm -r $release/local_installers; use 12.6.99 --source installer; nvcc kernel/small.cu; ./a.out"#;
    job.script(script).prints(&["CUDA 12060"])
}

/// The same packages at two patches, and a driver that must never come along.
const PACKAGES: [(&str, &str, &str); 7] = [
    ("cuda-compiler-12-6", "12.6.2", "cuda-nvcc-12-6 12.6.77"),
    ("cuda-compiler-12-6", "12.6.3", "cuda-nvcc-12-6 12.6.85"),
    ("cuda-nvcc-12-6", "12.6.77", "cuda-cudart-12-6 12.6.77"),
    ("cuda-nvcc-12-6", "12.6.85", "cuda-cudart-12-6 12.6.77"),
    ("cuda-cudart-12-6", "12.6.77", ""),
    ("cuda-runtime-12-6", "12.6.2", "cuda-drivers 560.1"),
    ("cuda-drivers", "560.1", ""),
];

const MAKE_KEY: &str = "gpg -q --batch --passphrase '' --quick-gen-key test rsa2048 sign; gpg --armor --export > $KEY_FILE";
const PIN_KEY: &str = "export SETUP_CUDA_REPOSITORY_KEY=$(gpg --with-colons -k | awk -F: '/^fpr/ { print $10 }'); gpgconf --kill all";
const INSTALL: &str = "setup-cuda install 12.6.2 --source packages --json";

/// Checks the key's pin, the versions, and that a second run installs nothing.
fn check(job: &Job, before: &str) -> Result<()> {
    let server = Server::folder(&job.path("served"));
    let run = |script: &str| {
        let mut command = job.script(script);
        command.env("SETUP_CUDA_MIRROR", server.url());
        command
    };
    run(INSTALL).fails_with("is not the pinned signing key")?;
    let twice = format!(
        "{PIN_KEY}; {before}\n{INSTALL} 2>&1; {INSTALL}; cd system/usr/local/cuda-12.6; echo has $(ls) $(cat cuda-nvcc-12-6)"
    );
    run(&twice).prints(&[
        "\"cache-hit\": false",
        "\"cache-hit\": true",
        "has cuda-cudart-12-6 cuda-nvcc-12-6 12.6.77\n",
    ])
}

pub fn apt(job: &Job) -> Result<()> {
    let dir = job.path("served/compute/cuda/repos/debian12/x86_64");
    let packages = PACKAGES.map(|(name, version, needs)| {
        let package = DebPackage::new(
            name,
            &format!("{version}-1"),
            Archive::new().file(&format!("usr/local/cuda-12.6/{name}"), version),
        );
        needs
            .split_once(' ')
            .into_iter()
            .fold(package, |package, (other, least)| {
                package.depends(&format!("{other} (>= {least})"))
            })
    });
    publish(&dir, "", &packages);
    write(
        &job.path("system/etc/os-release"),
        "ID=debian\nVERSION_ID=12\n",
    )?;
    let sign = format!(
        "mkdir -p system/{{etc/apt/{{apt.conf.d,preferences.d}},var/{{lib/{{dpkg,apt/lists/partial}},cache/apt/archives/partial,log/apt}}}}
        touch system/var/lib/dpkg/status; cd $DIR; {MAKE_KEY}; apt-ftparchive release . | gpg --clearsign > ~/InRelease; mv ~/InRelease ."
    );
    job.script(&sign)
        .env("DIR", &dir)
        .env("KEY_FILE", "3bf863cc.pub")
        .text()?;
    // Another process holds dpkg's lock for the first seconds.
    let hold = r#"perl -MFcntl -e 'open F, ">", "system/var/lib/dpkg/lock-frontend"; fcntl F, F_SETLK, my $l = pack "ssqqq", F_WRLCK or die; sleep 4' &"#;
    check(job, hold)
}

pub fn dnf(job: &Job) -> Result<()> {
    let dir = job.path("served/compute/cuda/repos/rhel9/x86_64");
    std::fs::create_dir_all(&dir)?;
    for (name, version, needs) in PACKAGES {
        let requires = needs
            .split_once(' ')
            .map_or(String::new(), |(other, least)| {
                format!("Requires: {other} >= {least}\n")
            });
        let file = format!("/usr/local/cuda-12.6/{name}");
        let head = format!(
            "Name: {name}\nVersion: {version}\nRelease: 1\nSummary: a stand-in\nLicense: none\n{requires}%description\n"
        );
        let install = format!(
            "%install\nmkdir -p %{{buildroot}}/usr/local/cuda-12.6\nprintf {version} > %{{buildroot}}{file}\n"
        );
        write(
            &job.path(&format!("specs/{name}-{version}.spec")),
            format!("{head}{install}%files\n{file}\n"),
        )?;
    }
    write(
        &job.path("system/etc/os-release"),
        "ID=rocky\nID_LIKE=\"rhel fedora\"\nVERSION_ID=9.4\n",
    )?;
    let build = format!(
        "for spec in specs/*; do rpmbuild --quiet -bb $spec; done; mv rpmbuild/RPMS/*/*.rpm $DIR; cd $DIR; {MAKE_KEY}
        rpmsign --define '_gpg_name test' --define '__gpg /usr/bin/gpg' --addsign *.rpm; createrepo_c --quiet ."
    );
    job.script(&build)
        .env("DIR", &dir)
        .env("KEY_FILE", "D42D0685.pub")
        .text()?;
    check(job, "")
}
