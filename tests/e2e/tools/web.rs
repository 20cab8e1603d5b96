//! `webget`.

use serde_json::json;

use crate::support::{Model, Reply, World, assert_has, assert_lacks, world::AUTO};

fn get(server: &Model, path: &str) -> Reply {
    Reply::call("webget", json!({"url": format!("{}{path}", server.origin)}))
}

fn page(media_type: &str, body: &str) -> Reply {
    Reply::raw(200, &format!("content-type: {media_type}\r\n"), body)
}

fn redirect(to: &str) -> Reply {
    Reply::raw(302, &format!("location: {to}\r\n"), "")
}

#[test]
fn a_page_becomes_text_with_its_links_and_a_long_one_comes_in_parts() {
    let (world, site) = (World::new(), Model::start());
    let html = "<script>hidden()</script><h1>Caf&eacute;</h1><p>See <a href=/more>this</a>.<pre>a\n  b</pre>";
    site.serve_page("/", page("text/html", html));
    site.serve_page("/long", page("text/plain", &("é".repeat(30_000) + "the end")));
    let rest =
        Reply::call("webget", json!({"url": format!("{}/long", site.origin), "offset": 48_000}));
    let results = world.results(AUTO, [get(&site, "/"), get(&site, "/long"), rest]);
    ["# Café", "[this][1]", "[1]: /more", "a\n  b"]
        .iter()
        .for_each(|part| assert_has(&results[0], part));
    assert_lacks(&results[0], "hidden");
    assert_has(&results[1], "go on with offset 48000");
    assert!(results[2].ends_with("éthe end"));
}

#[test]
fn each_new_host_asks_and_a_redirect_reaches_none_unasked() {
    let (world, site, other) = (World::new(), Model::start(), Model::start());
    site.serve_page("/near", redirect("/here"));
    site.serve_page("/here", page("text/plain", "arrived"));
    site.serve_page("/far", redirect(&other.origin));
    site.serve_page("/sly", redirect("/private"));
    world.configure("[permissions]\ndeny = [\"webget(*/private)\"]");
    let rule = format!("webget({})", site.origin.trim_start_matches("http://"));
    let calls = [get(&site, "/near"), get(&site, "/far"), get(&other, "/"), get(&site, "/sly")];
    let results = world.results(&["--allow", &rule], calls);
    assert_eq!(results[0], "arrived");
    assert_has(&results[1], &format!("call webget with {}", other.origin));
    assert_has(&results[2], "it needs approval");
    assert_has(&results[3], "the deny rule");
    assert!(other.gets().is_empty() && site.gets().iter().all(|it| it.path != "/private"));
}

#[test]
fn a_bad_page_is_an_error_that_names_its_cause() {
    let (world, site) = (World::new(), Model::start());
    site.serve_page("/loop", redirect("/loop"));
    site.serve_page("/zip", page("application/zip", "PK\0\0"));
    site.serve_page("/deep", page("text/html", &"<div>".repeat(1_000_000)));
    let local = Reply::call("webget", json!({"url": "file:///etc/passwd"}));
    let calls = ["/gone", "/loop", "/zip", "/deep"].map(|path| get(&site, path));
    let results = world.results(AUTO, calls.into_iter().chain([local]));
    let expected = [
        "404 Not Found",
        "more than 10 times",
        "not text but application/zip",
        "nested too deep",
        "must be an http or https URL",
    ];
    results.iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
}

#[test]
fn a_wildcard_in_an_allowed_host_does_not_reach_into_the_rest_of_a_url() {
    let (world, site) = (World::new(), Model::start());
    let cases = [
        ("*.example.test".to_owned(), "/?a.example.test", false),
        ("http://*.example.test/*".into(), "/?a.example.test/", false),
        (format!("{}/docs/*", site.origin), "/other", false),
        (format!("{}/docs/*", site.origin), "/docs/a", true),
    ];
    for (pattern, path, is_allowed) in cases {
        world.results(&["--allow", &format!("webget({pattern})")], [get(&site, path)]);
        assert_eq!(site.gets().len(), usize::from(is_allowed), "{pattern} {path}");
    }
}
