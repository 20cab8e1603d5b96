//! The input of a call, as JSON text.

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{
    Value,
    value::{RawValue, to_raw_value},
};

/// JSON that is written once, from its own type, and read once, into it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Payload(Box<RawValue>);

impl Payload {
    /// Fails on what JSON cannot hold, such as a path that is no UTF-8.
    pub fn of(value: &impl Serialize) -> serde_json::Result<Self> {
        to_raw_value(value).map(Self)
    }

    /// As a type.
    pub fn read<T: DeserializeOwned>(&self) -> crate::Result<T> {
        Ok(serde_json::from_str(self.text())?)
    }

    /// As a tree. Being no generic function, it is compiled once and not with each plugin.
    pub fn value(&self) -> crate::Result<Value> {
        self.read()
    }

    /// As it travels.
    pub fn text(&self) -> &str {
        self.0.get()
    }
}

impl From<Value> for Payload {
    fn from(value: Value) -> Self {
        // JSON can hold any `Value`.
        Self(to_raw_value(&value).unwrap_or_default())
    }
}
