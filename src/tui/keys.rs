//! Keys, and the tables that give them their meaning. Dispatch and help both read the tables.

use std::{fmt, str::FromStr};

use termina::event::{KeyCode, KeyCode::*, KeyEvent, Modifiers};

use crate::protocol::KeyPress;

/// With Ctrl, a terminal sends the same byte for both characters, and it is read as the second.
const SAME_BYTE: [(char, char); 6] =
    [('\\', '4'), (']', '5'), ('^', '6'), ('_', '7'), ('/', '7'), ('@', ' ')];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key {
    code: KeyCode,
    modifiers: Modifiers,
}

impl Key {
    pub const fn plain(code: KeyCode) -> Self {
        Self::with(Modifiers::NONE, code)
    }

    pub const fn letter(letter: char) -> Self {
        Self::plain(Char(letter))
    }

    const fn ctrl(letter: char) -> Self {
        Self::with(Modifiers::CONTROL, Char(letter))
    }

    const fn alt(code: KeyCode) -> Self {
        Self::with(Modifiers::ALT, code)
    }

    const fn with(modifiers: Modifiers, code: KeyCode) -> Self {
        Self { code, modifiers }
    }

    /// None for a key that plugins do not get.
    pub fn for_plugin(self) -> Option<KeyPress> {
        match self.code {
            Char(c) if self.modifiers == Modifiers::CONTROL => Some(KeyPress::Ctrl(c)),
            Char(c) if self.modifiers == Modifiers::ALT => Some(KeyPress::Alt(c)),
            Char(_) => self.text().map(KeyPress::Char),
            Function(number) => Some(KeyPress::F(number)),
            named => format!("{named:?}").parse().ok(),
        }
    }

    /// The character that it types, if any.
    pub fn text(self) -> Option<char> {
        match self.code {
            Char(c) if self.modifiers.is_empty() && !c.is_control() => Some(c),
            _ => None,
        }
    }
}

impl From<KeyEvent> for Key {
    fn from(event: KeyEvent) -> Self {
        let mut modifiers = event.modifiers - Modifiers::CAPS_LOCK - Modifiers::NUM_LOCK;
        if matches!(event.code, Char(_) | BackTab) {
            modifiers -= Modifiers::SHIFT;
        }
        Self::with(modifiers, event.code)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names =
            [(Modifiers::CONTROL, "Ctrl+"), (Modifiers::ALT, "Alt+"), (Modifiers::SHIFT, "Shift+")];
        for (_, name) in names.iter().filter(|(modifier, _)| self.modifiers.contains(*modifier)) {
            f.write_str(name)?;
        }
        match self.code {
            Char(' ') => f.write_str("Space"),
            Char(c) if self.modifiers.contains(Modifiers::CONTROL) => {
                let usual = SAME_BYTE.iter().find(|(_, read)| *read == c).map_or(c, |it| it.0);
                write!(f, "{}", usual.to_ascii_uppercase())
            }
            Char(c) if self.modifiers.is_empty() => write!(f, "{c}"),
            Char(c) => write!(f, "{}", c.to_ascii_uppercase()),
            BackTab => f.write_str("Shift+Tab"),
            Escape => f.write_str("Esc"),
            Function(number) => write!(f, "F{number}"),
            code => write!(f, "{code:?}"),
        }
    }
}

impl FromStr for Key {
    type Err = String;

    /// As it is displayed, in either case.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let named = [
            Enter, Tab, BackTab, Escape, Backspace, Delete, Insert, Left, Right, Up, Down, Home,
            End, PageUp, PageDown,
        ];
        let codes = (' '..='~')
            .filter(|c| !c.is_ascii_uppercase())
            .map(Char)
            .chain(named)
            .chain((1..=12).map(Function));
        let (ctrl, alt, shift) = (Modifiers::CONTROL, Modifiers::ALT, Modifiers::SHIFT);
        let held = [Modifiers::NONE, ctrl, alt, ctrl | alt, shift, ctrl | shift, alt | shift];
        // Where two keys read the same, a terminal sends the first.
        let mut keys = codes.flat_map(|code| held.map(|modifiers| Self::with(modifiers, code)));
        let key = keys.find(|key| {
            let can_be_sent = !(key.modifiers.contains(shift) && matches!(key.code, Char(_) | Tab));
            can_be_sent && key.to_string().eq_ignore_ascii_case(text.trim())
        });
        let key =
            key.ok_or_else(|| format!("`{text}` is not a key such as ctrl+t, alt+enter or f2"))?;
        let (Char(c), true) = (key.code, key.modifiers.contains(ctrl)) else { return Ok(key) };
        let taken = [('i', "Tab"), ('m', "Enter"), ('[', "Esc")];
        if let Some((_, other)) = taken.iter().find(|(own, _)| *own == c) {
            return Err(format!("a terminal sends `{text}` as {other}"));
        }
        let read = SAME_BYTE.iter().find(|(usual, _)| *usual == c).map_or(c, |it| it.1);
        Ok(Self::with(key.modifiers, Char(read)))
    }
}

