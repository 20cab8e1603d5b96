//! JSON that outlives reloads, disabling and restarts.

use std::{path::Path, rc::Rc};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    Context, Result,
    member::Member,
    wire::{DataAction, Service},
};

impl<S: 'static> Context<S> {
    /// The plugin's saved values, in `plugin-data/ID/` of the user's folder or the project's.
    pub fn data(&self, scope: Scope) -> Data {
        Data { member: self.member.clone(), scope }
    }

    /// The text of a file that the workspace's trust covers, such as `.alta/mcp.json`, from the
    /// project's root. None if it is missing, or the user has not approved what is in it now.
    pub async fn trusted_file(&self, path: &Path) -> Result<Option<String>> {
        let text = self.member.clone().ask(Service::TrustedFile(path.into())).await?;
        Ok(text.as_str().map(Into::into))
    }
}

/// Whose a saved value or a setting is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// The user's, in every project.
    #[default]
    User,
    /// This project's.
    Project,
}

/// Saved values, from [`Context::data`]. Each is a JSON file of up to 8 MB, written atomically.
///
/// A name has up to 64 letters, digits, `.`, `_` and `-`, and starts with a letter or digit.
#[derive(Clone)]
pub struct Data {
    member: Rc<Member>,
    scope: Scope,
}

impl Data {
    /// The value of this name; none if it was never written.
    pub async fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        parse(name, &self.ask(name, DataAction::Read).await?)
    }

    /// Saves a value in place of the last.
    pub async fn write(&self, name: &str, value: &impl Serialize) -> Result {
        self.ask(name, DataAction::Write(serde_json::to_value(value)?)).await.map(drop)
    }

    /// Changes the value as it is saved now, and gives the result. If another altatui writes it
    /// meanwhile, `change` runs again, on that. A plugin that is stopping finishes its updates.
    pub async fn update<T: Default + Serialize + DeserializeOwned>(
        &self,
        name: &str,
        mut change: impl FnMut(&mut T),
    ) -> Result<T> {
        let _turn = self.member.updating.lock().await;
        loop {
            let old = self.ask(name, DataAction::Read).await?;
            let mut value = parse(name, &old)?.unwrap_or_default();
            change(&mut value);
            let swap = DataAction::Swap { old, new: serde_json::to_value(&value)? };
            if self.ask(name, swap).await? == true {
                return Ok(value);
            }
        }
    }

    /// Deletes a value, if it is there.
    pub async fn remove(&self, name: &str) -> Result {
        self.ask(name, DataAction::Remove).await.map(drop)
    }

    fn ask(&self, name: &str, action: DataAction) -> crate::member::Job {
        self.member.clone().ask(Service::Data { scope: self.scope, name: name.into(), action })
    }
}

fn parse<T: DeserializeOwned>(name: &str, saved: &Value) -> Result<Option<T>> {
    Option::deserialize(saved).map_err(|error| format!("the saved `{name}`: {error}").into())
}
