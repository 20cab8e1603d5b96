//! What keys and events mean. It does no I/O: what must be done comes back as effects.

use std::{
    mem,
    time::{Duration, Instant},
};

use super::{
    Exit,
    aside::{Aside, Chosen},
    attention::Attention,
    clipboard,
    dialogs::Reply,
    effect::Effect,
    keys::{Action, Key},
    plugins::PluginsView,
    prompt,
    screen::Screen,
    sessions::SessionsView,
    settings::SettingsView,
    shown::Shown,
    signals::Waker,
    surfaces::PluginView,
    terminal::{Frame, Input, Message},
    transcript::Transcript,
    view::{Cover, View},
};
use crate::protocol::{
    Entry, Event, LocalCommand, PluginEvent, PluginRequest, Preferences, Request, SessionView,
    Size, Tone,
};

/// The longest that keys are held for the search behind `@`.
const SEARCH_TIME: Duration = Duration::from_millis(500);

pub struct App {
    screen: Screen,
    cover: Cover,
    /// None until the engine has answered.
    shown: Option<Shown>,
    attention: Attention,
    preferences: Preferences,
    /// Whether the last key was a Ctrl+C that had nothing to clear or stop.
    about_to_exit: bool,
    /// A key that came before the files that it picks from, the keys after it, and when they go on.
    held: Option<(Vec<Input>, Instant)>,
    effects: Vec<Effect>,
}

impl App {
    pub fn new(size: Size, waker: Waker) -> Self {
        Self {
            screen: Screen::new(size, waker),
            cover: Cover::default(),
            shown: None,
            attention: Attention::new(),
            preferences: Preferences::default(),
            about_to_exit: false,
            held: None,
            effects: Vec::new(),
        }
    }

    pub fn next_effect(&mut self) -> Option<Effect> {
        let effect = (!self.effects.is_empty()).then(|| self.effects.remove(0))?;
        if let Effect::Send(request) = &effect {
            self.screen.dialogs.sent(request);
        }
        Some(effect)
    }

    pub fn resize(&mut self, size: Size) {
        self.screen.resize(size);
        self.effects.push(Effect::Send(Request::Resize(size)));
    }

    pub fn event(&mut self, event: Event) {
        self.cover.event(&event, &mut self.effects);
        self.shown.iter_mut().for_each(|shown| shown.follow(&event));
        match &event {
            Event::Session(view) => self.follow_session(view),
            Event::OpenSessions(sessions) => {
                let call = self.attention.follow(sessions, &self.preferences);
                self.effects.extend(call.map(Effect::Tell));
                self.show_standings();
            }
            Event::Preferences(preferences) => self.prefer(preferences.clone()),
            Event::Plugin(PluginEvent::SetDraft(text)) => self.set_draft(text),
            Event::Plugin(PluginEvent::Surfaces(all)) => {
                for pane in self.screen.follow_surfaces(all) {
                    // The user may not have asked for it, so it covers no question.
                    self.cover.open(Box::new(PluginView::new(pane)), None, &mut self.effects);
                }
            }
            Event::PickSession => self.open_view(SessionsView::new(self.session_id())),
            Event::Plugin(PluginEvent::Open(location)) => {
                self.effects.push(Effect::Open(location.clone()))
            }
            _ => {}
        }
        let has_session = self.shown.as_ref().is_some_and(Shown::has_content);
        self.screen.prompt.commands.set_has_session(has_session);
        self.screen.apply(event);
        let clashes = self.screen.shortcuts().take_clashes().map(PluginRequest::KeyClashes);
        self.effects.extend(clashes.map(|it| Effect::Send(Request::Plugin(it))));
    }

    pub fn input(&mut self, typed: Input) {
        self.screen.dialogs.key_pressed();
        match &mut self.held {
            Some((inputs, _)) => inputs.push(typed),
            None => self.act_on(typed, true),
        }
    }

    /// Dialogs and views keep their own keys, which they name. The user's bindings are the prompt's.
    fn act_on(&mut self, typed: Input, may_hold: bool) {
        let about_to_exit = mem::take(&mut self.about_to_exit);
        self.attention.key_pressed();
        self.shown.iter_mut().for_each(Shown::draft_may_have_changed);
        let bound = self.screen.translate(&typed);
        let (action, covered) = (bound.action(), self.is_covered());
        let nothing_to_delete = !covered && self.screen.has_no_text();
        let at_prompt = !covered && self.screen.dialogs.top().is_none();
        if at_prompt && self.shortcut(&typed) {
            return;
        }
        match action {
            Some(Action::Suspend) => self.effects.push(Effect::Suspend),
            Some(Action::Redraw) => self.effects.push(Effect::Redraw),
            Some(_) if covered && self.cover.key() == action => self.cover.close(&mut self.effects),
            Some(Action::Transcript) => self.open_view(Transcript::new(self.session_id())),
            Some(Action::Sessions) => self.open_view(SessionsView::new(self.session_id())),
            Some(Action::EndOfInput) if nothing_to_delete => self.leave(Exit::Quit),
            _ if covered => self.cover.input(&typed, &mut self.effects),
            _ if !at_prompt => self.answer(&typed, bound),
            Some(action) if may_hold && self.screen.prompt.is_too_early(action) => {
                self.held = Some((vec![typed], Instant::now() + SEARCH_TIME));
            }
            _ if self.screen.prompt.pick(&bound) => {}
            _ => match bound {
                Input::Key(key) => self.prompt_key(key, action, about_to_exit),
                paste => self.screen.prompt.input(paste),
            },
        }
        let search = self.screen.prompt.take_search().map(PluginRequest::Search);
        self.effects.extend(search.map(|search| Effect::Send(Request::Plugin(search))));
    }

