//! A SQLite database of the plugin's own, which altatui runs for it.

use std::rc::Rc;

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    Context, Result,
    member::{Job, Member},
    wire::{Service, Sql},
};

impl<S: 'static> Context<S> {
    /// The plugin's database, `plugin-data/ID/data.db` in the user's folder. A project's plugin has
    /// one for each repository.
    pub fn database(&self) -> Database {
        Database { member: self.member.clone(), connection: 0 }
    }
}

/// From [`Context::database`]. Parameters are a JSON array for the `?`s: `json!([text, 3])`.
pub struct Database {
    member: Rc<Member>,
    /// Each transaction has its own, so that other handlers stay out of it.
    connection: u64,
}

impl Database {
    /// Brings the tables up to date. Each step is a script that runs once, ever, so add steps at
    /// the end and never change one. If a step fails, none of this call's takes effect.
    pub async fn migrate(&self, steps: &[&str]) -> Result {
        let steps = steps.iter().map(|step| (*step).into()).collect();
        self.ask(Sql::Migrate(steps)).await.map(drop)
    }

    /// Runs one statement, and gives the number of rows that it changed.
    pub async fn execute(&self, sql: &str, parameters: Value) -> Result<u64> {
        Ok(self.ask(Sql::Execute(sql.into(), parameters)).await?.as_u64().unwrap_or(0))
    }

    /// Runs one query, and gives up to 8 MB of rows. `T` has a field for each column it wants.
    /// A column declared `BOOLEAN` or `JSON` gives back what was put in.
    pub async fn query<T: DeserializeOwned>(&self, sql: &str, parameters: Value) -> Result<Vec<T>> {
        Ok(Vec::deserialize(self.ask(Sql::Query(sql.into(), parameters)).await?)?)
    }

    /// Does all that `work` does with the database it is lent, or, if it fails, none of it.
    ///
    /// Other writers wait for up to 5 seconds meanwhile, so keep it short.
    pub async fn transaction<R>(&self, work: impl AsyncFnOnce(&Self) -> Result<R>) -> Result<R> {
        let own = Self { member: self.member.clone(), connection: self.member.next_number() };
        own.execute("BEGIN IMMEDIATE", Value::Null).await?;
        let outcome = work(&own).await?;
        own.execute("COMMIT", Value::Null).await?;
        Ok(outcome)
    }

    fn ask(&self, sql: Sql) -> Job {
        self.member.clone().ask(Service::Sql { connection: self.connection, sql })
    }
}

/// Rolls back a transaction that was not committed.
impl Drop for Database {
    fn drop(&mut self) {
        if self.connection != 0 {
            self.member.tell(Service::Sql { connection: self.connection, sql: Sql::Close });
        }
    }
}
