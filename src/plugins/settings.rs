//! The settings that plugins declare: their values, and changing one in the right `config.toml`.

use alta_plugin_api::{Scope, Setting, SettingKind};
use anyhow::{Context, ensure};
use serde::Serialize;
use serde_json::Value;

use super::{Supervisor, manage, roster::Target, slot::Slot};
use crate::protocol::{PluginScope, SettingReport};

/// How a setting stands, and what is wrong with the value that was written, if anything.
pub(super) fn report(
    slot: &Slot,
    target: &Target,
    mut setting: Setting,
) -> (SettingReport, Option<String>) {
    let (plugin, about) = &target.lease.members()[target.key.plugin];
    if slot.standing().found.scope == PluginScope::Project {
        setting.scope = Scope::Project;
    }
    let written = target.lease.option(target.key.plugin, &setting.key);
    let fault = written.as_ref().and_then(|value| setting.check(value).err());
    let report = SettingReport {
        plugin: plugin.clone(),
        plugin_name: about.display_name.clone().unwrap_or_else(|| plugin.clone()),
        value: setting.value(written.as_ref()).clone(),
        setting,
    };
    (report, fault.map(|fault| format!("[plugins.{plugin}]: {fault}. Its default is used.")))
}

/// The setting that `PLUGIN.KEY` names.
pub fn find_setting(plugins: &Supervisor, name: &str) -> anyhow::Result<SettingReport> {
    let found = plugins.roster().settings.into_iter().find(|it| it.name() == name);
    found.with_context(|| format!("no running plugin has the setting `{name}`"))
}

/// Gives a setting the value that `text` spells, or with no text its default.
pub fn change_setting(
    plugins: &Supervisor,
    name: &str,
    text: Option<&str>,
) -> anyhow::Result<SettingReport> {
    let SettingReport { plugin, setting, .. } = find_setting(plugins, name)?;
    let value = text.map(|text| parse(&setting, text)).transpose()?;
    let written = value.as_ref().map(|it| it.serialize(toml_edit::ser::ValueSerializer::new()));
    let (paths, host) = (&plugins.registry.env.paths, plugins.host());
    let set = |file| manage::set_key(file, &plugin, &setting.key, written.transpose()?);
    match setting.scope {
        Scope::User => set(&paths.user_config())?,
        Scope::Project => {
            let file = paths.project_config().context("this folder is no project")?;
            // Approving this change must not approve someone else's along with it.
            let is_ours = !file.exists() || host.trusted_file(&file)?.is_some();
            ensure!(
                plugins.registry.is_trusted() && is_ours,
                "this setting is kept in the project, whose files are not trusted; see /trust"
            );
            set(&file)?;
            host.approve(&file);
        }
    }
    plugins.registry.reconfigure();
    let now = find_setting(plugins, name)?;
    ensure!(
        value.is_none_or(|value| value == now.value),
        "{name} was saved, but the project's .alta/config.toml overrides it"
    );
    Ok(now)
}

/// Reads a value as [`SettingReport::text`] writes it. A list may also be words between commas.
fn parse(setting: &Setting, text: &str) -> anyhow::Result<Value> {
    let json = || serde_json::from_str::<Value>(text).ok();
    let value = match setting.kind {
        SettingKind::Text | SettingKind::Path | SettingKind::Choice(_) => text.into(),
        SettingKind::List => json().filter(Value::is_array).unwrap_or_else(|| {
            text.split(',').map(str::trim).filter(|item| !item.is_empty()).collect()
        }),
        _ => json().unwrap_or_else(|| text.into()),
    };
    setting.check(&value).map_err(anyhow::Error::msg)?;
    Ok(value)
}
