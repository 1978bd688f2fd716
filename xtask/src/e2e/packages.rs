//! Real apt and dnf, with made-up packages. They install only into the job's `system` folder.

use std::process::Command;

use anyhow::Result;
use testkit::Server;
use testkit::archive::Archive;
use testkit::repository::{DebPackage, publish};

use super::job::{AssertOutput, Job};
use crate::cmd;
use crate::files::write;
use crate::shell::Run;

/// Each installs one file, which has the package's name and contains its version.
struct Package {
    name: &'static str,
    version: &'static str,
    dependency: Option<Dependency>,
}

struct Dependency {
    name: &'static str,
    min_version: &'static str,
}

/// Two patch releases, and a driver that must never be installed.
const PACKAGES: [Package; 7] = [
    Package::new("cuda-compiler-12-6", "12.6.2").needs("cuda-nvcc-12-6", "12.6.77"),
    Package::new("cuda-compiler-12-6", "12.6.3").needs("cuda-nvcc-12-6", "12.6.85"),
    Package::new("cuda-nvcc-12-6", "12.6.77").needs("cuda-cudart-12-6", "12.6.77"),
    Package::new("cuda-nvcc-12-6", "12.6.85").needs("cuda-cudart-12-6", "12.6.77"),
    Package::new("cuda-cudart-12-6", "12.6.77"),
    Package::new("cuda-runtime-12-6", "12.6.2").needs("cuda-drivers", "560.1"),
    Package::new("cuda-drivers", "560.1"),
];

const CREATE_SIGNING_KEY: &str = r"
    gpg -q --batch --passphrase '' --quick-gen-key test rsa2048 sign
    gpg --armor --export > $KEY_FILE
";

/// Another process holds dpkg's lock for the first seconds of the install.
const HOLD_DPKG_LOCK: &str = r#"
    perl -MFcntl -e '
        open F, ">", "system/var/lib/dpkg/lock-frontend";
        fcntl F, F_SETLK, my $l = pack "ssqqq", F_WRLCK or die;
        sleep 4
    ' &
"#;

const INSTALL: &str = "setup-cuda install 12.6.2 --source packages --json";

pub fn apt(job: &Job) -> Result<()> {
    let dir = job.path("served/compute/cuda/repos/debian12/x86_64");
    publish(&dir, "", &PACKAGES.map(Package::into_deb));
    let os_release = "ID=debian\nVERSION_ID=12\n";
    write(&job.path("system/etc/os-release"), os_release)?;
    let script = format!(
        r"
        mkdir -p \
            system/etc/apt/apt.conf.d \
            system/etc/apt/preferences.d \
            system/var/lib/dpkg \
            system/var/lib/apt/lists/partial \
            system/var/cache/apt/archives/partial \
            system/var/log/apt
        touch system/var/lib/dpkg/status
        cd $DIR
        {CREATE_SIGNING_KEY}
        apt-ftparchive release . | gpg --clearsign > ~/InRelease
        mv ~/InRelease .
        "
    );
    job.script(&script)
        .env("DIR", &dir)
        .env("KEY_FILE", "3bf863cc.pub")
        .run_quietly()?;
    cmd!("cp", "-a", job.path("system"), job.path("bare")).run()?;
    check_install(job, HOLD_DPKG_LOCK)?;
    env_runs_no_package_manager(job)?;
    an_existing_entry_is_used(job)?;
    a_later_entry_does_not_stop_apt(job)?;
    https_works_without_certificates(job)
}

/// The packages have been upgraded since the install.
fn env_runs_no_package_manager(job: &Job) -> Result<()> {
    let script = r"
        sed -i 's/^Version: 12.6.77-1/Version: 12.6.99-1/' system/var/lib/dpkg/status
        grep -q 12.6.99 system/var/lib/dpkg/status
        cp system/var/lib/dpkg/status upgraded
        setup-cuda env --dry-run
        setup-cuda env --source packages
        cmp system/var/lib/dpkg/status upgraded
    ";
    job.script(script)
        .assert_prints(&["system/usr/local/cuda-12.6'"])
}

