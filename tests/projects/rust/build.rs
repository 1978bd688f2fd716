fn main() {
    cc::Build::new()
        .cuda(true)
        .define("LIBRARY", None)
        .file("../kernel/small.cu")
        .compile("small");
}
