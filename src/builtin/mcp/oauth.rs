//! Signing in to a server: discovery, registration and refresh are rmcp's; this keeps the tokens
//! and meets the user.

use std::{
    fs::{self, DirBuilder, File},
    io::{self, ErrorKind},
    os::unix::fs::DirBuilderExt,
    path::PathBuf,
};

use alta_plugin_api::prelude::*;
use base64::prelude::*;
use rmcp::transport::auth::{
    AuthError, AuthorizationManager, AuthorizationRequest, CredentialRefreshGuard, CredentialStore,
    OAuthState, StoredCredentials,
};
use sha2::{Digest, Sha256};
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
};

use super::{Cx, config::OAuthClient, connection::install_tls};

const DONE_PAGE: &str =
    "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\nYou can close this page and go back to altatui.";

/// What signs the requests to this server, if the user has signed in to it.
pub(super) async fn restore(cx: &Cx, url: &str) -> Result<Option<AuthorizationManager>> {
    if !Tokens::of(cx, url).file.exists() {
        return Ok(None);
    }
    let mut manager = manager(cx, url).await?;
    Ok(manager.initialize_from_store().await?.then_some(manager))
}

/// The browser may be on another machine, so the user can also paste the address that it ends at.
pub(super) async fn sign_in(cx: &Cx, url: &str, client: &OAuthClient) -> Result {
    let listener = TcpListener::bind(("127.0.0.1", client.callback_port)).await?;
    let origin = format!("http://{}", listener.local_addr()?);
    let mut request = AuthorizationRequest::new(format!("{origin}/callback"))
        .with_client_name("altatui")
        .with_scopes(client.scopes.clone());
    (request.client_id, request.client_secret) =
        (client.client_id.clone(), client.client_secret.clone());
    let (mut flow, ui) = (OAuthState::Unauthorized(manager(cx, url).await?), cx.ui());
    flow.start_authorization(request).await?;
    ui.show_url("On any device, open", &flow.get_authorization_url().await?);
    let has_code = |text: &str| match text.contains("code=") || text.contains("error=") {
        true => Ok(()),
        false => Err("there is no code in that".into()),
    };
    let address = tokio::select! {
        path = callback(listener) => origin + &path?,
        pasted = ui.checked_input("The address that the browser ends at", has_code) => {
            pasted.ok_or("the sign-in was cancelled")?
        }
    };
    Ok(flow.handle_callback_url(address.trim()).await?)
}

/// False if the user was not signed in.
pub(super) fn sign_out(cx: &Cx, url: &str) -> io::Result<bool> {
    Tokens::of(cx, url).remove()
}

async fn manager(cx: &Cx, url: &str) -> Result<AuthorizationManager> {
    install_tls();
    let mut manager = AuthorizationManager::new(url).await?;
    manager.set_credential_store(Tokens::of(cx, url));
    Ok(manager)
}

/// The path and query with which a browser on this machine comes back.
async fn callback(listener: TcpListener) -> io::Result<String> {
    loop {
        let (mut stream, _) = listener.accept().await?;
        let mut lines = BufReader::new((&mut stream).take(16 << 10)).lines();
        let first = lines.next_line().await.ok().flatten().unwrap_or_default();
        if let Some(path) = first.split(' ').nth(1).filter(|path| path.starts_with("/callback?")) {
            let _ = stream.write_all(DONE_PAGE.as_bytes()).await;
            return Ok(path.into());
        }
    }
}

/// A private file in `auth/mcp/`. It is named after the URL, so that no other server gets them.
struct Tokens {
    folder: PathBuf,
    file: PathBuf,
}

impl Tokens {
    fn of(cx: &Cx, url: &str) -> Self {
        let (folder, name) =
            (cx.alta_home().join("auth/mcp"), BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(url)));
        Self { file: folder.join(name + ".json"), folder }
    }

    fn write(&self, credentials: &StoredCredentials) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        let staged = tempfile::NamedTempFile::new_in(&self.folder)?;
        serde_json::to_writer(&staged, credentials)?;
        staged.as_file().sync_data()?;
        staged.persist(&self.file)?;
        Ok(())
    }

    fn remove(&self) -> io::Result<bool> {
        match fs::remove_file(&self.file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true),
        }
    }

    fn fault(&self, error: io::Error) -> AuthError {
        AuthError::CredentialStoreError(format!("{}: {error}", self.file.display()))
    }
}

#[async_trait::async_trait]
impl CredentialStore for Tokens {
    /// A file that is damaged is as good as none: the user signs in again.
    async fn load(&self) -> Result<Option<StoredCredentials>, AuthError> {
        Ok(fs::read(&self.file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()))
    }

    async fn save(&self, credentials: StoredCredentials) -> Result<(), AuthError> {
        self.write(&credentials).map_err(|error| self.fault(error))
    }

    async fn clear(&self) -> Result<(), AuthError> {
        self.remove().map(drop).map_err(|error| self.fault(error))
    }

    /// A refresh token may work only once, so instances take turns where the file system can lock.
    async fn acquire_refresh_guard(&self) -> Result<Option<CredentialRefreshGuard>, AuthError> {
        let folder = File::open(&self.folder).map_err(|error| self.fault(error))?;
        let locked = tokio::task::spawn_blocking(move || folder.lock().map(|()| folder)).await;
        Ok(locked.ok().and_then(Result::ok).map(CredentialRefreshGuard::new))
    }
}
