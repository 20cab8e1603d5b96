//! A tool's arguments, declared once: for the model's schema, and for checking a call.

use anyhow::bail;
use serde_json::{Map, Value, json};

use super::Arguments;
use crate::providers::ToolSpec;

pub struct Signature {
    pub name: &'static str,
    pub description: &'static str,
    pub parameters: &'static [Parameter],
}

pub struct Parameter {
    name: &'static str,
    kind: Kind,
    required: bool,
    /// Empty where the name says it all, since every word is paid for in every request.
    description: &'static str,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Text,
    Count,
    Flag,
    Words,
}

impl Parameter {
    pub const fn required(name: &'static str, kind: Kind, description: &'static str) -> Self {
        Self { name, kind, required: true, description }
    }

    pub const fn optional(name: &'static str, kind: Kind, description: &'static str) -> Self {
        Self { name, kind, required: false, description }
    }
}

impl Kind {
    fn schema(self) -> Value {
        match self {
            Self::Text => json!({ "type": "string" }),
            Self::Count => json!({ "type": "integer" }),
            Self::Flag => json!({ "type": "boolean" }),
            Self::Words => json!({ "type": "array", "items": { "type": "string" } }),
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Text => "a string",
            Self::Count => "a whole number, 0 or more",
            Self::Flag => "true or false",
            Self::Words => "an array of strings",
        }
    }

    /// The value as this kind. Small models quote numbers, flags and whole arrays.
    fn coerce(self, value: Value) -> Option<Value> {
        match (self, value) {
            (Self::Text, text @ Value::String(_)) | (Self::Flag, text @ Value::Bool(_)) => {
                Some(text)
            }
            (Self::Count, Value::Number(number)) => {
                number.as_f64().filter(|it| *it >= 0.0).map(|it| (it as u64).into())
            }
            (Self::Words, Value::Array(words)) => {
                words.iter().all(Value::is_string).then_some(words.into())
            }
            (Self::Words, Value::String(line)) if !line.starts_with('[') => {
                shlex::split(&line).map(Into::into)
            }
            (_, Value::String(quoted)) => self
                .coerce(serde_json::from_str(&quoted).ok().filter(|it: &Value| !it.is_string())?),
            _ => None,
        }
    }
}

impl Signature {
    pub fn spec(&self) -> ToolSpec {
        let property = |parameter: &Parameter| {
            let mut schema = parameter.kind.schema();
            if !parameter.description.is_empty() {
                schema["description"] = parameter.description.into();
            }
            (parameter.name.to_owned(), schema)
        };
        let properties: Map<_, _> = self.parameters.iter().map(property).collect();
        let required: Vec<_> =
            self.parameters.iter().filter(|it| it.required).map(|it| it.name).collect();
        let parameters =
            json!({ "type": "object", "properties": properties, "required": required });
        ToolSpec { name: self.name.into(), description: self.description.into(), parameters }
    }

    /// The declared arguments, each of its declared kind.
    pub fn check(&self, mut given: Arguments) -> anyhow::Result<Value> {
        let mut checked = Map::new();
        for Parameter { name, kind, required, .. } in self.parameters {
            // Models fill in optional arguments that they do not mean to give.
            match given.remove(*name).filter(|value| !value.is_null() && (*required || value != ""))
            {
                None if *required => bail!("`{name}` is missing. Call {}.", self.usage()),
                None => {}
                Some(value) => match kind.coerce(value) {
                    Some(value) => _ = checked.insert((*name).into(), value),
                    None => bail!("`{name}` must be {}. Call {}.", kind.name(), self.usage()),
                },
            }
        }
        Ok(checked.into())
    }

    fn usage(&self) -> String {
        let names: Vec<_> = self
            .parameters
            .iter()
            .map(|it| format!("{}{}", it.name, if it.required { "" } else { "?" }))
            .collect();
        format!("{}({})", self.name, names.join(", "))
    }
}
