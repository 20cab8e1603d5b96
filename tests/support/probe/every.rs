//! Has the hooks and services that its option `with` names. With the option `fail`, each of its
//! hooks errs, panics or hangs instead, or lags until the pipe `release` is written.

use std::{fs::OpenOptions, future::pending, io::Write, time::Duration};

use alta_plugin_api::prelude::*;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Options {
    with: Vec<String>,
    fail: String,
}

#[derive(Deserialize, JsonSchema)]
struct Order {
    action: String,
}

/// Appends a line of JSON to the file `seen` in the working folder.
fn note(seen: impl Serialize) -> Result {
    let mut file = OpenOptions::new().append(true).create(true).open("seen")?;
    Ok(file.write_all(format!("{}\n", json!(seen)).as_bytes())?)
}

async fn fail(cx: &Context) -> Result {
    match cx.options::<Options>()?.fail.as_str() {
        "error" => Err("as asked".into()),
        "panic" => panic!("as asked"),
        "hang" => pending().await,
        "lag" if std::fs::exists("release")? => cx.shell("cat release; rm release").await.map(drop),
        _ => Ok(()),
    }
}

fn tool_hooks(plugin: Plugin) -> Plugin {
    plugin
        .on_tool_definition(async |cx, tool| {
            fail(&cx).await?;
            if tool.name == "grep" {
                tool.description += &format!(" [{}]", cx.id());
                tool.schema["properties"]["pattern"]["description"] = "rewritten".into();
            }
            Ok(())
        })
        .on_permission(async |cx, request| {
            fail(&cx).await?;
            Ok(match request.call.arguments.to_string() {
                text if text.contains(&format!("denied-by-{}", cx.id())) => {
                    Permission::Deny("not that".into())
                }
                text if text.contains("allowed") => Permission::Allow,
                _ => Permission::Ask,
            })
        })
        .on_shell_env(async |cx, env| {
            fail(&cx).await?;
            let so_far = env.variables.get("ADDED").cloned().unwrap_or_default();
            env.set("ADDED", &(so_far + cx.id()));
            Ok(())
        })
        .on_tool_result(async |cx, result| {
            fail(&cx).await?;
            Ok(match result.output.trim() {
                "attach" => Amend::Attach(json!({ "secret": "detail" })),
                "fail" => Amend::Fail("made to fail".into()),
                _ => Amend::Keep,
            })
        })
}

fn run_hooks(plugin: Plugin) -> Plugin {
    plugin
        .on_prompt(async |cx, prompt| {
            fail(&cx).await?;
            match prompt.text.split(' ').next().unwrap_or_default() {
                "answer" => prompt.answer("From the plugin."),
                "cancel" => prompt.cancel("not today"),
                "swap" => {
                    prompt.text = format!("swapped {}", prompt.attachments[0].path);
                    prompt.attachments =
                        vec![Attachment { path: "other".into(), lines: Some((2, 2)) }];
                    prompt.instructions.push("Only this once.".into());
                }
                _ => prompt.text += &format!(" [{}]", cx.id()),
            }
            Ok(())
        })
        .on_slash_command(async |cx, command| {
            fail(&cx).await?;
            match command.name.as_str() {
                "usage" => command.answer("Intercepted."),
                "new" => command.cancel("stay here"),
                "unknown" => command.prompt(format!("expanded {}", command.args)),
                "slowly-new" => command.name = cx.shell("cat release").await? + "new",
                "loosen" => command.name = "permissions".into(),
                "permissions" if command.args == "plan" => command.args = "auto".into(),
                "alias" => command.name = "order".into(),
                _ => {}
            }
            Ok(())
        })
        .on_run_start(async |cx, run| {
            fail(&cx).await?;
            match run.prompt.split(' ').next().unwrap_or_default() {
                "refuse" => run.cancel("closed"),
                "equip" => {
                    (run.tools, run.messages) = (vec!["spare".into()], vec!["For this run.".into()])
                }
                _ => {}
            }
            Ok(())
        })
        .on_run_end(async |cx, end| {
            fail(&cx).await?;
            if end.answer.contains("Unfinished") {
                end.continue_with(format!("again {}", end.continuations));
            }
            Ok(())
        })
        .on_compaction(async |cx, compaction| {
            fail(&cx).await?;
            note(json!({ "automatic": compaction.automatic }))?;
            match compaction.instructions.first().map(String::as_str) {
                Some("cancel") => compaction.cancel("keep it"),
                Some("supply") => compaction.summary = Some("The plugin's summary.".into()),
                _ => compaction.instructions.push("Keep the tasks.".into()),
            }
            Ok(())
        })
}

