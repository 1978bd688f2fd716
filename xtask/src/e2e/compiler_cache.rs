//! The compiler cache with real nvcc. Each result is compared with that of an uncached compile.

use std::collections::HashMap;
use std::env;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::builds::with_cargo;
use super::job::{AssertOutput, Job};
use super::workflows::workflow;
use crate::shell::Run;

const RELEASES: [&str; 2] = ["12.6.99", "13.0.99"];
/// Each is a variable of tests/projects/cached/compile.sh, with its number of values.
pub const KNOBS: [(&str, u32); 14] = [
    ("HOST_CODE", 2),
    ("HOST_HEADER", 2),
    ("SECOND_GPU", 2),
    ("HIDING_HEADER", 2),
    ("OPTIONAL_HEADER", 2),
    ("LATER_HEADER", 2),
    ("COMMENT", 2),
    ("DEFINE", 2),
    ("APPENDED", 2),
    ("PREPENDED", 2),
    ("SEARCH_PATH", 2),
    ("PTXAS", 2),
    ("ASSEMBLER", 2),
    ("MODE", 7),
];

type State = [u32; KNOBS.len()];

/// `CACHE_SEED` and `CACHE_STEPS` choose another walk, or a longer one.
pub fn random_changes(job: &Job) -> Result<()> {
    let number = |name, default| env::var(name).map_or(Ok(default), |text| text.parse());
    let (seed, steps) = (number("CACHE_SEED", 1)?, number("CACHE_STEPS", 0)?);
    for release in RELEASES {
        let mut walk = Walk::start(job, release)?;
        walk.go(&mut fastrand::Rng::with_seed(seed), steps)
            .with_context(|| format!("with CUDA {release} and the seed {seed}"))?;
    }
    Ok(())
}

struct Walk<'a> {
    job: &'a Job,
    /// What an uncached compile gave, for each state so far.
    expected: HashMap<State, String>,
}

impl<'a> Walk<'a> {
    fn start(job: &'a Job, release: &str) -> Result<Self> {
        let install = format!(
            r"
            rm -rf toolkit
            setup-cuda install {release} --compiler-cache --install-dir toolkit
            mv toolkit/bin/ptxas toolkit/bin/real-ptxas
            setup-cuda compiler-cache --install-dir toolkit --reset
            "
        );
        job.script(&install).run_quietly()?;
        let expected = HashMap::new();
        Ok(Self { job, expected })
    }

    /// It turns every knob once, in a random order, and then takes `steps` random steps.
    fn go(&mut self, random: &mut fastrand::Rng, steps: u64) -> Result<()> {
        let mut state = State::default();
        let mut visited = vec![state];
        self.check(state)?;
        let mut knobs = Vec::from_iter(0..KNOBS.len() - 1);
        random.shuffle(&mut knobs);
        for knob in knobs {
            let before = state;
            state[knob] = 1;
            self.check(state)?;
            let name = KNOBS[knob].0;
            ensure!(
                self.expected[&state] != self.expected[&before],
                "{name} changes nothing"
            );
            visited.push(state);
        }
        for mode in 1..KNOBS[KNOBS.len() - 1].1 {
            state[KNOBS.len() - 1] = mode;
            self.check(state)?;
            self.check(state)?;
        }
        for _ in 0..steps {
            state = visited[random.usize(..visited.len())];
            let knob = random.usize(..KNOBS.len());
            state[knob] = random.u32(..KNOBS[knob].1);
            self.check(state)?;
            visited.push(state);
        }
        self.check(visited[random.usize(..visited.len())])
    }

    /// A state that was met before must hit, any other must miss, and both must be right.
    fn check(&mut self, state: State) -> Result<()> {
        let is_new = !self.expected.contains_key(&state);
        if is_new {
            let uncached = self
                .compile(state, "nvcc-setup-cuda-original")
                .read_stdout()?;
            self.expected.insert(state, uncached);
        }
        let (got, expected) = (
            self.compile(state, "nvcc").read_stdout()?,
            &self.expected[&state],
        );
        ensure!(
            got == *expected,
            "{state:?} gave\n{got}\nin place of\n{expected}"
        );
        let figure = if is_new {
            "Hits: 0. Misses: 1."
        } else {
            "Hits: 1. Misses: 0."
        };
        self.job
            .script("setup-cuda compiler-cache --install-dir toolkit --reset")
            .assert_prints(&[figure])
            .with_context(|| format!("in {state:?}"))
    }

