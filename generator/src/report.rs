//! The coverage of each library, for people and for programs.

use std::collections::{BTreeMap, BTreeSet};

use crate::facts::Release;
use crate::resolve::plan::{Coverage, LibraryPlan, Plan, Status};

/// A JSON array with a row for each exported function.
pub fn json(plan: &Plan) -> String {
    let rows: Vec<&Coverage> = plan.libraries.iter().flat_map(|library| &library.coverage).collect();
    serde_json::to_string_pretty(&rows).expect("rows are plain data") + "\n"
}

/// Markdown: how many functions each release has of each status, then the status of each function.
pub fn markdown(plan: &Plan) -> String {
    let mut text = statuses(plan) + &snapshots(plan);
    for library in &plan.libraries {
        text +=
            &format!("\n## {}\n\n| Function | Status | Wrapper, or why there is none |\n|---|---|---|\n", library.name);
        text.extend(library.coverage.iter().map(row));
    }
    text
}

/// The coverage page: the figures, and the functions that have no wrapper.
pub fn page(plan: &Plan) -> String {
    let mut text = format!(
        "# Coverage\n\nHow the reviewed layer serves the C functions. `gpubind-gen report` lists every one of them, and \
         `gpubind-gen explain NAME`\ntraces one to the spec.\n\n## All functions\n\n{}\n## Live functions\n\n\
         These are neither deprecated in that release nor `internal` in the spec. One is served if it is `safe`, \
         `unsafe` or\n`covered`, and has its own wrapper if it is one of the first two.\n\n{}",
        statuses(plan),
        live(plan),
    );
    text += &snapshots(plan);
    for library in &plan.libraries {
        let mut reasons: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for row in library.coverage.iter().filter(|row| row.status == Status::Raw) {
            reasons.entry(reason(row)).or_default().insert(format!("`{}`", row.symbol));
        }
        let mut lines: Vec<String> = reasons
            .into_iter()
            .map(|(why, names)| format!("| {} | {why} |\n", Vec::from_iter(names).join(", ")))
            .collect();
        lines.sort();
        if !lines.is_empty() {
            let head = "| Functions | Why, and what to use instead |\n|---|---|";
            text += &format!("\n## Left in `{}::sys`\n\n{head}\n{}", library.name, lines.concat());
        }
    }
    text
}

/// How many functions each release has of each status.
fn statuses(plan: &Plan) -> String {
    let columns = format!("Functions | {}", Status::ALL.map(Status::name).join(" | "));
    figures(
        plan,
        &columns,
        |row| &row.releases,
        |rows| Status::ALL.map(|status| rows.iter().filter(|row| row.status == status).count()),
    )
}

/// The releases that were not recorded from shipped headers, if there are any.
fn snapshots(plan: &Plan) -> String {
    let rows = String::from_iter(plan.libraries.iter().flat_map(|LibraryPlan { name, sys, .. }| {
        sys.load.snapshots.iter().map(move |(release, source)| format!("| {name} | {release} | {} |\n", cell(source)))
    }));
    if rows.is_empty() {
        return rows;
    }
    format!(
        "\n## Snapshots\n\nThese releases were recorded from a development snapshot, and all others from shipped \
         headers.\n\n| Library | Release | Source |\n|---|---|---|\n{rows}"
    )
}

/// How each release's live functions are served.
fn live(plan: &Plan) -> String {
    let columns = "Live | Served | From safe code | Own wrapper | Own wrapper from roles";
    let own = |row: &Coverage| matches!(row.status, Status::Safe | Status::Unsafe);
    figures(
        plan,
        columns,
        |row| &row.live,
        |rows| {
            let count = |test: &dyn Fn(&Coverage) -> bool| rows.iter().filter(|row| test(row)).count();
            let served = count(&|row| own(row) || row.status == Status::Covered);
            [served, count(&|row| row.safe), count(&own), count(&|row| own(row) && !row.manual)]
        },
    )
}

/// A table with a line for each release: how many functions list it in `releases`, and their `counts`.
fn figures<const N: usize>(
    plan: &Plan,
    columns: &str,
    releases: fn(&Coverage) -> &[Release],
    counts: impl Fn(&[&Coverage]) -> [usize; N],
) -> String {
    let mut text = format!("| Library | Release | {columns} |\n|---|---|{}\n", "--:|".repeat(N + 1));
    for LibraryPlan { name, coverage, .. } in &plan.libraries {
        for release in coverage.iter().flat_map(|row| &row.releases).collect::<BTreeSet<_>>() {
            let rows: Vec<&Coverage> = coverage.iter().filter(|row| releases(row).contains(release)).collect();
            let counts = counts(&rows).map(|count| count.to_string()).join(" | ");
            text += &format!("| {name} | {release} | {} | {counts} |\n", rows.len());
        }
    }
    text
}

fn reason(row: &Coverage) -> String {
    cell(row.reason.as_deref().unwrap_or_default())
}

fn cell(text: &str) -> String {
    text.replace('|', "\\|").replace(char::is_control, " ")
}

fn row(row: &Coverage) -> String {
    let detail = row.rust.as_ref().map_or_else(|| reason(row), |rust| format!("`{rust}`"));
    format!("| `{}` | {} | {detail} |\n", row.symbol, row.status.name())
}
