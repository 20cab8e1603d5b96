//! What the binary carries for plugins agrees with what is in this repository.

use std::{collections::BTreeSet, fs, path::Path};

use crate::support::{World, assert_has};

fn names_in(folder: &str) -> BTreeSet<String> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn every_file_of_the_api_ships() {
    let shipped = alta_plugin_api::source::FILES.iter().map(|(name, _)| *name).chain(["source.rs"]);
    assert_eq!(shipped.map(String::from).collect::<BTreeSet<_>>(), names_in("plugin-api/src"));
}

#[test]
fn plugins_get_the_crates_and_versions_that_the_api_is_tested_with() {
    let manifest = include_str!("../../../plugin-api/Cargo.toml");
    assert_eq!(
        manifest.split_once("[dependencies]\n").unwrap().1,
        include_str!("../../../templates/dependencies.toml")
    );
    let checksums = |lock: &'static str| {
        lock.lines().filter(|line| line.starts_with("checksum")).collect::<BTreeSet<_>>()
    };
    let (theirs, ours) =
        (include_str!("../../../templates/plugin.lock"), include_str!("../../../Cargo.lock"));
    assert!(checksums(theirs).is_subset(&checksums(ours)), "run templates/update-lock");
}

#[test]
fn every_sample_is_a_template_with_all_its_files_and_is_in_the_docs() {
    let world = World::new();
    for sample in names_in("plugins") {
        let printed = world.altatui(&["plugin", "api", "--sample", &sample]).succeeds().stdout;
        for file in names_in(&format!("plugins/{sample}")).iter().filter(|it| it.ends_with(".rs")) {
            assert_has(&printed, &format!("// {file}\n"));
        }
        assert_has(
            include_str!("../../../docs/plugins.md"),
            &format!("(../plugins/{sample}/plugin.rs)"),
        );
    }
}