/// Starts again from a system that has no packages, and installs after the script `prepare`.
fn install_afresh(job: &Job, server: &Server, prepare: &str) -> Command {
    let script = format!(
        r"
        export SETUP_CUDA_REPOSITORY_KEY=$(gpg --with-colons -k | awk -F: '/^fpr/ {{ print $10 }}')
        gpg --export > theirs.gpg
        gpgconf --kill all
        rm -rf system root
        cp -a bare system
        mkdir -p system/etc/apt/sources.list.d
        repository=$SETUP_CUDA_MIRROR/compute/cuda/repos/debian12/x86_64
        {prepare}
        {INSTALL} 2>&1
        APT_CONFIG=system/etc/apt/setup-cuda.conf apt-get update -o APT::Update::Error-Mode=any
        ls system/usr/local/cuda-12.6
        "
    );
    let mut command = job.script(&script);
    command.env("SETUP_CUDA_MIRROR", server.url());
    command
}

fn an_existing_entry_is_used(job: &Job) -> Result<()> {
    let server = Server::folder(&job.path("served"));
    for prepare in [
        // As cuda-keyring does it, after an earlier run has left our own entry.
        r#"
        cd system/etc/apt/sources.list.d
        echo "deb [signed-by=$HOME/theirs.gpg] $repository/ /" > cuda.list
        echo "deb [signed-by=/ours.gpg] $repository/ /" > setup-cuda.list
        cd
        "#,
        r#"echo " deb [signed-by=$HOME/theirs.gpg] $repository /" > system/etc/apt/sources.list"#,
        // This one is turned off, so ours is needed.
        r"printf 'Enabled: no\nTypes: deb\nURIs: %s/\nSuites: /\n' $repository \
            > system/etc/apt/sources.list.d/cuda.sources",
    ] {
        install_afresh(job, &server, prepare).assert_prints(&["\ncuda-nvcc-12-6\n"])?;
    }
    Ok(())
}

/// cuda-keyring names a keyring in its entry, and add-apt-repository names none.
fn a_later_entry_does_not_stop_apt(job: &Job) -> Result<()> {
    let server = Server::folder(&job.path("served"));
    install_afresh(job, &server, "").run_quietly()?;
    let script = r#"
        export APT_CONFIG=system/etc/apt/setup-cuda.conf
        mkdir -p system/etc/apt/trusted.gpg.d
        cp theirs.gpg system/etc/apt/trusted.gpg.d
        for options in "[signed-by=$HOME/theirs.gpg]" ""; do
            echo "deb $options $REPOSITORY/ /" > system/etc/apt/sources.list.d/cuda.list
            apt-get update -o APT::Update::Error-Mode=any
        done
        apt-get install -y cuda-nvcc-12-6=12.6.85-1
        echo has $(cat system/usr/local/cuda-12.6/cuda-nvcc-12-6)
    "#;
    let repository = format!("{}/compute/cuda/repos/debian12/x86_64", server.url());
    job.script(script)
        .env("REPOSITORY", repository)
        .assert_prints(&["has 12.6.85\n"])
}

fn https_works_without_certificates(job: &Job) -> Result<()> {
    let server = Server::folder_tls(&job.path("served"));
    write(&job.path("ca.pem"), server.ca_pem())?;
    install_afresh(job, &server, "export NODE_EXTRA_CA_CERTS=$HOME/ca.pem")
        .assert_prints(&["has no ca-certificates", "\ncuda-nvcc-12-6\n"])?;
    // Certificates that apt's own settings name are left to count.
    let own = r#"
        export NODE_EXTRA_CA_CERTS=$HOME/ca.pem
        mkdir -p system/etc/apt/apt.conf.d
        echo "Acquire::https::CaInfo \"$HOME/ca.pem\";" > system/etc/apt/apt.conf.d/10own
        trap 'ls system/etc/apt/apt.conf.d | xargs echo files:' EXIT
    "#;
    install_afresh(job, &server, own).assert_prints(&["\ncuda-nvcc-12-6\n", "files: 10own\n"])
}