    /// Acts on a text as if it was typed and sent.
    pub fn submit(&mut self, text: String, queue: bool) {
        let request = prompt::request_for(text, queue);
        let local = match &request {
            Request::Command { name, args } => {
                LocalCommand::named(name).map(|it| (it, args.clone()))
            }
            _ => None,
        };
        match local {
            None => self.send(request),
            Some((LocalCommand::Help, _)) => self.screen.show_help(),
            Some((LocalCommand::Transcript, _)) => {
                self.open_view(Transcript::new(self.session_id()))
            }
            Some((LocalCommand::Copy, what)) => self.copy(&what),
            Some((LocalCommand::Detach, _)) => self.leave(Exit::Detach),
            Some((LocalCommand::Plugins, _)) => self.open_view(PluginsView::default()),
            Some((LocalCommand::Settings, search)) => self.open_settings(&search),
            Some((LocalCommand::Restart, _)) => {
                self.leave(Exit::Restart { session: self.resumable() })
            }
            Some((LocalCommand::Exit, _)) => self.leave(Exit::Quit),
        }
    }

    pub fn set_draft(&mut self, text: &str) {
        self.screen.prompt.set_draft(text);
        self.keep_draft();
    }

    /// Has the engine keep the draft, if it does not have it.
    pub fn keep_draft(&mut self) {
        let request = self.shown.as_mut().and_then(|it| it.keep_draft(self.screen.prompt.draft()));
        self.effects.extend(request.map(Effect::Send));
    }

    pub fn notify(&mut self, tone: Tone, text: String) {
        self.event(Event::Entry(Entry::Notice { tone, text }));
    }

    /// When it must be drawn again, though nothing has happened.
    pub fn deadline(&self) -> Option<Instant> {
        let screen = self.screen.deadline().filter(|_| !self.is_covered());
        let draft = self.shown.as_ref().and_then(Shown::draft_due);
        [screen, draft, self.held.as_ref().map(|(_, due)| *due)].into_iter().flatten().min()
    }

    pub fn frame(&mut self, size: Size) -> Frame {
        self.release_held();
        if self.shown.as_ref().and_then(Shown::draft_due).is_some_and(|due| due <= Instant::now()) {
            self.keep_draft();
        }
        match self.is_covered() {
            true => Frame::Full(self.cover.panel(size, &mut self.effects)),
            false => self.screen.frame(size, self.about_to_exit),
        }
    }

    /// What stays in the terminal: the rest of the timeline, an unsent draft, and the way back.
    pub fn last_frame(&mut self, exit: &Exit) -> Frame {
        let way_back = match (exit, self.resumable()) {
            (Exit::Detach, _) if self.attention.working() > 0 => {
                Some(("The work goes on. To come back: ", "altatui attach".into()))
            }
            (Exit::Restart { .. }, _) | (_, None) => None,
            (_, Some(id)) => Some(("To go on: ", format!("altatui --resume {id}"))),
        };
        self.screen.last_frame(way_back)
    }

    fn is_covered(&self) -> bool {
        self.cover.covers(self.screen.dialogs.question())
    }

    fn release_held(&mut self) {
        let prompt = &mut self.screen.prompt;
        let held = self.held.take_if(|(_, due)| prompt.has_searched() || *due <= Instant::now());
        let mut inputs = held.into_iter().flat_map(|(inputs, _)| inputs);
        inputs.next().into_iter().for_each(|early| self.act_on(early, false));
        inputs.for_each(|later| self.input(later));
    }

    /// Tells whether the key was one of a plugin's, or the second of two that are nobody's.
    fn shortcut(&mut self, typed: &Input) -> bool {
        let Input::Key(key) = typed else { return false };
        let was_second = self.screen.shortcuts().awaits_second();
        let Some(name) = self.screen.shortcuts().command(*key) else { return was_second };
        self.submit(format!("/{name}"), false);
        true
    }

    fn open_settings(&mut self, search: &str) {
        let pages = self.screen.prompt.commands.available().filter(|it| it.is_settings_page);
        self.open_view(SettingsView::new(search, pages.cloned().collect()));
    }

