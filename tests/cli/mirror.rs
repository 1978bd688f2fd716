use crate::sandbox::*;

#[test]
fn a_mirror_is_added_to_and_serves_whole_installs() {
    let (mut sandbox, _) = Sandbox::with_cuda();
    sandbox.mirror.cuda("13.0.99", "linux-ppc64le");
    sandbox.mirror.cuda("12.6.99", HOST);
    sandbox
        .mirror
        .release("cudnn", "9.99.0", HOST)
        .variant("cuda12")
        .add("cudnn", "9.99.0", Archive::of(&["include/cudnn.h"]));
    let origin = sandbox.serve();
    sandbox
        .run(&format!(
            "mirror copy 13.0.99 --platform linux-ppc64le,{HOST}"
        ))
        .ok();
    origin.take_requests();
    sandbox
        .run("mirror copy 13.0.99 12.6.99 --components cublas")
        .ok()
        .says("already there");
    sandbox.run("mirror copy 12.6.99 --cudnn 9").ok();
    drop(origin);

    let copy = sandbox.path("work/copy");
    // An object store has no folder listings.
    let bucket = Server::new(move |request| {
        if request.path.ends_with('/') {
            Reply::new(403, "")
        } else {
            serve_folder(&copy, request)
        }
    });
    for mirror in [bucket.url(), "copy".into()] {
        sandbox.use_new_root();
        assert!(
            sandbox
                .install(&format!("12 --cudnn 9 --mirror {mirror}"))
                .join("include/cudnn.h")
                .exists()
        );
        assert!(
            sandbox
                .install(&format!("latest --components cublas --mirror {mirror}"))
                .to_str()
                .unwrap()
                .contains("13.0.99")
        );
        sandbox
            .run(&format!("install 13 --components curand --mirror {mirror}"))
            .exits(1)
            .says("add it with `setup-cuda mirror`");
    }
    write(
        sandbox.path("work/copy/setup-cuda-mirror.json"),
        r#"{"format": 2}"#,
    );
    sandbox
        .run("mirror copy 13.0.99 --from copy")
        .exits(1)
        .says("written by a newer setup-cuda");
    sandbox
        .run("mirror 12.6")
        .exits(2)
        .says("the folder comes first");
}

#[test]
fn copying_verifies_and_resumes() {
    let (mut sandbox, release) = Sandbox::with_cuda();
    let original = release.add(
        "libcurand",
        "1",
        Archive::new().file("include/curand.h", noise(100_000, 8)),
    );
    let bytes = std::fs::read(&original).unwrap();
    let copy = sandbox
        .path("work/copy")
        .join(original.strip_prefix(&sandbox.mirror.0).unwrap());
    let _failing = sandbox.serve_with(|request, reply| match request.range() {
        Some((60_000, _)) => Reply::new(404, ""),
        _ => reply.cut_after(60_000),
    });
    sandbox
        .run("mirror copy 13.0.99 --components curand")
        .exits(1);
    assert!(
        !copy.exists()
            && !sandbox
                .path("work/copy/compute/cuda/redist/index.html")
                .exists()
    );

    let origin = sandbox.serve();
    sandbox.run("mirror copy 13.0.99 --components curand").ok();
    let resumed = origin
        .take_requests()
        .into_iter()
        .find(|request| request.path.contains("libcurand"))
        .unwrap();
    assert_eq!(resumed.range().unwrap().0, 60_000);
    write(&copy, "rotten");
    write(
        copy.with_file_name(format!(".{}.part", copy.file_name().unwrap().display())),
        "rotten",
    );
    sandbox.run("mirror copy 13.0.99 --components curand").ok();
    assert!(std::fs::read(copy).unwrap() == bytes);
}

#[test]
fn files_that_were_in_the_folder_are_kept_under_other_names() {
    let (sandbox, _) = Sandbox::with_cuda();
    let dir = sandbox.path("work/copy/compute/cuda/redist");
    for name in ["index.html", "redistrib_13.0.99.json"] {
        write(dir.join(name), "mine");
    }
    sandbox.run("mirror copy 13.0.99").ok().says("is kept as");
    sandbox.run("mirror copy 13.0.99").ok().omits("is kept as");
    let files = dir.read_dir().unwrap().map(|file| file.unwrap().path());
    let kept = files.filter(|file| file.is_file() && read(file) == "mine");
    assert_eq!(kept.count(), 2);
}