    fn compile(&self, state: State, program: &str) -> Command {
        let mut script = self
            .job
            .script(&format!("cd cached; bash compile.sh ../toolkit {program}"));
        for ((name, _), value) in KNOBS.iter().zip(state) {
            script.env(name, value.to_string());
        }
        script
    }
}

pub fn builds(job: &Job) -> Result<()> {
    serves_every_build_tool(job)?;
    passes_on_what_it_cannot_prove(job)?;
    usual_variations_still_hit(job)?;
    sees_what_only_expanding_a_macro_shows(job)?;
    ccache_in_front_returns_nothing_stale(job)?;
    two_compiles_to_one_file_keep_their_own_results(job)?;
    works_in_a_container(job)?;
    a_full_disk_fails_no_build(job)
}

/// Two jobs of a self-hosted runner, the second with other components.
fn serves_every_build_tool(job: &Job) -> Result<()> {
    let steps = r#"
        build() {
            rm -rf build make meson-build rust/target
            cmake -S cmake -B build -G Ninja && cmake --build build && build/main
            cmake -S architectures -B make && make -C make
            $MESON setup meson-build meson && ninja -C meson-build
            (cd rust && PATH=$PATH:$HOST_PATH HOME=$HOST_HOME cargo run --offline --quiet)
        }
        for components in curand curand,nvtx; do
            (
                start_job
                uses main CUDA-VERSION=13.0.99 COMPONENTS=$components COMPILER-CACHE=true
                build
                end_job
            )
        done
    "#;
    with_cargo(workflow(job, steps))?
        .env("MESON", super::builds::install_meson()?)
        .assert_prints(&["\nrandom\n", "Hits: 0. Misses: 5.", "Hits: 5. Misses: 0."])
}

fn passes_on_what_it_cannot_prove(job: &Job) -> Result<()> {
    let script = r#"
        use 12.6.99 --compiler-cache --host-compiler clang++-16
        echo 'asm(".incbin \"data\"");' > embeds.cu
        echo data > data
        echo '-O1' > ptxas-options
        touch plain.cpp one.cu two.cu
        nvcc -c embeds.cu
        nvcc -c plain.cpp
        nvcc -c one.cu two.cu
        nvcc -c one.cu -Xcompiler --coverage
        nvcc -c one.cu -Xptxas --options-file=ptxas-options
        nvcc -c one.cu -o /dev/null
        nvcc -c one.cu
        nvcc -c one.cu
        setup-cuda compiler-cache --reset
    "#;
    job.script(script).assert_prints(&[
        "Hits: 1. Misses: 1. Not cached: 6.",
        "the assembler would read another file: 1",
        "other than CUDA source: 1",
        "more than one output",
        "`--coverage` may read or write other files: 1",
        "`--options-file` may read or write other files: 1",
        "not an ordinary file: 1",
    ])
}

/// PyTorch passes those quotes, and GCC repeats `MAKEFLAGS` when it is asked what it runs.
fn usual_variations_still_hit(job: &Job) -> Result<()> {
    let script = r#"
        use 12.6.99 --compiler-cache
        for flags in -j2 '-j3 -- VERSION=2'; do
            MAKEFLAGS=$flags nvcc -c kernel/small.cu -MD --threads 4 --compiler-options "'-fPIC'"
        done
        printf '#!/bin/sh\nexec g++ --coverage "$@"\n' > covering-g++
        chmod +x covering-g++
        nvcc -c kernel/small.cu -ccbin ./covering-g++
        setup-cuda compiler-cache --reset
    "#;
    job.script(script)
        .assert_prints(&["Hits: 1. Misses: 1.", "the host compiler adds an option"])
}