    fn prompt_key(&mut self, key: Key, action: Option<Action>, about_to_exit: bool) {
        let (is_running, has_waiting) = (self.screen.is_running(), self.screen.has_waiting());
        let Screen { prompt, dialogs, .. } = &mut self.screen;
        match action {
            Some(Action::Queue) if !is_running || prompt.is_command() => {}
            Some(Action::Submit | Action::Queue) => {
                if let Some(text) = prompt.take() {
                    self.submit(text, action == Some(Action::Queue));
                }
            }
            Some(Action::Dismiss) => self.send(Request::Interrupt),
            Some(Action::Previous) if prompt.is_empty() && has_waiting => {
                self.send(Request::Unqueue);
            }
            Some(Action::CycleMode) => {
                self.effects.extend(
                    self.screen.cycle_mode().map(|mode| Effect::Send(Request::SetMode(mode))),
                );
            }
            Some(Action::SearchHistory) => dialogs.open(Aside::history(prompt.history())),
            Some(Action::Palette) => self.screen.open_palette(),
            Some(Action::PluginKey) => self.screen.shortcuts().begin_two_strokes(),
            Some(Action::ExpandPaste) if prompt.expand_pastes() => {}
            Some(Action::ExternalEditor | Action::ExpandPaste) => {
                self.effects.push(Effect::EditDraft(prompt.draft()))
            }
            Some(Action::Cancel) if !prompt.is_empty() => _ = prompt.take(),
            Some(Action::Cancel) if is_running => self.send(Request::Interrupt),
            Some(Action::Cancel) if about_to_exit => self.leave(Exit::Quit),
            Some(Action::Cancel) => self.about_to_exit = true,
            _ => prompt.input(Input::Key(key)),
        }
    }

    fn answer(&mut self, typed: &Input, bound: Input) {
        // Merely to answer "no" would let the run go on.
        if typed.action() == Some(Action::Cancel)
            && self.screen.is_running()
            && self.screen.dialogs.plugin_asks()
        {
            self.send(Request::Interrupt);
        }
        match self.screen.dialogs.input(typed, bound.action()) {
            None => {}
            Some(Reply::Send(request)) => self.send(request),
            Some(Reply::ForTheDraft(before)) => {
                self.screen.prompt.insert(&before);
                self.screen.prompt.input(bound);
            }
            Some(Reply::Chosen(Chosen::Draft(text))) => self.set_draft(&text),
            Some(Reply::Chosen(Chosen::Command(name))) => self.submit(format!("/{name}"), false),
            Some(Reply::Chosen(Chosen::Setting(name))) => self.open_settings(&name),
            Some(Reply::Chosen(Chosen::Exit(exit))) => self.effects.push(Effect::Leave(exit)),
        }
    }

    /// A draft that its session keeps stays with it. One that was typed ahead goes along.
    fn follow_session(&mut self, view: &SessionView) {
        let (previous, screen) = (self.shown.replace(Shown::new(view)), &mut self.screen);
        if let Some(previous) = previous {
            if previous.keeps(&screen.prompt.draft()) {
                screen.prompt.set_draft("");
            }
            screen.mark_session(self.attention.name_of(&view.id).unwrap_or("New session"));
        }
        if !view.draft.is_empty() {
            screen.prompt.restore(&view.draft);
        }
        self.keep_draft();
        self.show_standings();
    }

    fn show_standings(&mut self) {
        let Some(id) = self.shown.as_ref().map(Shown::id) else { return };
        let sessions = self.attention.sessions().iter();
        let others = sessions.filter(|it| it.id != id).map(|it| it.standing).collect();
        self.screen.show_others(others);
        if self.preferences.title {
            self.effects.push(Effect::Tell(Message::Title(self.attention.title(id))));
        }
    }

    fn prefer(&mut self, preferences: Preferences) {
        if preferences.keys != self.preferences.keys {
            self.screen.set_keys(&preferences.keys);
        }
        self.effects.push(Effect::Tell(Message::Theme(preferences.theme)));
        self.preferences = preferences;
        self.show_standings();
    }

    fn copy(&mut self, what: &str) {
        let answer = self.shown.as_ref().map_or("", Shown::last_answer);
        let (tone, notice) = match what {
            "" => clipboard::send("the last answer", answer, &mut self.effects),
            "code" => {
                let code = clipboard::code_blocks(answer).pop().unwrap_or_default();
                clipboard::send("the last code block", &code, &mut self.effects)
            }
            _ => (Tone::Error, "Use /copy for the last answer, or /copy code.".into()),
        };
        self.notify(tone, notice);
    }

    fn session_id(&self) -> String {
        self.shown.as_ref().map_or("", Shown::id).to_owned()
    }

    fn resumable(&self) -> Option<String> {
        self.shown.as_ref().filter(|it| it.has_content()).map(|it| it.id().to_owned())
    }

    fn open_view(&mut self, view: impl View + 'static) {
        self.keep_draft();
        self.screen.dialogs.hide_question();
        self.cover.open(Box::new(view), self.screen.dialogs.question(), &mut self.effects);
    }

    /// The draft goes first, since the request may change the session or be the draft's text.
    fn send(&mut self, request: Request) {
        self.keep_draft();
        self.effects.push(Effect::Send(request));
    }

    fn leave(&mut self, exit: Exit) {
        match self.attention.working() {
            working @ 1.. if exit != Exit::Detach => {
                self.screen.dialogs.open(Aside::leaving(exit, working))
            }
            _ => self.effects.push(Effect::Leave(exit)),
        }
    }
}
