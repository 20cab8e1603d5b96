//! A model as people name it.

use std::{fmt, str::FromStr};

use crate::config::Effort;

/// `provider:model@effort`, of which any part may be left out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ModelChoice {
    /// None in a choice that was typed: a model's name may have a colon too, so only a catalog can
    /// tell whether `name` begins with a provider.
    pub(super) provider: Option<String>,
    pub(super) name: String,
    pub(super) effort: Option<Effort>,
}

impl ModelChoice {
    /// A model of this provider and no other. An empty name stands for its usual one.
    pub fn of(provider: &str, model: &str) -> Self {
        Self { provider: Some(provider.into()), name: model.into(), effort: None }
    }

    /// Takes what stands before the first colon for a provider, unless one is told apart already.
    pub fn split(self) -> Self {
        if self.provider.is_some() {
            return self;
        }
        let (provider, model) = self.name.split_once(':').unwrap_or((&self.name, ""));
        Self { effort: self.effort, ..Self::of(provider, model) }
    }

    pub fn provider(&self) -> Option<&str> {
        self.provider.as_deref()
    }

    pub fn at(self, effort: Effort) -> Self {
        Self { effort: Some(effort), ..self }
    }
}

impl FromStr for ModelChoice {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        // A model's name may have an `@` too, as in `claude@20250101`.
        let ending = |(name, effort)| Some((name, Some(Effort::named(effort)?)));
        let (name, effort) = text.rsplit_once('@').and_then(ending).unwrap_or((text, None));
        Ok(Self { provider: None, name: name.into(), effort })
    }
}

impl fmt::Display for ModelChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.provider.iter().try_for_each(|provider| write!(f, "{provider}:"))?;
        f.write_str(&self.name)?;
        self.effort.iter().try_for_each(|effort| write!(f, "@{effort}"))
    }
}
