use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};

use super::*;

fn plain(source: &str, width: usize) -> String {
    render(source, theme::PLAIN, width).iter().map(|row| format!("{row}\n")).collect()
}

const FRAGMENTS: &[&str] = &[
    "\n",
    "\n",
    "\n\n",
    "\r\n",
    " ",
    " ",
    "  ",
    "    ",
    "\t",
    "word",
    "a few plain words",
    "界面。",
    "e\u{301}",
    "👩‍💻",
    "# ",
    "## ",
    "- ",
    "1. ",
    "> ",
    "---",
    "*",
    "**",
    "_",
    "~~",
    "`",
    "```",
    "```toml\n",
    "~~~",
    "[",
    "](",
    ")",
    "\\",
    "&amp;",
    "&#27;",
    "<b>",
    "\x1b[2J",
    "|",
    "| a | b |\n",
    "|:-:|--:|\n",
    "anunbrokenwordthatiswiderthanthenarrowestscreen",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_pieces_give_the_rows_of_the_whole(
        fragments in vec(select(FRAGMENTS), 0..60),
        sizes in vec(1..9_usize, 1..20),
        width in 1..50_usize,
    ) {
        let source = fragments.concat();
        let (mut markdown, mut rows) = (Markdown::new(theme::PLAIN, width), Vec::new());
        let (mut rest, mut sizes) = (source.as_str(), sizes.iter().cycle());
        while !rest.is_empty() {
            let (piece, later) = rest.split_at(rest.ceil_char_boundary(*sizes.next().unwrap()));
            markdown.push(piece, &mut rows);
            markdown.preview();
            rest = later;
        }
        markdown.finish(&mut rows);
        prop_assert!(!rows.iter().any(|row| row.to_string().contains(char::is_control)));
        prop_assert_eq!(rows, render(&source, theme::PLAIN, width));
    }
}

#[test]
fn spans_parsed_in_stretches_are_those_of_the_whole_line() {
    for line in [
        "**two bold words** and *some `code in` them* then ~~struck out~~ text",
        "a [link with words](http://x.test \"and title\") in snake_case_name, 2 * 3 * 4 and a[0]",
        "``a ` b`` __init__ \\*not this\\* Vec<String> &lt; ***both at once*** - 1. # > end",
    ] {
        assert_eq!(render(line, theme::PLAIN, 200), [inline::spans(line, theme::PLAIN).into()]);
    }
}

#[test]
fn lists_and_quotes_nest_and_hang() {
    let source =
        "1. one two three four\n  - inner words here too\n\n   more\n2. x\n\n> a\n>\n> - b";
    insta::assert_snapshot!(plain(source, 18), @"
    1. one two three
       four
       • inner words
         here too

       more
    2. x

    │ a
    │ 
    │ • b
    ");
}

#[test]
fn code_in_a_list_has_no_margin_and_is_not_wrapped() {
    let source = "- run:\n  ```sh\n  if x; then\n\n    echo a long line\n  ```\nafter";
    assert_eq!(plain(source, 12), "• run:\n╭─ sh\nif x; then\n\n  echo a long line\n╰─\nafter\n");
}

#[test]
fn a_table_wraps_its_cells_and_then_becomes_records() {
    let source = "| Name | Size |\n|---|--:|\n| a long `a\\|b` name | 12 |";
    insta::assert_snapshot!(plain(source, 16), @"
    Name        Size
    ──────────  ────
    a long a|b    12
    name
    ");
    assert!(plain(source, 9).ends_with("Size: 12\n─\n"));
}

#[test]
fn little_waits_however_long_the_block() {
    let long = |start: &str, unit: &str| format!("{start}{}", unit.repeat(3000));
    let blocks = [
        long("", "word "),
        long("", "*open [span "),
        long("", "x界"),
        long("```\n", "line\n"),
        long("|a|\n|-|\n", "|b|\n"),
    ];
    for source in blocks {
        let (mut markdown, mut rows) = (Markdown::new(theme::PLAIN, 80), Vec::new());
        markdown.push(&source, &mut rows);
        assert!(rows.len() > 90 && markdown.preview().len() < 16, "{}", &source[..8]);
    }
}

#[test]
fn a_document_has_its_paragraphs_joined() {
    let rows = render_document("\u{feff}# T\r\n\r\n- one\r\n  two\r\n", 40);
    assert_eq!(rows.iter().map(Row::to_string).collect::<Vec<_>>(), ["T", "", "• one two"]);
}