/// No file's content changes here, and the directives alone give the same output each time.
fn sees_what_only_expanding_a_macro_shows(job: &Job) -> Result<()> {
    let script = r#"
        use 12.6.99 --compiler-cache
        printf '%s\n' '#define JOIN(a, b) a##b' \
            '__device__ char stamp[] = JOIN(__TIME, STAMP__);' > stamp.cu
        printf '%s\n' '#define ON' '#pragma push_macro("ON")' '#undef ON' \
            '_Pragma("pop_macro(\"ON\")")' '#ifdef ON' '#if __has_include("late.h")' \
            '__device__ int found;' '#endif' '#endif' > popped.cu
        printf '%s\n' '#define TEXT(a) #a' '#define JOIN(a, b) TEXT(a##b)' \
            'asm("." JOIN(inc, bin) " \"stamp.cu\"");' > pieced.cu
        for year in 2001 2002 2002; do
            touch -d $year-01-01 stamp.cu
            nvcc --ptx stamp.cu
            nvcc --ptx popped.cu
            echo "$year: $(grep -c '50, 48, 48, 50' stamp.ptx) $(grep -c found popped.ptx)"
            touch late.h
        done
        nvcc -c pieced.cu
        setup-cuda compiler-cache --reset
    "#;
    job.script(script).assert_prints(&[
        "2001: 0 0\n2002: 1 1\n2002: 1 1\n",
        "Hits: 2. Misses: 4. Not cached: 1.",
    ])
}

fn ccache_in_front_returns_nothing_stale(job: &Job) -> Result<()> {
    let script = r#"
        use 12.6.99 --compiler-cache
        for value in 3 4 4; do
            printf '#ifndef __CUDA_ARCH__\nint main() { return %s; }\n#endif\n' $value > host.cu
            CCACHE_DIR=$PWD/ccache ccache nvcc -c host.cu
            nvcc host.o
            ./a.out || echo "$value gives $?"
        done
        ccache nvcc -E host.cu > host.ii
        setup-cuda compiler-cache --reset
    "#;
    job.script(script)
        .assert_prints(&["3 gives 3\n4 gives 4\n4 gives 4", "Hits: 1. Misses: 2."])
}

fn two_compiles_to_one_file_keep_their_own_results(job: &Job) -> Result<()> {
    let script = r#"
        use 12.6.99 --compiler-cache
        echo 'int main() { return VALUE; }' > returns.cu
        nvcc -c returns.cu -DVALUE=3 &
        nvcc -c returns.cu -DVALUE=4
        wait
        for value in 3 4; do
            nvcc -c returns.cu -DVALUE=$value
            nvcc returns.o
            ./a.out || echo "$value gives $?"
        done
        setup-cuda compiler-cache --reset
    "#;
    job.script(script)
        .assert_prints(&["3 gives 3", "4 gives 4", "Hits: 2. Misses: 2."])
}

/// As in cibuildwheel's: the runner's files are below /host, and no variable of ours is set.
fn works_in_a_container(job: &Job) -> Result<()> {
    let script = r#"
        setup-cuda install 13.0.99 --compiler-cache --install-dir own
        mkdir -p "host$PWD/root" "host$PWD/own"
        for _ in 1 2; do
            unshare --mount bash -euc '
                for dir in root own; do
                    mount --bind $dir "host$PWD/$dir"
                    mount -t tmpfs none $dir
                done
                env -i PATH=/usr/bin "host$PWD/own/bin/nvcc" -c kernel/small.cu'
        done
        setup-cuda compiler-cache --install-dir own
    "#;
    job.script(script).assert_prints(&["Hits: 1. Misses: 1."])
}

fn a_full_disk_fails_no_build(job: &Job) -> Result<()> {
    let script = r#"
        use 13.0.99 --compiler-cache
        results=root/compiler-cache/v1/compiled
        mount -t tmpfs -o size=4k full $results
        head -c 4096 /dev/zero > $results/filler
        nvcc -c kernel/math.cu
        nvcc math.o && ./a.out
        setup-cuda compiler-cache
        echo "left: $(ls $results)."
    "#;
    job.script_with_mounts(script).assert_prints(&[
        "CUDA 13000",
        "its result could not be stored",
        "left: filler.",
    ])
}
