//! Plugins that are kept to groups of projects.

use serde_json::json;

use crate::support::{Reply, assert_has, plugins::status, witness};

#[test]
fn a_plugin_runs_only_in_its_spaces_and_knows_them() {
    let world = witness::world();
    world.write(world.home.join("hobby/.git/HEAD"), "");
    world.configure("[spaces]\nwork = [\"~/project\"]\nplay = [\"~/hobby\"]\n[plugins.witness]\nrequired = true\nspaces = [\"work\", \"wrok\"]");
    let calls = || [Reply::call("spaces", json!({})), Reply::alta(&["space", "list"])];
    let inside = world.results(&[], calls());
    assert_eq!(inside[0], r#"kept to ["work", "wrok"]"#);
    assert_has(&inside[1], r#""plugins":["witness"],"current":true"#);
    assert_has(&inside[1], r#""plugins":[],"current":false"#);
    assert_has(world.altatui(&["doctor"]).stdout, "names the space `wrok`");
    assert_ne!(status(&world, "witness")["state"], "disabled");

    assert_has(&world.results(&["-C", "../hobby"], calls())[0], "there is no tool `spaces`");
    let report = world.altatui(&["-C", "../hobby", "plugin", "status", "witness"]).stdout;
    assert_has(report, "It is kept to other spaces: work, wrok.");
}
