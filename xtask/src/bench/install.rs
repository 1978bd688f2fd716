//! Installing from redist archives, against a script and against the floor.

use std::process::Command;

use anyhow::Result;
use testkit::Throttle;

use super::MB;
use super::measure::Bench;
use super::report::{Baseline, Goal, Report};
use super::workload::{Selection, Workload};
use crate::fixtures::{self, Size};
use crate::shell::Run;

/// How long it may take to find that a toolkit is installed already.
const REINSTALL_LIMIT_SECONDS: f64 = 0.05;
const TOTAL_MB_PER_SECOND: u64 = 50;
const CONNECTION_MB_PER_SECOND: u64 = 10;

pub fn unlimited(bench: &Bench, report: &mut Report) -> Result<()> {
    let mirror = fixtures::build_mirror(Size::Large)?;
    for selection in Selection::ALL {
        let workload = Workload::new(&mirror, selection);
        let [ours, floor, script, reinstall] = bench.measure([
            &|| Ok(workload.install(bench)),
            &|| workload.floor(),
            &|| workload.script(),
            &|| second_install(bench, &workload),
        ])?;
        let name = workload.name();
        let floor = Baseline::new("floor", floor.seconds);
        report.row(name, ours, floor, Goal::AtMost(1.2));
        let script = Baseline::new("script", script.seconds);
        report.row(name, ours, script, Goal::FasterBy(1.0));
        let case = format!("{name}, already installed");
        let limit = Baseline::new("limit", REINSTALL_LIMIT_SECONDS);
        report.row(&case, reinstall, limit, Goal::AtMost(1.0));
    }
    Ok(())
}

fn second_install(bench: &Bench, workload: &Workload) -> Result<Command> {
    workload.install(bench).run_quietly()?;
    Ok(workload.install(bench))
}

pub fn limited(bench: &Bench, report: &mut Report) -> Result<()> {
    let mirror = fixtures::build_mirror(Size::Large)?;
    for selection in Selection::ALL {
        let workload = Workload::new(&mirror, selection);
        limited_in_all(bench, report, &workload)?;
        limited_per_connection(bench, report, &workload)?;
    }
    Ok(())
}

fn limited_in_all(bench: &Bench, report: &mut Report, workload: &Workload) -> Result<()> {
    let rate = TOTAL_MB_PER_SECOND * MB;
    workload.server.throttle(Throttle {
        in_all: Some(rate),
        each_connection: None,
    });
    let [ours, floor] = bench.measure([&|| Ok(workload.install(bench)), &|| workload.floor()])?;
    // An install cannot beat the slower of decoding and downloading.
    let transfer_seconds = workload.bytes()? as f64 / rate as f64;
    let baseline = if floor.seconds > transfer_seconds {
        Baseline::new("floor", floor.seconds)
    } else {
        Baseline::new("transfer", transfer_seconds)
    };
    let case = format!("{}, {TOTAL_MB_PER_SECOND} MB/s in all", workload.name());
    report.row(&case, ours, baseline, Goal::AtMost(1.2));
    Ok(())
}

fn limited_per_connection(bench: &Bench, report: &mut Report, workload: &Workload) -> Result<()> {
    workload.server.throttle(Throttle {
        in_all: None,
        each_connection: Some(CONNECTION_MB_PER_SECOND * MB),
    });
    let [ours, script] = bench.measure([&|| Ok(workload.install(bench)), &|| workload.script()])?;
    let name = workload.name();
    let case = format!("{name}, {CONNECTION_MB_PER_SECOND} MB/s a connection");
    let script = Baseline::new("script", script.seconds);
    report.row(&case, ours, script, Goal::FasterBy(3.0));
    Ok(())
}

/// The peak memory as on machines with few and with many cores. The cores are still this machine's.
pub fn memory(bench: &Bench, report: &mut Report) -> Result<()> {
    let mirror = fixtures::build_mirror(Size::Large)?;
    let workload = Workload::new(&mirror, Selection::WithLibraries);
    let as_with = |cores| {
        let mut command = workload.install(bench);
        command.env("SETUP_CUDA_CORES", cores);
        Ok(command)
    };
    let [few, many] = bench.measure([&|| as_with("2"), &|| as_with("32")])?;
    let name = workload.name();
    report.memory_row(&format!("{name}, as with 2 cores"), few, 400);
    report.memory_row(&format!("{name}, as with 32 cores"), many, 800);
    Ok(())
}

pub fn single_block(bench: &Bench, report: &mut Report) -> Result<()> {
    let mirror = fixtures::build_single_block_mirror(&Selection::WithLibraries.components())?;
    for selection in Selection::ALL {
        let workload = Workload::new(&mirror, selection);
        let [ours, floor] =
            bench.measure([&|| Ok(workload.install(bench)), &|| workload.floor()])?;
        let case = format!("{}, single blocks", workload.name());
        let floor = Baseline::new("floor", floor.seconds);
        report.row(&case, ours, floor, Goal::None);
        if selection == Selection::WithLibraries {
            let [stubs] = bench.measure([&|| Ok(workload.install_link_only(bench))])?;
            let whole = Baseline::new("our whole install", ours.seconds);
            let case = format!("{case}, link-only from archives");
            report.row(&case, stubs, whole, Goal::None);
        }
    }
    Ok(())
}
