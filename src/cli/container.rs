//! The hidden command that the output `cibuildwheel-environment` runs.

use super::output::print_bytes;
use super::terminal::Terminal;
use crate::base::error::Result;
use crate::base::vars::Vars;
use crate::ops::container;

pub fn run(name: &str, vars: &Vars, terminal: &Terminal) -> Result<()> {
    print_bytes(&container::variable(name, vars, terminal)?)
}
