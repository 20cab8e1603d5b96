//! What a plugin puts in the timeline: cards of its own, and the look of tool calls.

use std::rc::Rc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    Context, Plugin, PluginWidget, ToolCall,
    frame::Place,
    member::{Handler, Job, Member, Origin},
    surface::{Factory, LONGEST_MARKDOWN, Source, show},
    wire::{Contribution, Payload, Rendering},
};

impl<S: 'static> Plugin<S> {
    /// Draws what stands under the heading of each call of `tool`, be it this plugin's or not: live
    /// while it runs, and once more for its result. A widget of no height leaves the usual look.
    ///
    /// The heading and any approval stay altatui's, and the model reads the same result.
    pub fn render_tool<W: PluginWidget + 'static>(
        self,
        tool: &str,
        make: impl Fn(&S, &ToolUse) -> W + 'static,
    ) -> Self {
        let state = self.cx.state.clone();
        let make: Renderer = Rc::new(move |used| Box::new(make(&state.borrow(), used)));
        add_renderer(&self.cx.member, tool, make);
        self
    }
}

impl<S: 'static> Context<S> {
    /// Puts a card in the timeline of this handler's session. The model never sees it.
    ///
    /// It is live until the model's current step ends, and a card of the same id replaces it until
    /// then. After that, or at once outside a run, it is final and is stored with the session.
    pub fn card(&self, card: Card) {
        put(&self.member, self.origin.clone(), card, None);
    }

    /// Like [`card`](Self::card), with a widget made from the state in place of its Markdown. That
    /// stands in where nothing is drawn, where the screen is too narrow, or if no frame comes in time.
    pub fn card_with<W: PluginWidget + 'static>(
        &self,
        card: Card,
        make: impl Fn(&S) -> W + 'static,
    ) {
        put(&self.member, self.origin.clone(), card, Some(self.factory(make)));
    }
}

/// An entry of the timeline, for [`Context::card`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Card {
    /// Tells it from the plugin's other live cards.
    pub id: String,
    /// Stands above it, beside the plugin's name.
    pub title: String,
    /// What it says.
    pub markdown: String,
    /// Sections that the transcript unfolds, each a title and Markdown.
    pub details: Vec<(String, String)>,
}

impl Card {
    /// A card whose id is its title.
    pub fn new(title: &str, markdown: impl Into<String>) -> Self {
        Self { id: title.into(), title: title.into(), markdown: markdown.into(), details: vec![] }
    }

    /// Gives it another id.
    pub fn id(self, id: &str) -> Self {
        Self { id: id.into(), ..self }
    }

    /// Adds a section that is folded until the user asks for it.
    pub fn detail(mut self, title: &str, markdown: impl Into<String>) -> Self {
        self.details.push((title.into(), markdown.into()));
        self
    }
}

/// A tool call, for [`Plugin::render_tool`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ToolUse {
    /// The call, with the arguments that it runs with.
    pub call: ToolCall,
    /// What the model reads, as an error if the tool failed. None while it runs.
    pub result: Option<Result<String, String>>,
}

type Renderer = Rc<dyn Fn(&ToolUse) -> Box<dyn PluginWidget>>;

fn add_renderer(member: &Rc<Member>, tool: &str, make: Renderer) {
    let owner = member.clone();
    let call = move |_, input: Payload| -> Job {
        let (member, make) = (owner.clone(), make.clone());
        Box::pin(async move {
            let Rendering { used, once } = input.read()?;
            let place = Place::Tool(used.call.id.clone());
            let mut source = Source::Made(Rc::new(move || make(&used)));
            let Some(viewport) = once else {
                return Ok(show(member, None, place, source).await.into());
            };
            Ok(serde_json::to_value(source.draw(&member.setup().id, viewport).0)?)
        })
    };
    member.add(Contribution::Renderer(tool.into()), Handler::Call(Rc::new(call)));
}

fn put(member: &Rc<Member>, origin: Origin, mut card: Card, visual: Option<Factory>) {
    let details = card.details.iter_mut().map(|(_, text)| text);
    for text in details.chain([&mut card.markdown]) {
        text.truncate(text.floor_char_boundary(LONGEST_MARKDOWN));
    }
    let source = Source::Made(visual.unwrap_or_else(|| Rc::new(|| Box::new(String::new()))));
    let shown = show(member.clone(), origin.call, Place::Card(origin.session, card), source);
    member.clone().spawn(Box::pin(async { Ok(Value::Bool(shown.await)) }));
}