pub fn dnf(job: &Job) -> Result<()> {
    let dir = job.path("served/compute/cuda/repos/rhel9/x86_64");
    std::fs::create_dir_all(&dir)?;
    for package in PACKAGES {
        let file = format!("specs/{}-{}.spec", package.name, package.version);
        write(&job.path(&file), package.into_rpm_spec())?;
    }
    let os_release = "ID=rocky\nID_LIKE=\"rhel fedora\"\nVERSION_ID=9.4\n";
    write(&job.path("system/etc/os-release"), os_release)?;
    let script = format!(
        r"
        for spec in specs/*; do
            rpmbuild --quiet -bb $spec
        done
        mv rpmbuild/RPMS/*/*.rpm $DIR
        cd $DIR
        {CREATE_SIGNING_KEY}
        rpmsign --define '_gpg_name test' --define '__gpg /usr/bin/gpg' --addsign *.rpm
        createrepo_c --quiet .
        "
    );
    job.script(&script)
        .env("DIR", &dir)
        .env("KEY_FILE", "D42D0685.pub")
        .run_quietly()?;
    check_install(job, "")
}

/// Checks that the key must be pinned, that the right versions are installed, and that a second
/// run installs nothing.
fn check_install(job: &Job, script_before_install: &str) -> Result<()> {
    let server = Server::folder(&job.path("served"));
    job.script(INSTALL)
        .env("SETUP_CUDA_MIRROR", server.url())
        .assert_fails_with("is not the pinned signing key")?;

    let script = format!(
        r"
        export SETUP_CUDA_REPOSITORY_KEY=$(gpg --with-colons -k | awk -F: '/^fpr/ {{ print $10 }}')
        gpgconf --kill all
        {script_before_install}
        {INSTALL} 2>&1
        {INSTALL}
        cd system/usr/local/cuda-12.6
        echo has $(ls) $(cat cuda-nvcc-12-6)
        "
    );
    job.script(&script)
        .env("SETUP_CUDA_MIRROR", server.url())
        .assert_prints(&[
            r#""cache-hit": false"#,
            r#""cache-hit": true"#,
            "has cuda-cudart-12-6 cuda-nvcc-12-6 12.6.77\n",
        ])
}

impl Package {
    const fn new(name: &'static str, version: &'static str) -> Self {
        Self {
            name,
            version,
            dependency: None,
        }
    }

    const fn needs(mut self, name: &'static str, min_version: &'static str) -> Self {
        self.dependency = Some(Dependency { name, min_version });
        self
    }

    fn into_deb(self) -> DebPackage {
        let Self { name, version, .. } = self;
        let files = Archive::new().file(&format!("usr/local/cuda-12.6/{name}"), version);
        let mut deb = DebPackage::new(name, &format!("{version}-1"), files);
        if let Some(Dependency { name, min_version }) = self.dependency {
            deb = deb.depends(&format!("{name} (>= {min_version})"));
        }
        deb
    }

    fn into_rpm_spec(self) -> String {
        let Self { name, version, .. } = self;
        let mut spec = format!(
            "Name: {name}\n\
             Version: {version}\n\
             Release: 1\n\
             Summary: a stand-in\n\
             License: none\n"
        );
        if let Some(Dependency { name, min_version }) = self.dependency {
            spec += &format!("Requires: {name} >= {min_version}\n");
        }
        spec += &format!(
            "%description\n\
             %install\n\
             mkdir -p %{{buildroot}}/usr/local/cuda-12.6\n\
             printf {version} > %{{buildroot}}/usr/local/cuda-12.6/{name}\n\
             %files\n\
             /usr/local/cuda-12.6/{name}\n"
        );
        spec
    }
}
