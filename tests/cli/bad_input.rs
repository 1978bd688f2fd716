//! Inputs that hold a secret, or are far too large.

use crate::sandbox::*;

const URLS: [&str; 10] = [
    "https://ci:s3cret@a.test/b",
    "https://ci:s3cret,s3cret s3cret#s3cret@a.test/b",
    "https://s3cret@a.test/b",
    "https://a.test/b?sig=s3cret",
    "ci:s3cret@a.test/b",
    "s3cret@a.test/b",
    "a.test/b?sig=s3cret",
    "a.test/b?s3cret",
    "s3cret@nexus/b",
    "s3cret@127.0.0.1:9/b",
];

#[test]
fn a_url_in_the_wrong_input_or_without_its_scheme_keeps_its_secrets() {
    let (sandbox, _) = Sandbox::with_cuda();
    for url in URLS {
        let mut names = vec!["cudnn", "components", "lockfile", "sub-packages"];
        if !url.contains("://") {
            names.extend(["mirror", "cudnn-archive"]);
        }
        for name in names {
            let step = sandbox.action("compat", &[("cuda", "13.0.99"), (name, url)]);
            assert!(!step.summary.contains("s3cret"), "{}", step.summary);
            step.run.exits(2).says("URL").omits("s3cret");
        }
    }
}

#[test]
fn no_command_repeats_the_secrets_of_a_url() {
    let (sandbox, _) = Sandbox::with_cuda();
    for url in URLS.into_iter().filter(|url| !url.contains(' ')) {
        for line in [
            "install",
            "install --hip",
            "list",
            "lock 13.0.99 -o",
            "uninstall",
            "prune --max-size",
            "",
        ] {
            let output = sandbox.command(line).arg(url).output().unwrap();
            Run::from(output).exits(2).omits("s3cret");
        }
    }
}

#[test]
fn a_comment_may_hold_a_url() {
    let (sandbox, _) = Sandbox::with_cuda();
    let components = "# https://a.test/b?c=d\ncublas # https://a.test/b?c=d";
    let inputs = [("cuda-version", "13.0.99"), ("components", components)];
    sandbox.action("main", &inputs).run.ok().says("libcublas");
}

#[test]
fn what_is_past_a_limit_gets_a_short_refusal() {
    let (sandbox, _) = Sandbox::with_cuda();
    for (flag, content, limit) in [
        ("--lockfile", "[".repeat(200_000), "1000 brackets"),
        ("--lockfile", "a".repeat(50_000_000), "1 MB"),
        ("--cuda-version-file", "1".repeat(50_000_000), "1 MB"),
        ("--cuda-version-file", "1".repeat(500_000), "10000 bytes"),
    ] {
        write(sandbox.path("work/file"), content);
        let run = sandbox.run(&format!("install {flag} file")).exits(2);
        assert!(run.says(&format!("the limit of {limit}")).all().len() < 300);
    }
    let long = "cublas ".repeat(2000);
    let step = sandbox.action("main", &[("components", &long)]);
    assert!(
        step.run
            .exits(2)
            .says("the limit of 10000 bytes")
            .all()
            .len()
            < 300
    );

    write(sandbox.path("work/file"), "a".repeat(500_000));
    assert!(sandbox.run("install --lockfile file").exits(2).all().len() < 2500);
}

#[test]
fn a_signed_url_in_pips_output_is_masked() {
    let mut sandbox = crate::wheels::with_index();
    let error = "ERROR: HTTP error 403 while getting https://a.test/b.whl?sig=s3cret";
    sandbox.set("STAND_IN_PIP_ERROR", error);
    let step = sandbox.action("main", &[("cuda-version", "13.0.2"), ("source", "wheels")]);
    assert!(step.summary.contains("b.whl") && !step.summary.contains("s3cret"));
    step.run.says("https://a.test/b.whl?***").omits("s3cret");
}

#[test]
fn a_name_from_another_sdk_gets_its_origin() {
    let (sandbox, _) = Sandbox::with_cuda();
    for (name, origin) in [
        ("nvcuvid", "Video Codec SDK"),
        ("libnvidia-encode-550", "Video Codec SDK"),
        ("NVENC", "Video Codec SDK"),
        ("optix", "OptiX SDK"),
        ("libnvidia-opticalflow", "Optical Flow SDK"),
    ] {
        sandbox
            .run(&format!("install 13.0.99 --components {name}"))
            .exits(2)
            .says(&format!("`{name}` is not part of the CUDA toolkit"))
            .says(origin);
    }
    let inputs = [("cuda", "13.0.99"), ("sub-packages", r#"["nvcuvid"]"#)];
    let compat = sandbox.action("compat", &inputs).run;
    compat.exits(2).says("Video Codec SDK");
    let plan = sandbox.plan("13.0.99 --components nvcuvid?,-optix");
    assert_eq!(names(&plan), names(&sandbox.plan("13.0.99")));
}
