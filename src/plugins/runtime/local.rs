//! A built-in plugin: the same messages, over channels, on the engine's own thread.

use alta_plugin_api::{NamedPlugin, serve};
use tokio::sync::mpsc;

use super::{Link, QUEUE};

pub fn host(plugin: NamedPlugin) -> Link {
    let (to_plugin, requests) = mpsc::channel(QUEUE);
    let (answers, mut answered) = mpsc::unbounded_channel();
    let (incoming, from_plugin) = mpsc::channel(16);
    let driver = Box::pin(async move {
        let relay = async {
            while let Some(message) = answered.recv().await {
                let _ = incoming.send(message).await;
            }
        };
        tokio::select! {
            biased;
            () = relay => {}
            () = serve(vec![plugin], requests, answers) => {}
        }
        "ended".into()
    });
    Link { to_plugin, from_plugin, driver }
}