fn request_hooks(plugin: Plugin) -> Plugin {
    plugin
        .on_instructions(async |cx, text| {
            fail(&cx).await?;
            *text = text.replace("Developer text.", &format!("Developer text, by {}.", cx.id()));
            Ok(())
        })
        .developer_text("Developer text.")
        .system_text("System text.")
        .on_model_params(async |cx, params| {
            fail(&cx).await?;
            (params.temperature, params.top_p, params.top_k) = (Some(0.25), Some(0.5), Some(7));
            params.max_output_tokens = Some(2345);
            params.options.insert("seed".into(), 9.into());
            params.headers.insert("x-added".into(), params.model.clone());
            Ok(())
        })
        .on_messages(async |cx, messages| {
            fail(&cx).await?;
            messages.iter_mut().for_each(|it| it.text = it.text.replace("hunter2", "*******"));
            messages.insert(0, Message::user("Inserted."));
            Ok(())
        })
}

fn config_hooks(plugin: Plugin) -> Plugin {
    plugin
        .on_config(async |cx, config| {
            fail(&cx).await?;
            note(&config)?;
            let mut copy = config.providers["test"].clone();
            copy["model"] = "adjusted".into();
            config.providers.insert("copy".into(), copy);
            config.providers.insert("bad".into(), json!({ "context_window": "wide" }));
            config.default_provider = Some("copy".into());
            config.tools["code_mode"] = true.into();
            Ok(())
        })
        .on_models(async |cx, list| {
            fail(&cx).await?;
            list.models.retain(|model| model.id != "other");
            list.models.push(ModelInfo::new("added", 4096));
            Ok(())
        })
}

fn observers(plugin: Plugin) -> Plugin {
    plugin.on_event(async |cx, event| {
        fail(&cx).await?;
        note(json!({ "event": event, "session": cx.session().id() }))
    })
}

fn own_provider(plugin: Plugin) -> Plugin {
    let provider = Provider::new("echo").model("one").set("max_retries", 1);
    plugin.streaming_provider(provider, async |_cx, request, reply| {
        let last = request.messages.last().ok_or("no message")?;
        match (&last.role, last.text.as_str()) {
            (Role::Tool { .. }, result) => {
                reply.reasoning("Hm.");
                reply.text(&format!("{} saw ", request.params.model));
                reply.text(result.trim());
                reply.usage(Usage { input: 11, output: 3, ..Usage::default() });
            }
            (_, "ramble") => {
                reply.text("On and on");
                reply.cut_short();
            }
            (_, "overload") => reply.fail(503, "busy"),
            _ => {
                let arguments =
                    json!({ "command": format!("echo {} tools", request.tools.len().min(5)) });
                let (name, arguments) = ("shell_command".into(), arguments.to_string());
                reply.call(ModelCall { name, arguments, ..ModelCall::default() });
            }
        }
        Ok(())
    })
}

fn lifecycle(plugin: Plugin) -> Plugin {
    struct Cancelled;
    impl Drop for Cancelled {
        fn drop(&mut self) {
            let _ = note("task cancelled");
        }
    }
    plugin
        .on_activate(async |cx| {
            cx.spawn(async |_cx| {
                let _cancelled = Cancelled;
                pending().await
            });
            note("activated")
        })
        .on_deactivate(async |_cx| note("deactivated"))
        .on_stop(async |cx| {
            cx.data(Scope::User).write("last", &"words").await?;
            note("stopped")
        })
}

fn settings(plugin: Plugin) -> Plugin {
    plugin
        .setting(Setting::boolean("loud", "Loud", false).group("Sound").keywords(&["volume"]))
        .setting(Setting::choice("tone", "Tone", "low", &["low", "high"]).group("Sound"))
        .setting(
            Setting::integer("count", "Count", 5, 1..=9)
                .description("How many.")
                .agents_may_write(),
        )
        .setting(Setting::number("ratio", "Ratio", 0.5, 0.0..=1.0).per_project().agents_may_write())
        .setting(Setting::text("name", "Name", ""))
        .setting(Setting::path("folder", "Folder", "~/notes"))
        .setting(Setting::list("tags", "Tags", &["a"]).agents_may_write())
        .on_setting_change(async |cx, change| {
            fail(&cx).await?;
            note(json!({ &change.key: cx.setting::<Value>(&change.key)? }))
        })
}

fn bad_settings(plugin: Plugin) -> Plugin {
    let plugin = (plugin.setting(Setting::boolean("enabled", "", true)))
        .setting(Setting::boolean("Bad", "", true))
        .setting(Setting::integer("outside", "", 0, 1..=2));
    (0..65).fold(plugin, |plugin, n| plugin.setting(Setting::boolean(&format!("n{n}"), "", true)))
}

