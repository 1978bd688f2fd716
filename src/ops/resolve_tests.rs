//! Resolving and `satisfies` must agree, for random requests about the catalog's real releases.

use fastrand::Rng;

use super::names::Silent;
use super::resolve::resolve;
use crate::base::vars::Vars;
use crate::catalog::{components, downloads, pinned};
use crate::model::Plan;
use crate::request::{Context, Inputs, Request};
use crate::select::{components_of, lockfile, satisfies};

const CASES: u64 = 400;

fn pick(random: &mut Rng, choices: &[&str]) -> Option<String> {
    Some(random.choice(choices)?.to_string())
}

fn random_components(random: &mut Rng) -> String {
    let groups: Vec<_> = components().groups.keys().map(String::as_str).collect();
    let singles: Vec<_> = components().components.keys().map(String::as_str).collect();
    let libraries = ["cutensor@~2.2", "cusparselt", "cuquantum", "cudnn"];
    let mut words = Vec::new();
    for _ in 0..random.usize(..4) {
        let names = random.choice([&groups[..], &singles, &singles, &libraries]);
        let name = pick(random, names.unwrap()).unwrap();
        words.push(match random.u8(..4) {
            0 => format!("-{name}"),
            1 => format!("{name}?"),
            _ => name,
        });
    }
    words.join(" ")
}

fn random_inputs(random: &mut Rng) -> Inputs {
    let is_installer = random.u8(..3) == 0;
    let releases = if is_installer {
        downloads::installer_releases(None)
    } else {
        pinned::releases()
    };
    let platforms = ["linux-x86_64", "linux-sbsa", "windows-x86_64"];
    Inputs {
        cuda_version: random.choice(releases).map(String::from),
        source: is_installer.then(|| "installer".to_owned()),
        components: vec![random_components(random)],
        platform: vec![pick(random, &platforms).unwrap()],
        target: pick(random, &["", "", "", "", "", "linux-sbsa"]),
        cudnn: pick(random, &["", "", "", "true", "8", "9"]),
        static_libraries: pick(random, &["", "true", "false"]),
        link_only: pick(random, &["", "", "true", "false", "-cusolver", "-cudnn"]),
        runtime_stubs: pick(random, &["", "true"]),
        ..Inputs::default()
    }
}

/// `None` for inputs that are impossible, as many are.
fn try_resolve(inputs: &Inputs, vars: &Vars) -> Option<(Request, Plan)> {
    let request = Request::new(inputs, vars).ok()?;
    let context = Context::new(&request.settings, vars, &Silent);
    let plan = resolve(&request, request.sources[0], &context).ok()?;
    Some((request, plan))
}

#[test]
fn the_plan_for_a_request_satisfies_it_and_no_request_for_more() {
    let dir = tempfile::tempdir().unwrap();
    let folder = dir.path().to_str().unwrap();
    // With an empty mirror, only the catalog can answer.
    let vars = Vars::from_iter([("SETUP_CUDA_ROOT", folder), ("SETUP_CUDA_MIRROR", folder)]);
    let file = dir.path().join("cuda.lock");
    let mut resolved = 0;
    for seed in 0..CASES {
        let mut random = Rng::with_seed(seed);
        let mut inputs = random_inputs(&mut random);
        let Some((request, plan)) = try_resolve(&inputs, &vars) else {
            continue;
        };
        resolved += 1;
        for resolved_for in [None, Some(&request.selection)] {
            if let Err(mismatch) = satisfies(&plan, resolved_for, &request) {
                panic!("seed {seed}: {mismatch}\n{inputs:?}");
            }
        }

        let text = lockfile::Lockfile::new(&Inputs::default(), &request, vec![plan.clone()])
            .to_text()
            .unwrap();
        if lockfile::parse(&text).is_ok() {
            std::fs::write(&file, text).unwrap();
            if let Err(error) = lockfile::plan_for(&file, &request) {
                panic!("seed {seed}: {error}\n{inputs:?}");
            }
        }

        let more = pick(&mut random, &["cufft", "npp", "nvprune"]).unwrap();
        if !components_of(&plan).contains(&more) && !request.selection.leaves_out(&more) {
            inputs.components.push(more);
            let larger = Request::new(&inputs, &vars).unwrap();
            let result = satisfies(&plan, Some(&request.selection), &larger);
            assert!(result.is_err(), "seed {seed}\n{inputs:?}");
        }
    }
    assert!(resolved > CASES / 3, "only {resolved} requests resolved");
}
