//! `report`, `report --json`, the coverage page, and what the wrappers' documentation says of C.

use gpubind_tests::needs::Outcome;
use serde_json::{Value, json};

use crate::harness::Project;
use crate::harness::fixtures::toy;

trials! {
    json_has_a_row_for_each_function_with_its_status
    markdown_counts_and_lists_the_same_rows
    a_report_needs_no_libclang_but_a_sound_spec
    the_coverage_page_is_written_and_checked_beside_the_crate
    a_pattern_does_not_review_a_function_that_came_later
    each_wrapper_names_its_functions_and_their_releases
}

fn rows(project: &Project) -> Outcome<Vec<Value>> {
    let run = project.untouched(&mut project.command(&["report", "--json"]), 0)?;
    assert_eq!(run.stderr, "");
    Ok(serde_json::from_str(&run.stdout)?)
}

fn json_has_a_row_for_each_function_with_its_status() -> Outcome {
    let project = toy()?;
    let rows = rows(&project)?;
    let facts: Value = serde_json::from_str(&project.read("spec/toy/releases/2.0.json")?)?;
    let functions = facts["functions"].as_object().ok_or("facts have functions")?.keys();
    assert!(rows.iter().map(|row| &row["symbol"]).eq(functions.map(String::as_str)));

    let reason = "It ends every live handle. Drop them instead.";
    for (symbol, status, safe, rust, manual, reason) in [
        ("toyBoxPush", "safe", true, Some("toy::Carton::push"), false, None),
        ("toyWiden", "safe", true, Some("toy::widen"), false, None),
        ("toySum", "safe", true, Some("toy::sum3"), true, None),
        ("toyPoke", "unsafe", false, Some("toy::poke"), false, None),
        ("toyPlus", "covered", true, Some("toy::add"), false, None),
        ("toyShelfDestroy", "covered", true, Some("toy::Shelf::close"), false, None),
        ("toyResetAll", "raw", false, None, false, Some(reason)),
        ("toySpare", "unreviewed", false, None, false, None),
    ] {
        let expected = json!({
            "library": "toy", "symbol": symbol, "releases": ["1.0", "2.0"],
            "status": status, "safe": safe, "rust": rust, "manual": manual, "reason": reason,
        });
        assert_eq!(rows.iter().find(|row| row["symbol"] == symbol), Some(&expected));
    }
    let row = |symbol: &str| rows.iter().find(|row| row["symbol"] == symbol).ok_or("no such row");
    assert_eq!(row("toyNewer")?["releases"], json!(["2.0"]));
    assert_eq!(row("toyResetSome")?["reason"], "One | cell,\r\nand one line.");
    Ok(())
}

fn markdown_counts_and_lists_the_same_rows() -> Outcome {
    let project = toy()?;
    let (rows, text) = (rows(&project)?, project.untouched(&mut project.command(&["report"]), 0)?.stdout);
    let has = |line: &str| assert!(text.lines().any(|found| found == line), "expected {line} in:\n{text}");
    let count = |status: &str| rows.iter().filter(|row| row["status"] == status).count().to_string();
    let counts = ["safe", "unsafe", "covered", "raw", "unreviewed"].map(count).join(" | ");
    has(&format!("| toy | 2.0 | {} | {counts} |", rows.len()));
    has("| `toyPoke` | unsafe | `toy::poke` |");
    has("| `toyResetSome` | raw | One \\| cell,  and one line. |");
    assert_eq!(text.lines().filter(|line| line.starts_with("| `toy")).count(), rows.len());
    Ok(())
}

fn a_report_needs_no_libclang_but_a_sound_spec() -> Outcome {
    let project = toy()?;
    project.remove("generated")?;
    let run = project.untouched(project.command(&["report"]).env("LIBCLANG_PATH", "absent"), 0)?;
    assert!(run.stdout.contains("`toyAdd`"));
    let place = project.edit("spec/toy/values.toml", "toyUptime", "toyUptim")?;
    project.refuses(&["report", "--json"])?.says(&[&place, "did you mean `toyUptime`?"]);
    Ok(())
}

fn the_coverage_page_is_written_and_checked_beside_the_crate() -> Outcome {
    let project = toy()?;
    project.write("docs/coverage.md", "Mine.")?;
    project.refuses(&["generate"])?.says(&["coverage.md is in the way"]);
    project.remove("docs/coverage.md")?;
    project.run(&["generate"])?;

    let (page, rows) = (project.read("docs/coverage.md")?, rows(&project)?);
    let (all, live) = page.split_once("## Live functions").ok_or("no live functions")?;
    assert!(all.contains(&format!("| toy | 2.0 | {} |", rows.len())), "{page}");
    let served = rows.iter().filter(|row| row["rust"].is_string()).count();
    assert!(live.contains(&format!("| toy | 2.0 | {} | {served} |", rows.len() - 2)), "{page}");
    assert!(live.contains("| `toyResetAll` | It ends every live handle. Drop them instead. |"), "{page}");

    project.edit("spec/toy/served.toml", "Drop them", "Close them")?;
    project.refuses(&["generate", "--check"])?.says(&["coverage.md is not up to date"]);
    Ok(())
}

fn a_pattern_does_not_review_a_function_that_came_later() -> Outcome {
    let project = toy()?;
    let status = || -> Outcome<Value> {
        Ok(rows(&project)?.into_iter().find(|row| row["symbol"] == "toyResetAll").ok_or("no such row")?["status"]
            .clone())
    };
    project.edit("spec/toy/reviewed.lock", "\"toyResetAll\", ", "")?;
    project.run(&["generate"])?;
    assert_eq!(status()?, "unreviewed");
    project.run(&["accept", "toyReset*"])?;
    assert_eq!(status()?, "raw");
    Ok(())
}

fn each_wrapper_names_its_functions_and_their_releases() -> Outcome {
    let project = toy()?;
    let text: Vec<u8> = project.files("generated/src/toy")?.into_values().flatten().collect();
    let text = String::from_utf8(text)?.split_whitespace().collect::<Vec<_>>().join(" ");
    for expected in [
        "//! - [`sum3()`]: Calls `toySum`, on 1.0 to 2.0.",
        "#[doc(alias(\"toySum\"))] pub use extras::sum3;",
        "//! - [`red_secret()`]: Calls `toySecret`, on 1.0 to 2.0.",
        "/// Does the job of `toyPlus`, on 1.0 to 2.0. #[doc(alias(\"toyAdd\", \"toyPlus\"))]",
        "/// Calls `toyShelfDestroy`, on 1.0 to 2.0. #[doc(alias(\"toyShelfDestroy\"))]",
        "/// Calls `toyPoke`, on 1.0 to 2.0. /// /// # Safety",
    ] {
        assert!(text.contains(expected), "expected {expected}");
    }
    Ok(())
}
