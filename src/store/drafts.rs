//! What the user has typed and not sent, for each session. The session itself may not be stored yet.

use std::path::Path;

use rusqlite::params;

use super::Store;

impl Store {
    pub fn draft(&self, session: &str) -> anyhow::Result<String> {
        let sql = "SELECT text FROM drafts WHERE session = ?";
        Ok(self.rows(sql, [session], |row| row.get(0))?.pop().unwrap_or_default())
    }

    pub fn set_draft(&self, session: &str, project: &Path, text: &str) -> anyhow::Result<()> {
        match text {
            "" => self.connection.execute("DELETE FROM drafts WHERE session = ?", [session]),
            _ => self.connection.execute(
                "INSERT OR REPLACE INTO drafts (session, project, text) VALUES (?, ?, ?)",
                params![session, project.to_string_lossy(), text],
            ),
        }?;
        Ok(())
    }

    /// The sessions of a project that have a draft and nothing else, the last typed in first.
    pub fn mere_drafts(&self, project: &Path) -> anyhow::Result<Vec<String>> {
        let sql = "SELECT session FROM drafts WHERE project = ?
                   AND session NOT IN (SELECT id FROM sessions) ORDER BY rowid DESC";
        self.rows(sql, [project.to_string_lossy()], |row| row.get(0))
    }

    pub fn move_draft(&self, from: &str, to: &str) -> anyhow::Result<()> {
        self.connection.execute("UPDATE drafts SET session = ? WHERE session = ?", [to, from])?;
        Ok(())
    }
}
