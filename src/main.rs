fn main() -> std::process::ExitCode {
    setup_cuda::main()
}
