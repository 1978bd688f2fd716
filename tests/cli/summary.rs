//! The job summary.

use crate::sandbox::*;

#[track_caller]
fn assert_shows(step: &Step, texts: &[&str]) {
    for text in texts {
        let summary = &step.summary;
        assert!(summary.contains(text), "no `{text}` in:\n{summary}");
    }
}

#[cfg(unix)]
#[test]
fn it_shows_the_host_compiler_notes_and_warnings() {
    let (sandbox, _) = Sandbox::with_cuda();
    sandbox.stand_in("bin/g++", Some("gcc version 12.1.0"));
    let inputs = [("cuda-version", "13.0.99")];
    let quiet = sandbox.action("main", &inputs);
    assert_shows(&quiet, &["\nHost compiler: /", "/bin/g&#43;&#43;\n"]);
    assert!(!quiet.summary.contains("####"), "{}", quiet.summary);

    sandbox.stand_in("bin/nvidia-smi", Some("7.0\n19.0"));
    let step = sandbox.action("main", &inputs);
    let warning = "#### Warnings\n\n- CUDA 13.0 no longer compiles";
    let note = "#### Notes\n\n- This machine&#39;s GPU&#44; sm_190";
    assert_shows(&step, &[warning, note, "| cuda_nvcc |"]);
}

#[test]
fn a_failed_step_shows_its_error_and_the_warnings_before_it() {
    // The mirror has no index, which is a warning, and no archives, which is an error.
    let step = Sandbox::new().action("main", &[("cuda-version", "12")]);
    let heading = "### CUDA was not set up\n";
    let warning = "the newest match known without the index";
    assert_shows(
        &step,
        &[heading, "lacks this file", "#### Warnings", warning],
    );
    step.run.exits(1);
}

#[test]
fn a_bad_input_is_shown_as_text() {
    let step = Sandbox::new().action("main", &[("cuda-version", "<b>\n# x")]);
    let error = "&#60;b&#62; &#35; x&#96; is not a CUDA version";
    assert_shows(&step, &[error, "Hint: write a version"]);
    step.run.exits(2);
}
