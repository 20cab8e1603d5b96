//! Notices and dialogs, which altatui draws under the plugin's name.

use std::rc::Rc;

use serde_json::Value;

use crate::{
    member::{Member, Origin},
    wire::Service,
};

/// Notices and dialogs, from [`crate::Context::ui`].
///
/// The user can cancel any dialog, and with no user, as in `altatui run`, each is cancelled at once.
/// The time that one is open does not count against the hook or tool that opened it, and it waits
/// until the user looks at that one's session.
pub struct Ui {
    pub(crate) member: Rc<Member>,
    pub(crate) origin: Origin,
}

impl Ui {
    /// Puts a notice in the timeline. The model does not see it.
    pub fn notify(&self, text: impl Into<String>) {
        self.member.tell_for(self.origin.call, Service::Notify(text.into()));
    }

    /// Like [`notify`](Self::notify), for something that has gone wrong.
    pub fn warn(&self, text: impl Into<String>) {
        self.member.tell_for(self.origin.call, Service::Warn(text.into()));
    }

    /// Shows an address so that it can be copied whole, as for a sign-in on another device.
    pub fn show_url(&self, instructions: &str, url: &str) {
        self.member
            .tell_for(self.origin.call, Service::ShowVerbatim(format!("{instructions} {url}")));
    }

    /// Asks yes or no. Cancelling is no.
    pub async fn confirm(&self, question: impl Into<String>) -> bool {
        self.ask(Service::Confirm(question.into())).await == true
    }

    /// Asks for a line of text, which starts as `initial`. `None` if cancelled.
    pub async fn input(&self, title: impl Into<String>, initial: &str) -> Option<String> {
        self.line(&title.into(), initial, false, &|_| Ok(())).await
    }

    /// Asks for a line until `check` accepts it, showing its complaint each time. `None` if cancelled.
    pub async fn checked_input(
        &self,
        title: &str,
        check: impl Fn(&str) -> Result<(), String>,
    ) -> Option<String> {
        self.line(title, "", false, &check).await
    }

    /// Like [`checked_input`](Self::checked_input), but what is typed is masked.
    pub async fn secret(
        &self,
        title: &str,
        check: impl Fn(&str) -> Result<(), String>,
    ) -> Option<String> {
        self.line(title, "", true, &check).await
    }

    /// Lets the user edit a text of several lines. `None` if cancelled.
    pub async fn edit_text(&self, title: impl Into<String>, initial: &str) -> Option<String> {
        let dialog = Service::EditText { title: title.into(), initial: initial.into() };
        self.ask(dialog).await.as_str().map(Into::into)
    }

    /// Asks for one of `items`, which the user can filter, and gives its index. `None` if cancelled.
    pub async fn select(&self, title: impl Into<String>, items: &[impl ToString]) -> Option<usize> {
        let items = items.iter().map(ToString::to_string).collect();
        self.ask(Service::Select { title: title.into(), items }).await.as_u64()?.try_into().ok()
    }

    async fn line(
        &self,
        question: &str,
        initial: &str,
        secret: bool,
        check: &dyn Fn(&str) -> Result<(), String>,
    ) -> Option<String> {
        let (mut title, mut initial) = (question.to_owned(), initial.to_owned());
        loop {
            let answer = self.ask(Service::Input { title, initial, secret }).await;
            let line = answer.as_str()?;
            let Err(complaint) = check(line) else { return Some(line.into()) };
            title = format!("{question} ({complaint})");
            initial = if secret { String::new() } else { line.into() };
        }
    }

    async fn ask(&self, dialog: Service) -> Value {
        self.member.clone().ask_for(self.origin.call, dialog).await.unwrap_or_default()
    }
}
