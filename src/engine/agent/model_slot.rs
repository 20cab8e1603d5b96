//! Which model a session uses, and how it is found again when the providers change.

use std::{cell::RefCell, rc::Rc};

use anyhow::bail;

use crate::providers::{Catalog, Model, ModelChoice};

#[derive(Clone, Default)]
pub(in crate::engine) struct ModelSlot {
    model: RefCell<Option<Rc<Model>>>,
    /// It names its provider, and outlasts it: while that is gone the session has no model, so that
    /// the conversation never goes to another. None while the default provider only stands in.
    settled: RefCell<Option<ModelChoice>>,
}

impl ModelSlot {
    pub fn get(&self) -> Option<Rc<Model>> {
        self.model.borrow().clone()
    }

    pub fn settled(&self) -> Option<ModelChoice> {
        self.settled.borrow().clone()
    }

    /// Keeps to the present model, whatever becomes of the defaults.
    pub fn settle(&self) {
        if let Some(model) = self.get() {
            self.settled.replace(Some(model.choice()));
        }
    }

    /// After a failure, a model that it had stays.
    pub(super) fn choose(&self, catalog: &Catalog, choice: &ModelChoice) -> anyhow::Result<()> {
        let chosen = catalog.model(choice);
        if chosen.is_ok() || self.get().is_none() {
            self.settled.replace(catalog.exact(choice));
        }
        self.model.replace(chosen?.map(Rc::new));
        Ok(())
    }

    /// Takes the model that was `last` used, or waits for its provider. With none, takes `fallback`.
    pub(super) fn adopt(
        &self,
        catalog: &Catalog,
        last: Option<ModelChoice>,
        fallback: &ModelChoice,
    ) -> anyhow::Result<()> {
        let Some(last) = last else { return self.choose(catalog, fallback) };
        if !catalog.is_ready(&last) {
            self.settled.replace(Some(last.clone().split()));
            bail!(
                "This session used {last}, whose provider is gone. /model or --model chooses another."
            );
        }
        self.choose(catalog, &last)
    }

    pub(super) fn clear(&self) {
        self.model.take();
    }
}
