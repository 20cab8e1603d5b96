//! Several instances at work in one home.

use std::process::Command;

use super::{
    Reply, World, assert_has,
    world::{AUTO, Ran},
};

impl World {
    /// Has this many instances each write five files and save five steps, all at once, and checks
    /// that nothing is lost. `binary` gives the command line of each, up to altatui's arguments.
    pub fn work_side_by_side(&self, count: usize, binary: impl Fn(usize) -> Command) {
        let files = |n| (0..5).map(move |step| format!("file-{n}-{step}"));
        let start = |n| {
            let task = format!("task-{n}.");
            let steps = files(n).map(|file| Reply::write(&file, "x"));
            self.model.play(steps.chain([Reply::text("Done.")]).map(|it| it.only_for(&task)));
            binary(n).args(["run", &task]).args(AUTO).spawn().unwrap()
        };
        for run in (0..count).map(start).collect::<Vec<_>>() {
            let told = Ran::from_child(run).succeeds().stderr;
            assert!(told.lines().all(|line| line.contains("file-")), "{told}");
        }
        let sessions = self.sessions();
        for n in 0..count {
            let session = sessions.iter().find(|it| it["title"] == format!("task-{n}.")).unwrap();
            let stored = self.export(session["id"].as_str().unwrap());
            files(n).for_each(|file| assert_has(&stored, &file));
            assert!(files(n).all(|file| self.has(file)));
        }
        self.assert_database_is_sound();
    }
}
