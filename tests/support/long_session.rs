//! Sessions longer than a test has time to have.

use super::World;

impl World {
    /// Fills the one stored session, of a prompt and its answer, up to this many entries. Each says
    /// "entry N." and `more`, and every thousandth is a prompt.
    pub fn lengthen_session(&self, entries: u32, more: &str) {
        let fill = "WITH RECURSIVE n (i) AS (SELECT 2 WHERE ?1 > 2 UNION ALL SELECT i + 1 FROM n WHERE i + 1 < ?1)
            INSERT INTO records (session, track, ordinal, landmark, json) SELECT 1, 0, i, i % 1000 = 0,
            json_object('kind', iif(i % 1000, 'assistant', 'user'), 'text', 'entry ' || (i + 1) || '.' || ?2) FROM n";
        let database = self.database();
        database.execute(fill, (entries, more)).unwrap();
    }
}
