//! The projects of examples/clients, each run by its real tools.

mod node;
#[allow(dead_code)]
#[path = "../procedures/page.rs"]
mod page;
mod project;
mod python;
mod rails;

#[test]
fn the_manual_quotes_the_example_projects() {
    let unindented = |code: &str| code.lines().map(str::trim).collect::<Vec<_>>().join("\n");
    let mut quoted = page::blocks("clients.md");
    quoted
        .retain(|block| !["sql", "sh"].contains(&&*block.language) || block.code.contains(".sql"));
    assert!(quoted.len() > 10);
    for block in quoted {
        let (heading, code) = block.code.split_once('\n').unwrap();
        let (_, file) = heading
            .split_once(' ')
            .expect("a block starts with its file's name");
        let examples = segseq_tests::repository().join("examples/clients");
        let source = std::fs::read_to_string(examples.join(file)).expect(file);
        assert!(
            unindented(&source).contains(&unindented(code)),
            "{file} does not have:\n{code}"
        );
    }
}
