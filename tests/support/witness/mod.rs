//! A world with a plugin that writes down what its hook sees.

use serde_json::Value;

use super::{World, plugins};

pub fn world() -> World {
    let world = plugins::world();
    plugins::install_built(&world, "witness", include_str!("plugin.rs"));
    world
}

pub fn seen(world: &World) -> Vec<Value> {
    plugins::records(&world.read("seen.jsonl"))
}
