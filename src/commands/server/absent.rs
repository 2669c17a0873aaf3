//! Commands for what Minium lacks. They answer as a Redis does that has it turned off.

use crate::server::prelude::*;
pub use crate::table::write_help as module_help;

fn not_allowed(command: &str) -> Outcome {
    let option = command.to_ascii_lowercase();
    Err(format!(
        "ERR {command} command not allowed. If the enable-{option}-command option is set to \"local\", you can \
        run it from a local connection, otherwise you need to set this option in the configuration file, and \
        then restart the server."
    )
    .into())
}

pub fn debug(_: &mut Server, _: Args, _: &mut Reply) -> Outcome {
    not_allowed("DEBUG")
}

pub fn module_load(_: &mut Server, _: Args, _: &mut Reply) -> Outcome {
    not_allowed("MODULE")
}

pub use {module_load as module_loadex, module_load as module_unload};
