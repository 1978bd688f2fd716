unsafe extern "C" {
    safe fn cuda_version() -> i32;
}

fn main() {
    println!("CUDA {}", cuda_version());
}
