//! The questions that creating or removing a plugin asks, one after the other.

use crate::{
    protocol::{Answer, Form, PluginRequest, PluginScope, Template},
    tui::{dialog::Dialog, menu},
};

/// The question that is open, with what the earlier ones settled.
pub enum Step {
    Template(Vec<Template>),
    Name { template: String },
    Scope { template: String, id: String },
    Remove { id: String },
}

pub enum Next {
    Ask(Step),
    Send(PluginRequest),
    Stop,
}

const SCOPES: [(PluginScope, &str, &str); 2] = [
    (PluginScope::User, "Yours", "in every project"),
    (PluginScope::Project, "This project's", "in .alta/plugins, for all who work on it"),
];

impl Step {
    pub fn dialog(&self) -> Dialog {
        let select = |items| Form::Select { items, selected: 0 };
        let (title, form): (String, _) = match self {
            Self::Template(templates) => {
                let items = templates.iter().map(|it| menu::item(&it.name, &it.description));
                ("Start from which template?".into(), select(items.collect()))
            }
            Self::Name { .. } => {
                let hint = "letters, digits, . _ -".into();
                (
                    "Name the plugin".into(),
                    Form::Input { initial: String::new(), hint, secret: false },
                )
            }
            Self::Scope { id, .. } => {
                let items = SCOPES.map(|(_, label, detail)| menu::item(label, detail));
                (format!("Whose is {id}?"), select(items.into()))
            }
            Self::Remove { id } => {
                let items = vec![
                    menu::item("Keep", ""),
                    menu::item("Remove", "its folder can be recovered"),
                ];
                (format!("Remove {id}?"), select(items))
            }
        };
        Dialog::new(&title, form)
    }

    pub fn after(self, answer: Answer) -> Next {
        match (self, answer) {
            (Self::Template(mut templates), Answer::Chosen(index)) => {
                Next::Ask(Self::Name { template: templates.swap_remove(index).name })
            }
            (step @ Self::Name { .. }, Answer::Text(id)) if id.trim().is_empty() => Next::Ask(step),
            (Self::Name { template }, Answer::Text(id)) => {
                Next::Ask(Self::Scope { template, id: id.trim().to_owned() })
            }
            (Self::Scope { template, id }, Answer::Chosen(index)) => {
                Next::Send(PluginRequest::Create { id, template, scope: SCOPES[index].0 })
            }
            (Self::Remove { id }, Answer::Chosen(1)) => Next::Send(PluginRequest::Remove { id }),
            _ => Next::Stop,
        }
    }
}
