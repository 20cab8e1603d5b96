//! Child processes and folders, as every other module needs them.

mod group;
#[cfg(target_os = "linux")]
mod tether;
mod walk;

pub use group::Group;
pub use walk::{project_walk, repository_root};
