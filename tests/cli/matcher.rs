//! The problem matcher, against lines that compilers print. Those of nvcc, GCC, Clang, ptxas and
//! nvlink are real. MSVC's and MSBuild's have the form that public build logs show.

use testkit::matcher::annotation_of;

/// `expected` is `severity|file|line|message`.
#[track_caller]
fn assert_annotates(line: &str, expected: &str) {
    assert_eq!(annotation_of(line).as_deref(), Some(expected));
}

#[test]
fn nvccs_errors_and_warnings_are_annotated() {
    assert_annotates(
        r#"undefined.cu(2): error: identifier "nowhere" is undefined"#,
        r#"error|undefined.cu|2|identifier "nowhere" is undefined"#,
    );
    assert_annotates(
        r#"w.cu(1): error #177-D: variable "unused" was declared but never referenced"#,
        r#"error|w.cu|1|variable "unused" was declared but never referenced"#,
    );
    assert_annotates(
        r"1>C:\a (b)\k.cu(12): warning #177-D: unused",
        r"warning|C:\a (b)\k.cu|12|unused",
    );
    assert_annotates(
        "nvcc fatal   : Unsupported gpu architecture 'sm_35'",
        "error|||Unsupported gpu architecture 'sm_35'",
    );
}

#[test]
fn gccs_and_clangs_errors_are_annotated() {
    assert_annotates(
        "header.cu:2:10: fatal error: absent.h: No such file or directory",
        "error|header.cu|2|absent.h: No such file or directory",
    );
    assert_annotates(
        "header.cu:2:10: fatal error: 'absent.h' file not found",
        "error|header.cu|2|'absent.h' file not found",
    );
    assert_annotates(
        "directive.cu:2:2: error: #error this is not supported",
        "error|directive.cu|2|#error this is not supported",
    );
    let message = "comparison of integers of different signs: 'int' and 'unsigned int' \
                   [-Werror,-Wsign-compare]";
    // pip indents a build's output.
    assert_annotates(
        &format!("      /my work/host.cu:2:54: error: {message}"),
        &format!("error|/my work/host.cu|2|{message}"),
    );
}

#[test]
fn msvcs_errors_are_annotated() {
    assert_annotates(
        "header.cu(2): fatal error C1083: Cannot open include file: 'absent.h'",
        "error|header.cu|2|Cannot open include file: 'absent.h'",
    );
    assert_annotates(
        r"1>C:\Program Files (x86)\k.cu(2) : fatal error C1189: #error:  no",
        r"error|C:\Program Files (x86)\k.cu|2|#error:  no",
    );
    assert_annotates(
        r"D:\a\main.cpp(7,3): error C2065: 'x': undeclared identifier [D:\a\k.vcxproj]",
        r"error|D:\a\main.cpp|7|'x': undeclared identifier [D:\a\k.vcxproj]",
    );
}

#[test]
fn ptxass_and_nvlinks_errors_are_annotated() {
    assert_annotates(
        "ptxas k.ptx, line 3; fatal   : Parsing error near 'nonsense': syntax error",
        "error|k.ptx|3|Parsing error near 'nonsense': syntax error",
    );
    assert_annotates(
        "ptxas error   : Entry function '_Z6kernelPi' uses too much shared data",
        "error|||Entry function '_Z6kernelPi' uses too much shared data",
    );
    assert_annotates(
        "1>CUDACOMPILE : ptxas error : File uses too much global constant data",
        "error|||File uses too much global constant data",
    );
    assert_annotates(
        "nvlink error   : Undefined reference to '_Z9elsewherev' in 'unresolved.o'",
        "error|||Undefined reference to '_Z9elsewherev' in 'unresolved.o'",
    );
}

#[test]
fn other_lines_are_not_annotated() {
    for line in [
        r#"1 error detected in the compilation of "undefined.cu"."#,
        "    2 | #error this is not supported",
        "cc1plus: some warnings being treated as errors",
        "ptxas info    : 0 bytes gmem",
        "main.cpp:2:5: warning: unused variable 'x' [-Wunused-variable]",
        "main.cpp(2): warning C4101: 'x': unreferenced local variable",
        "setup.py:3:1: error: Name \"x\" is not defined",
    ] {
        assert_eq!(annotation_of(line), None, "{line}");
    }
}
