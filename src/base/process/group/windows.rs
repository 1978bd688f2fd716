//! Process groups on Windows: job objects, which the system kills when this process ends.

use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::process::{Child, Command};
use std::{io, ptr};

use windows_sys::Win32::System::JobObjects as jobs;

const KILLED_EXIT_CODE: u32 = 1;

/// The job's processes are killed when this handle closes.
pub struct GroupHandle {
    job: OwnedHandle,
}

pub fn spawn(mut command: Command) -> io::Result<(Child, GroupHandle)> {
    // SAFETY: both arguments may be null.
    let job = unsafe { jobs::CreateJobObjectW(ptr::null(), ptr::null()) };
    if job.is_null() {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the handle is valid, and nothing else owns it.
    let owned_job = unsafe { OwnedHandle::from_raw_handle(job) };

    let mut limits = jobs::JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
    limits.BasicLimitInformation.LimitFlags = jobs::JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
    let class = jobs::JobObjectExtendedLimitInformation;
    let size = size_of_val(&limits) as u32;
    let child = command.spawn()?;
    // SAFETY: both handles are open, and the size is that of the structure.
    unsafe {
        jobs::SetInformationJobObject(job, class, (&raw const limits).cast(), size);
        jobs::AssignProcessToJobObject(job, child.as_raw_handle());
    }
    Ok((child, GroupHandle { job: owned_job }))
}

impl GroupHandle {
    pub fn kill(&self) {
        // SAFETY: the handle is open.
        unsafe { jobs::TerminateJobObject(self.job.as_raw_handle(), KILLED_EXIT_CODE) };
    }
}

/// Windows needs no handler, since it closes the jobs' handles however this process ends.
pub fn end_children_on_signals() {}
