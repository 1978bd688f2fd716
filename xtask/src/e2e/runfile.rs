//! NVIDIA's Linux installer, imitated by a real makeself archive.

use anyhow::Result;

use super::job::{AssertOutput, Job};
use crate::files::write;

/// Stands in for the program inside the archive: it checks its arguments and copies the toolkit.
const CUDA_INSTALLER: &str = r#"#!/bin/sh
set -e
test "$1 $2 $3" = '--silent --override --toolkit'
cp -a toolkit/. "${4#--installpath=}"
"#;

pub fn makeself(job: &Job) -> Result<()> {
    write(&job.path("payload/cuda-installer"), CUDA_INSTALLER)?;
    let script = r"
        # The payload is a toolkit without the files that setup-cuda adds.
        setup-cuda install 12.6.99 --install-dir payload/toolkit --root first
        rm -r payload/toolkit/{.setup-cuda,stubs,lib}
        chmod +x payload/cuda-installer
        release=served/compute/cuda/12.6.99
        mkdir -p $release/{local_installers,docs/sidebar}

        # makeself's header rejects unknown options, where NVIDIA's passes them on.
        sed '/^    -\*)/,/;;/d' /usr/share/makeself/makeself-header.sh > header.sh
        makeself --quiet --header $PWD/header.sh --complevel 1 \
            payload $release/local_installers/cuda_12.6.99_560.1_linux.run CUDA ./cuda-installer
        (
            cd $release/local_installers
            md5sum *.run > ../docs/sidebar/md5sum.txt
        )

        # The install must work without root.
        mkdir root
        chown 1234 root
        export SETUP_CUDA_MIRROR=$PWD/served
        setpriv --reuid 1234 --regid 1234 --clear-groups \
            setup-cuda install 12.6.99 --source installer

        # A second install must not need the installer.
        rm -r $release/local_installers
        use 12.6.99 --source installer
        nvcc kernel/small.cu
        ./a.out
    ";
    job.script(script).assert_prints(&["CUDA 12060"])
}