/// An action, its keys with the usual one first, and what help says of it.
pub struct Binding<A>(pub A, pub &'static [Key], pub &'static str);

pub fn lookup<A: Copy>(table: &[Binding<A>], key: Key) -> Option<A> {
    table.iter().find(|Binding(_, keys, _)| keys.contains(&key)).map(|binding| binding.0)
}

/// What a key does in the prompt. Pickers and dialogs give the same actions their nearest meaning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Submit,
    Queue,
    Newline,
    Dismiss,
    Previous,
    Next,
    CycleMode,
    ExternalEditor,
    ExpandPaste,
    SearchHistory,
    Palette,
    PluginKey,
    Transcript,
    Sessions,
    Cancel,
    EndOfInput,
    Suspend,
    Redraw,
}

pub const ACTIONS: &[Binding<Action>] = &[
    Binding(Action::Submit, &[Key::plain(Enter)], "Send; during a run, steer its next step"),
    Binding(Action::Queue, &[Key::plain(Tab)], "Complete; during a run, queue for its end"),
    Binding(
        Action::Newline,
        &[Key::ctrl('j'), Key::alt(Enter), Key::with(Modifiers::SHIFT, Enter)],
        "Add a line",
    ),
    Binding(Action::Dismiss, &[Key::plain(Escape)], "Close a picker or dialog; stop the run"),
    Binding(
        Action::Previous,
        &[Key::plain(Up), Key::alt(Char('p'))],
        "Earlier prompt; take back waiting prompts",
    ),
    Binding(Action::Next, &[Key::plain(Down), Key::ctrl('n')], "Later prompt"),
    Binding(Action::CycleMode, &[Key::plain(BackTab)], "Next permission mode"),
    Binding(Action::ExternalEditor, &[Key::ctrl('x')], "Edit the draft in your editor"),
    Binding(Action::ExpandPaste, &[Key::alt(Char('e'))], "Unfold the draft's pastes"),
    Binding(Action::SearchHistory, &[Key::ctrl('r')], "Search earlier prompts"),
    Binding(Action::Palette, &[Key::ctrl('p')], "Search commands and settings"),
    Binding(Action::PluginKey, &[Key::ctrl('g')], "Begin a plugin's key of two strokes"),
    Binding(Action::Transcript, &[Key::ctrl('o')], "Open the transcript"),
    Binding(Action::Sessions, &[Key::ctrl('t')], "Switch to another session"),
    Binding(Action::Cancel, &[Key::ctrl('c')], "Clear the draft; stop the run; twice, exit"),
    Binding(Action::EndOfInput, &[Key::ctrl('d')], "Exit, if the prompt is empty"),
    Binding(Action::Suspend, &[Key::ctrl('z')], "Suspend"),
    Binding(Action::Redraw, &[Key::ctrl('l')], "Redraw"),
];

/// What a key does in any text field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Back,
    Forward,
    WordBack,
    WordForward,
    LineStart,
    LineEnd,
    DeleteBack,
    DeleteForward,
    CutWordBack,
    CutWordForward,
    CutToStart,
    CutToEnd,
    Yank,
    Undo,
    Redo,
}

pub const EDITS: &[Binding<Edit>] = &[
    Binding(Edit::Back, &[Key::plain(Left), Key::ctrl('b')], "Back a character"),
    Binding(Edit::Forward, &[Key::plain(Right), Key::ctrl('f')], "Forward a character"),
    Binding(
        Edit::WordBack,
        &[Key::alt(Char('b')), Key::with(Modifiers::CONTROL, Left), Key::alt(Left)],
        "Back a word",
    ),
    Binding(
        Edit::WordForward,
        &[Key::alt(Char('f')), Key::with(Modifiers::CONTROL, Right), Key::alt(Right)],
        "Forward a word",
    ),
    Binding(Edit::LineStart, &[Key::plain(Home), Key::ctrl('a')], "Start of the line"),
    Binding(Edit::LineEnd, &[Key::plain(End), Key::ctrl('e')], "End of the line"),
    Binding(Edit::DeleteBack, &[Key::plain(Backspace), Key::ctrl('h')], "Delete backward"),
    Binding(Edit::DeleteForward, &[Key::plain(Delete), Key::ctrl('d')], "Delete forward"),
    Binding(Edit::CutWordBack, &[Key::ctrl('w'), Key::alt(Backspace)], "Cut the word before"),
    Binding(Edit::CutWordForward, &[Key::alt(Char('d'))], "Cut the word after"),
    Binding(Edit::CutToStart, &[Key::ctrl('u')], "Cut to the start of the line"),
    Binding(Edit::CutToEnd, &[Key::ctrl('k')], "Cut to the end of the line"),
    Binding(Edit::Yank, &[Key::ctrl('y')], "Insert what was cut"),
    Binding(Edit::Undo, &[Key::ctrl('7')], "Undo"),
    Binding(Edit::Redo, &[Key::alt(Char('/'))], "Redo"),
];
