//! `webget`.

use std::{
    io::{self, Read},
    time::{Duration, Instant},
};

use anyhow::{Context as _, anyhow, bail, ensure};
use encoding_rs::{Encoding, UTF_8};
use reqwest::{Response, Url};
use serde::Deserialize;

use super::{
    Action, Builtin, Context, Kind, Output, Parameter, Running, Signature, blocking, counted, image,
};
use crate::{
    policy::{Access, Decision},
    protocol::PermissionMode,
    providers::http,
};

const TIMEOUT: Duration = Duration::from_secs(30);
const DOWNLOAD_LIMIT: usize = 5 << 20;
const MAX_REDIRECTS: usize = 10;
const PARSE_TIME: Duration = Duration::from_secs(3);
/// So wide that paragraphs stay on one line.
const WIDTH: usize = 10_000;

pub(super) const TOOL: Builtin = Builtin {
    signature: Signature {
        name: "webget",
        description: "Fetch a web page as text.",
        parameters: &[
            Parameter::required("url", Kind::Text, ""),
            Parameter::optional("offset", Kind::Count, ""),
        ],
    },
    parse: |arguments, _| {
        let Arguments { url, offset } = serde_json::from_value(arguments)?;
        let written = if url.contains("://") { url } else { format!("https://{}", url.trim()) };
        let url = http::parse_url(&written).context("`url` must be an http or https URL")?;
        Ok(Box::new(WebGet { url, offset }))
    },
};

#[derive(Deserialize)]
struct Arguments {
    url: String,
    #[serde(default)]
    offset: usize,
}

struct WebGet {
    url: Url,
    /// In bytes of the page's text.
    offset: usize,
}

impl Action for WebGet {
    fn heading(&self) -> (String, String) {
        ("Fetch".into(), self.url.to_string())
    }

    fn access(&self) -> Access {
        Access::Web { host: http::host_of(&self.url) }
    }

    fn run(self: Box<Self>, context: Context) -> Running {
        Box::pin(async move {
            let fetch = async {
                let response = self.follow(&context).await?;
                let media_type = http::content_type(&response).to_lowercase();
                let body = http::read_start(response, DOWNLOAD_LIMIT).await.map_err(unreachable)?;
                let (offset, limit) = (self.offset, context.output_limit);
                blocking(move || present(&media_type, &body, offset, limit)).await
            };
            let timed = context.cancel.run_until_cancelled(tokio::time::timeout(TIMEOUT, fetch));
            timed.await.context("the user stopped it")?.ok().context("the page took over 30 s")?
        })
    }
}

impl WebGet {
    /// Follows redirects within the host. Another host takes another call, which hooks and rules see.
    async fn follow(&self, context: &Context) -> anyhow::Result<Response> {
        let mut url = self.url.clone();
        for _ in 0..MAX_REDIRECTS {
            let request = http::client(&url).map_err(unreachable)?.get(url.clone());
            let accept = "text/markdown, text/html;q=0.9, */*;q=0.8";
            let response = request.header("accept", accept).send().await.map_err(unreachable)?;
            let location = response.headers().get("location").and_then(|it| it.to_str().ok());
            let Some(location) = location.filter(|_| response.status().is_redirection()) else {
                ensure!(response.status().is_success(), "the server said {}", response.status());
                return Ok(response);
            };
            url = url.join(location).context("it redirects to something that is no URL")?;
            ensure!(
                http::host_of(&url) == http::host_of(&self.url),
                "it redirects to another host; call webget with {url}"
            );
            let (tool, mode) = (TOOL.signature.name, PermissionMode::Auto);
            let ruling = context.policy.judge(tool, url.as_str(), &self.access(), mode, false);
            if let Decision::Deny(reason) = ruling.decision {
                bail!("it redirects to {url}, and {reason}");
            }
        }
        bail!("it redirects more than {MAX_REDIRECTS} times")
    }
}

fn unreachable(error: reqwest::Error) -> anyhow::Error {
    anyhow!("cannot fetch it: {}", http::cause(&error))
}

fn present(media_type: &str, body: &[u8], offset: usize, limit: usize) -> anyhow::Result<Output> {
    if let Some(loaded) = image::load(body) {
        let (image, words) = loaded?;
        let mut output = Output::new(format!("[{words}]"), words);
        output.content.images.push(image);
        return Ok(output);
    }
    let charset = media_type.split_once("charset=").map_or("", |(_, it)| it.trim_matches('"'));
    let decoded = Encoding::for_label(charset.as_bytes()).unwrap_or(UTF_8).decode(body).0;
    ensure!(!decoded.contains('\0'), "it is not text but {media_type}");
    let mut text =
        if media_type.contains("html") { html_to_text(&decoded)? } else { decoded.into() };
    if body.len() == DOWNLOAD_LIMIT {
        text.push_str("\n[The download is cut here, at 5 MB.]");
    }
    ensure!(offset <= text.len(), "the page's text has only {} bytes", text.len());
    let (start, end) = (text.floor_char_boundary(offset), text.floor_char_boundary(offset + limit));
    let mut part = text[start..end].to_owned();
    let summary = counted(part.lines().count(), "line");
    if end < text.len() {
        part.push_str(&format!("\n[{} bytes follow; go on with offset {end}.]", text.len() - end));
    }
    Ok(Output::new(part, summary))
}

fn html_to_text(html: &str) -> anyhow::Result<String> {
    let input = Timed { input: html.as_bytes(), deadline: Instant::now() + PARSE_TIME };
    let renderer =
        html2text::config::plain().raw_mode(true).no_link_wrapping().allow_width_overflow();
    renderer.string_from_read(input, WIDTH).context("cannot turn the page into text")
}

/// Input that fails after a time. The HTML parser's work grows with the square of a page's depth.
struct Timed<'a> {
    input: &'a [u8],
    deadline: Instant,
}

impl Read for Timed<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if Instant::now() > self.deadline {
            return Err(io::Error::other("its elements are nested too deep"));
        }
        self.input.read(buffer)
    }
}
