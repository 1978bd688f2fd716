//! The real binary, against folders and loopback servers.

mod action;
mod architectures;
mod archives;
mod bad_input;
#[cfg(target_os = "linux")]
mod build_tools;
#[cfg(target_os = "linux")]
mod bundle;
mod cache;
mod cache_commands;
mod cache_limits;
mod command_line;
mod compat;
mod compat_inputs;
mod compiler_cache;
mod compiler_cache_jobs;
mod debug_log;
mod environment;
mod finding;
mod first_build;
mod fleet;
#[cfg(unix)]
mod forward_compatibility;
#[cfg(unix)]
mod glibc;
mod headers;
#[cfg(unix)]
mod host_compiler;
mod install;
mod installers;
mod interruptions;
mod jobs;
mod launcher;
mod libraries;
mod link_only;
mod lockfile;
mod manual;
mod matcher;
mod mirror;
mod msvc;
mod network;
#[cfg(target_os = "linux")]
mod odd_machines;
mod opening;
mod outages;
#[cfg(unix)]
mod packages;
mod pins;
#[cfg(unix)]
mod pkg_config;
mod places;
mod products;
mod project_version;
mod pruning;
#[cfg(unix)]
mod readiness;
mod resolve;
mod sandbox;
#[cfg(target_os = "linux")]
mod sequences;
#[cfg(unix)]
mod standard_path;
#[cfg(unix)]
mod stored;
#[cfg(target_os = "linux")]
mod stubs;
mod summary;
#[cfg(unix)]
mod system;
mod tensorrt;
mod wheels;
mod windows;