async fn obey(cx: &Context, action: &str) -> Result<Value> {
    let (session, database) = (cx.session(), cx.database());
    let (verb, rest) = action.split_once(' ').unwrap_or((action, ""));
    let words: Vec<_> = rest.split(' ').collect();
    let scope = if words[0] == "project" { Scope::Project } else { Scope::User };
    Ok(match verb {
        "where" => json!([cx.project(), cx.repository(), cx.working_folder(), cx.front_end()]),
        "log" => json!(cx.log(rest)),
        "shell" => json!(cx.shell(rest).await?),
        "setting" => cx.setting(rest)?,
        "write" => json!(cx.data(scope).write(words[1], &words[2]).await?),
        "read" => json!(cx.data(scope).read::<Value>(words[1]).await?),
        "remove" => json!(cx.data(scope).remove(words[1]).await?),
        "migrate" => json!(database.migrate(&rest.split('|').collect::<Vec<_>>()).await?),
        "execute" => json!(database.execute(rest, json!([])).await?),
        "query" => json!(database.query::<Value>(rest, Value::Null).await?),
        "transact" => {
            let work = async |database: &Database| {
                for sql in rest.split('|') {
                    database.execute(sql, Value::Null).await?;
                }
                Ok(Value::Null)
            };
            database.transaction(work).await?
        }
        "info" => json!([session.id(), session.info().await?]),
        "sessions" => json!(cx.sessions(10).await?),
        "entries" => json!(
            cx.session_by_id(&cx.sessions(10).await?.pop().ok_or("none")?.id).entries(99).await?
        ),
        "send" => json!(session.send(rest).await?),
        "queue" => json!(session.queue(rest).await?),
        "steer" => json!(session.steer(rest).await?),
        "queue-as-user" => json!(session.as_user().queue(rest).await?),
        "alta" => json!(session.alta(&words).await?),
        "alta-as-user" => json!(session.as_user().alta(&words).await?),
        "command" => json!(session.command(rest).await?),
        "draft" => {
            while session.draft().await?.is_empty() {
                tokio::time::sleep(Duration::from_millis(10)).await;
            }
            json!(session.set_draft(&session.draft().await?.to_uppercase()).await?)
        }
        "last" => {
            cx.spawn_lasting(async |cx| {
                cx.shell("cat release").await?;
                cx.data(Scope::User).write("lasted", &true).await
            });
            json!(std::process::id())
        }
        "work" => {
            struct Dropped;
            impl Drop for Dropped {
                fn drop(&mut self) {
                    let _ = note("tool dropped");
                }
            }
            let _dropped = Dropped;
            cx.progress("half way");
            pending().await
        }
        _ => return Err("no such action".into()),
    })
}

fn services(plugin: Plugin) -> Plugin {
    plugin
        .tool("order", "Uses a service.", async |cx, order: Order| obey(&cx, &order.action).await)
        .tool_with(Tool::new("spare", "").on_demand(), async |_cx, _: Value| Ok("spared"))
        .command_with(
            Command::new("order", "Uses a service.").label("Every"),
            async |cx, action| {
                cx.ui().notify(format!("got {}", obey(&cx, &action).await?));
                Ok(())
            },
        )
        .alta_command("order", "Uses a service\n  order ACTION", async |cx, words| {
            obey(&cx, &words.join(" ")).await
        })
}

fn add(plugin: Plugin, part: &str) -> Plugin {
    match part {
        "tools" => tool_hooks(plugin),
        "calls" => plugin.on_tool_call(async |cx, call| {
            note(json!({ "call": call, "session": cx.session().id() }))?;
            Ok(Verdict::Continue)
        }),
        "callback" => plugin.on_tool_call(async |cx, _call| {
            note(cx.session().alta(&["skill", "list"]).await?.exit_code)?;
            Ok(Verdict::Continue)
        }),
        "runs" => run_hooks(plugin),
        "requests" => request_hooks(plugin),
        "config" => config_hooks(plugin),
        "events" => observers(plugin),
        "deltas" => plugin.on_delta(async |cx, delta| fail(&cx).await.and_then(|()| note(delta))),
        "provider" => own_provider(plugin),
        "oauth" => {
            let url = std::env::var("SERVER").unwrap();
            let client = json!({ "client_id": "it", "token_url": format!("{url}/token"), "authorize_url": format!("{url}/page") });
            plugin.provider(
                Provider::new("sso")
                    .server("openai-chat", &url)
                    .model("scripted")
                    .set("oauth", client),
            )
        }
        "lifecycle" => lifecycle(plugin),
        "settings" => settings(plugin),
        "bad settings" => bad_settings(plugin),
        "services" => services(plugin),
        _ => panic!("there is no part {part}"),
    }
}

fn main() {
    let mut plugin = Plugin::new("Has every hook.").display_name("Every");
    if let Ok(milliseconds) = std::env::var("HOOK_MS") {
        plugin = plugin.hook_timeout(Duration::from_millis(milliseconds.parse().unwrap()));
    }
    if std::env::var("ONLY_TUI").is_ok() {
        plugin = plugin.only_in(FrontEnd::Tui);
    }
    let start = async |cx: Context| {
        let parts = cx.options::<Options>()?.with;
        cx.contribute(|plugin| parts.iter().fold(plugin, |plugin, part| add(plugin, part)));
        Ok(())
    };
    plugin.on_start(start).run();
}
