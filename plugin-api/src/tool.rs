//! A plugin's tools: their arguments, their progress and their output.

use schemars::{JsonSchema, Schema, SchemaGenerator, generate::SchemaSettings};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::Value;

use crate::{
    Context, Image, Plugin, Result,
    wire::{Contribution, Payload},
};

impl<S: 'static> Plugin<S> {
    /// Adds a tool for the model. It runs unasked, except in `ask` mode; `plan` refuses it.
    ///
    /// `A` is a struct that derives `Deserialize` and `JsonSchema`; the model reads the doc comments
    /// of its fields. A tool without arguments takes `struct Nothing {}`. An error goes to the
    /// model. When the user interrupts, the handler's future is dropped.
    pub fn tool<A, R>(
        self,
        name: &str,
        description: &str,
        handler: impl AsyncFn(Context<S>, A) -> Result<R> + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Into<ToolOutput> + 'static,
    {
        self.tool_with(Tool::new(name, description), handler)
    }

    /// Adds a tool as described: `tool_with(Tool::new("roll", "Rolls a die.").read_only(), …)`.
    pub fn tool_with<A, R>(
        self,
        tool: Tool,
        handler: impl AsyncFn(Context<S>, A) -> Result<R> + 'static,
    ) -> Self
    where
        A: DeserializeOwned + JsonSchema + 'static,
        R: Into<ToolOutput> + 'static,
    {
        let read = |input: Payload| A::deserialize(input.value()?).map_err(misfit);
        self.handle(describe(tool, A::json_schema), read, handler, |output| write(output.into()))
    }
}

impl<S: 'static> Context<S> {
    /// From a tool's handler, adds a line to its card while it runs. The model does not see it.
    /// A tool's 10 minutes start again with each.
    pub fn progress(&self, line: &str) {
        self.member.progress(&self.origin, format!("{line}\n").into());
    }
}

/// A tool, for [`Plugin::tool_with`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tool {
    /// What the model calls it by.
    pub name: String,
    /// Tells the model when to use it.
    pub description: String,
    /// The JSON schema of its arguments. Null has it made from their type.
    pub schema: Value,
    /// What it can do, and so what leave it needs.
    pub effect: ToolEffect,
    /// Whether only the runs that ask for it have it.
    pub on_demand: bool,
    /// What an external one passes its calls on to, as an approval names it.
    pub runner: Option<String>,
}

/// What a [`Tool`] can do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum ToolEffect {
    /// It changes nothing.
    ReadOnly,
    /// What its plugin's code does.
    #[default]
    Own,
    /// What another program makes of the call.
    External,
}

impl Tool {
    /// The tool `name`.
    pub fn new(name: &str, description: &str) -> Self {
        Self { name: name.into(), description: description.into(), ..Self::default() }
    }

    /// Says that it changes nothing. It then runs unasked in every mode, and beside other such calls.
    pub fn read_only(self) -> Self {
        Self { effect: ToolEffect::ReadOnly, ..self }
    }

    /// Says that it passes its calls on to `runner`, such as "The build server". It then asks in
    /// every mode but `auto`.
    pub fn external(self, runner: &str) -> Self {
        Self { effect: ToolEffect::External, runner: Some(runner.into()), ..self }
    }

    /// Offers it only in the runs for which [`Plugin::on_run_start`] names it.
    pub fn on_demand(self) -> Self {
        Self { on_demand: true, ..self }
    }

    /// Gives it a schema that is known only at run time. Its handler then takes a `Value`.
    pub fn schema(self, schema: Value) -> Self {
        Self { schema, ..self }
    }
}

/// What a tool tells the model. Text and JSON values convert into it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolOutput {
    /// What the model reads.
    pub text: String,
    /// What it sees.
    pub images: Vec<Image>,
    /// Whether this tells of a failure.
    pub failed: bool,
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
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

fn write(output: ToolOutput) -> Result<Value> {
    Ok(serde_json::to_value(output)?)
}

fn misfit(error: serde_json::Error) -> crate::Error {
    format!("invalid arguments: {error}").into()
}

type Arguments = fn(&mut SchemaGenerator) -> Schema;

fn describe(mut tool: Tool, arguments: Arguments) -> Contribution {
    if tool.schema.is_null() {
        tool.schema = schema(arguments);
    }
    if let Some(object) = tool.schema.as_object_mut() {
        object.entry("type").or_insert("object".into());
        object.entry("properties").or_insert(Value::Object(Default::default()));
    }
    Contribution::Tool(tool)
}

/// The schema of a tool's arguments, in the plain form that model servers agree on: references
/// only where a type contains itself.
fn schema(arguments: Arguments) -> Value {
    let mut settings = SchemaSettings::draft2020_12();
    settings.inline_subschemas = true;
    let mut generator = settings.into_generator();
    let mut schema = arguments(&mut generator);
    let (object, definitions) = (schema.ensure_object(), generator.take_definitions(true));
    if !definitions.is_empty() {
        object.insert("$defs".into(), definitions.into());
    }
    schema.into()
}
