//! Sends only the rows of a widget that have changed. Each end of a socket has a [`Mirror`].

use std::{mem::replace, rc::Rc};

use super::{Event, Patch, PluginEvent, Surface, SurfaceId};

/// The surfaces that last crossed.
#[derive(Default)]
pub struct Mirror(Vec<Surface>);

impl Mirror {
    pub fn shorten(&mut self, event: Event) -> Event {
        let Event::Plugin(PluginEvent::Surfaces(all)) = &event else { return event };
        let before = replace(&mut self.0, all.clone());
        patches(&before, all).map_or(event, |it| Event::Plugin(PluginEvent::Redrawn(it)))
    }

    pub fn restore(&mut self, event: Event) -> Event {
        match event {
            Event::Plugin(PluginEvent::Surfaces(all)) => self.0 = all,
            Event::Plugin(PluginEvent::Redrawn(patches)) => {
                for (id, patch) in patches {
                    let surface = self.0.iter_mut().find(|it| it.id == id);
                    if let Some(frame) = surface.and_then(|it| it.frame.as_mut()) {
                        Rc::make_mut(frame).apply(patch, u16::MAX);
                    }
                }
            }
            other => return other,
        }
        Event::Plugin(PluginEvent::Surfaces(self.0.clone()))
    }
}

/// None if more than frames has changed.
fn patches(before: &[Surface], now: &[Surface]) -> Option<Vec<(SurfaceId, Patch)>> {
    let outline = |it: &Surface| (it.id, it.is_stalled, it.frame.is_some());
    let changed = before.iter().zip(now).filter(|(old, new)| old.frame != new.frame);
    let patch = |(old, new): (&Surface, &Surface)| {
        Some((new.id, new.frame.as_ref()?.changes_since(old.frame.as_ref()?, false)))
    };
    let is_alike = before.iter().map(outline).eq(now.iter().map(outline));
    is_alike.then(|| changed.filter_map(patch).collect())
}
