#[link(name = "curand")]
unsafe extern "C" {
    safe fn curandGetVersion(version: &mut i32) -> i32;
}

fn main() {
    let mut version = 0;
    curandGetVersion(&mut version);
    println!("cuRAND {version}");
}
