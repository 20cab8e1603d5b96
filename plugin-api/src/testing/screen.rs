//! The test kit's screen: what a plugin draws, as text.

use std::{collections::BTreeMap, mem::take};

use serde_json::{Value, json};

use super::TestKit;
use crate::{
    Card, Choice, KeyPress, Region, StatusItem, Theme, ToolUse,
    frame::{Frame, Input, Patch, Place, Viewport},
    wire::{Contribution, Rendering, ToPlugin, Trigger},
};

impl TestKit {
    /// Sets the room that dialogs, views, cards and output get from now on. At first it is 80 by 24.
    pub fn resize(&mut self, columns: u16, rows: u16) -> &mut Self {
        self.screen.room = Viewport { columns, rows, ..self.screen.room };
        self
    }

    /// Queues keys for the next custom dialog or view, such as `"down space x enter"`. One that is
    /// still open after its keys is cancelled.
    pub fn press(&mut self, keys: &str) -> &mut Self {
        let keys = keys.split_whitespace().map(|key| key.parse().expect("a key"));
        self.screen.keys.extend(keys);
        self
    }

    /// Takes the lines that dialogs, views and cards last showed and command lines printed, in order.
    pub fn shown(&mut self) -> Vec<String> {
        self.settle();
        let over = self.screen.surfaces.extract_if(.., |it| !matches!(it.place, Place::Region(_)));
        over.flat_map(|it| it.frame.lines()).collect()
    }

    /// Takes the cards put in the timeline so far.
    pub fn cards(&mut self) -> Vec<Card> {
        take(&mut self.screen.cards)
    }

    /// The text of the status items that are not hidden.
    pub fn status(&mut self) -> Vec<String> {
        self.status_items().into_iter().map(|item| item.text).collect()
    }

    /// Those items, with their tones and commands.
    pub fn status_items(&mut self) -> Vec<StatusItem> {
        self.settle();
        let items = self.contributions.values().filter_map(|(_, item)| item.clone());
        items.filter(|item| !item.text.is_empty()).collect()
    }

    /// The rows that the widgets of `region` draw at this width, as text.
    pub fn widget(&mut self, region: Region, width: u16) -> Vec<String> {
        self.settle();
        let (place, room) =
            (Place::Region(region), Viewport { columns: width, ..self.screen.room });
        let here = self.screen.surfaces.iter_mut().filter(|it| it.place == place);
        let resizes: Vec<_> = here.map(|it| it.resize(room)).collect();
        resizes.into_iter().for_each(|message| self.send(message));
        self.settle();
        let here = self.screen.surfaces.iter().filter(|it| it.place == place);
        here.flat_map(|it| it.frame.lines()).collect()
    }

    /// What a picker offers for a word, such as `#12`.
    pub fn pick(&mut self, word: &str) -> Result<Vec<Choice>, String> {
        let mut query = word.chars();
        let wanted = Contribution::Picker(Trigger::Word(query.next().expect("a trigger")));
        self.call(word, |it| *it == wanted, query.as_str().into())
    }

    /// What is offered for the arguments in `/name typed`.
    pub fn complete(&mut self, name: &str, typed: &str) -> Result<Vec<Choice>, String> {
        let wanted = Contribution::Picker(Trigger::Arguments(name.into()));
        self.call(name, |it| *it == wanted, typed.into())
    }

    /// The rows that the renderer of this call's tool draws.
    pub fn render_tool(&mut self, used: ToolUse) -> Result<Vec<String>, String> {
        let tool = used.call.name.clone();
        let (wanted, once) = (Contribution::Renderer(tool.clone()), Some(self.screen.room));
        let frame: Frame = self.call(&tool, |it| *it == wanted, json!(Rendering { used, once }))?;
        Ok(frame.lines())
    }

    /// Runs `altatui NAME` with these arguments, each a name and a value, and gives the exit code. A
    /// flag's value is empty. Its input is the next [`answer`](Self::answer).
    pub fn command_line(&mut self, name: &str, arguments: &[(&str, &str)]) -> Result<u8, String> {
        let mut given = BTreeMap::<_, Vec<_>>::new();
        arguments.iter().for_each(|(name, value)| given.entry(name).or_default().push(value));
        let wanted = Contribution::CommandLine(name.into());
        self.call(name, |it| *it == wanted, json!(given))
    }

    /// Lets background tasks go on until each has ended or waits for something other than altatui.
    pub fn settle(&mut self) {
        // A task that is answered in one round runs in the next.
        let mut quiet_rounds = 0;
        while quiet_rounds < 2 {
            let before = self.requests;
            self.exchange(ToPlugin::Draw(0)).expect("the plugin draws");
            quiet_rounds = if self.requests == before { quiet_rounds + 1 } else { 0 };
        }
        while self.screen.surfaces.iter().any(|it| it.unanswered > 0) {
            self.receive();
        }
    }
}

pub(super) struct Screen {
    room: Viewport,
    keys: Vec<KeyPress>,
    surfaces: Vec<Surface>,
    cards: Vec<Card>,
}

struct Surface {
    /// None for a printed line.
    id: Option<u64>,
    place: Place,
    frame: Frame,
    unanswered: usize,
}

impl Default for Screen {
    fn default() -> Self {
        let room = Viewport { columns: 80, rows: 24, fills: false, theme: Theme::Terminal };
        Self { room, keys: Vec::new(), surfaces: Vec::new(), cards: Vec::new() }
    }
}

impl Screen {
    /// Gives what to send. All but a region is drawn, given its keys, and closed.
    pub fn open(&mut self, id: u64, place: Place) -> Vec<ToPlugin> {
        let mut surface = Surface { id: Some(id), place, frame: Frame::default(), unanswered: 0 };
        let fills = matches!(surface.place, Place::View { .. });
        let mut messages = vec![surface.resize(Viewport { fills, ..self.room })];
        match &surface.place {
            Place::Dialog(_) | Place::View { .. } => {
                // The handler that opened it ends only after it has.
                surface.unanswered = 0;
                messages
                    .extend(self.keys.drain(..).map(|it| ToPlugin::Surface(id, Input::Key(it))));
            }
            Place::Card(_, card) => self.cards.push(card.clone()),
            _ => {}
        }
        if !matches!(surface.place, Place::Region(_)) {
            messages.push(ToPlugin::Reply(id, Ok(Value::Null)));
        }
        self.surfaces.push(surface);
        messages
    }

    pub fn patch(&mut self, id: u64, patch: Patch) {
        if let Some(surface) = self.surfaces.iter_mut().find(|it| it.id == Some(id)) {
            surface.unanswered = surface.unanswered.saturating_sub(patch.answers.into());
            surface.frame.apply(patch, self.room.rows);
        }
    }

    pub fn close(&mut self, id: u64) {
        self.surfaces.retain(|it| it.id != Some(id) || !matches!(it.place, Place::Region(_)));
        self.surfaces.iter_mut().filter(|it| it.id == Some(id)).for_each(|it| it.unanswered = 0);
    }

    pub fn print(&mut self, line: String) {
        let frame = Frame { markdown: line + "\n", ..Frame::default() };
        self.surfaces.push(Surface { id: None, place: Place::Output, frame, unanswered: 0 });
    }
}

impl Surface {
    fn resize(&mut self, room: Viewport) -> ToPlugin {
        self.unanswered += 1;
        ToPlugin::Surface(self.id.unwrap_or_default(), Input::Resize(room))
    }
}
