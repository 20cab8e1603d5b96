//! The arguments and the output of a plugin's tool.

use schemars::{Schema, SchemaGenerator, generate::SchemaSettings};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::wire::Contribution;

/// What a tool tells the model. Text and JSON values convert into it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolOutput {
    /// What the model reads.
    pub text: String,
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text }
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl From<Value> for ToolOutput {
    fn from(value: Value) -> Self {
        value.to_string().into()
    }
}

type Arguments = fn(&mut SchemaGenerator) -> Schema;

pub(crate) fn describe(
    name: &str,
    description: &str,
    arguments: Arguments,
    read_only: bool,
) -> Contribution {
    let (name, description, schema) = (name.into(), description.into(), schema(arguments));
    Contribution::Tool { name, description, schema, read_only }
}

/// The schema of a tool's arguments, in the plain form that model servers agree on: an object with
/// `properties`, and references only where a type contains itself.
fn schema(arguments: Arguments) -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    let mut generator = settings.into_generator();
    let mut schema = arguments(&mut generator);
    let object = schema.ensure_object();
    object.entry("type").or_insert("object".into());
    object.entry("properties").or_insert(Value::Object(Default::default()));
    let definitions = generator.take_definitions(true);
    if !definitions.is_empty() {
        object.insert("$defs".into(), definitions.into());
    }
    schema.into()
}
