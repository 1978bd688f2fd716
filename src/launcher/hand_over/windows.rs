//! Windows cannot replace a process, so the launcher waits for nvcc.

use std::os::windows::io::AsRawHandle;
use std::process::{self, Child, Command, ExitStatus};
use std::{io, ptr};

use windows_sys::Win32::Foundation::HANDLE;
use windows_sys::Win32::System::Console::SetConsoleCtrlHandler;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK,
    JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE, JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK,
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectExtendedLimitInformation,
    QueryInformationJobObject, SetInformationJobObject,
};

const LIMITS_SIZE: u32 = size_of::<JOBOBJECT_EXTENDED_LIMIT_INFORMATION>() as u32;

pub fn run(nvcc: Command) -> io::Error {
    match spawn(nvcc).and_then(|(mut child, _)| child.wait()) {
        Ok(status) => exit_like(status),
        Err(cause) => cause,
    }
}

pub fn spawn(mut nvcc: Command) -> io::Result<(Child, impl FnOnce() -> u64)> {
    // nvcc gets Ctrl-C from the console too, and its answer is the one to pass on.
    // SAFETY: the handler does nothing.
    unsafe { SetConsoleCtrlHandler(Some(keep_waiting), 1) };
    let child = nvcc.spawn()?;
    // This one has nvcc and all that nvcc starts.
    let job = put_in_job(&child, JOB_OBJECT_LIMIT_BREAKAWAY_OK);
    // Only nvcc ends with this process: mspdbsrv.exe serves other compiles, and must live on.
    put_in_job(
        &child,
        JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_SILENT_BREAKAWAY_OK,
    );
    Ok((child, move || peak_memory(job)))
}

extern "system" fn keep_waiting(_event: u32) -> i32 {
    1
}

/// If it fails, nvcc runs on its own. The job's handle is closed by our exit.
fn put_in_job(child: &Child, flags: u32) -> HANDLE {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = flags;
    let limits = (&raw const limits).cast();
    // SAFETY: `limits` has the type and size that its class requires.
    unsafe {
        let job = CreateJobObjectW(ptr::null(), ptr::null());
        SetInformationJobObject(job, JobObjectExtendedLimitInformation, limits, LIMITS_SIZE);
        AssignProcessToJobObject(job, child.as_raw_handle());
        job
    }
}

fn peak_memory(job: HANDLE) -> u64 {
    let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    let (class, to) = (JobObjectExtendedLimitInformation, (&raw mut limits).cast());
    // SAFETY: as above.
    unsafe { QueryInformationJobObject(job, class, to, LIMITS_SIZE, ptr::null_mut()) };
    limits.PeakProcessMemoryUsed as u64
}

pub fn exit_like(status: ExitStatus) -> ! {
    process::exit(status.code().unwrap_or(1))
}
