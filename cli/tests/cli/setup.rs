//! `init`, `completions`, and what all commands share.

use std::{fs, io};

use crate::support::Project;

#[test]
fn init_writes_a_config_that_deploys() {
    let project = Project::empty();
    project.run("init").exits(0).says("hookhaven dev");
    assert_eq!(project.run("check --deploy").exits(0).stderr, "");
}

#[test]
fn init_never_overwrites_a_config() {
    let project = Project::with_config("# mine");
    project.run("init").exits(1).says("exists already");
    assert_eq!(fs::read_to_string(project.path("hookhaven.toml")).unwrap(), "# mine");
}

#[test]
fn completions_cover_the_commands_and_their_flags() {
    for shell in ["bash", "Zsh", "fish"] {
        Project::empty().run(&format!("completions {shell}")).exits(0).says("trigger").says("if-absent");
    }
}

#[test]
fn wrong_call_exits_2() {
    for line in ["chek", "check --nonsense", "secret get a --stack a/b", "secret get a --stack s --data d"] {
        Project::empty().run(line).exits(2);
    }
}

#[test]
fn secret_that_is_pasted_in_place_of_its_reference_is_not_printed() {
    let ran = Project::empty().run("probe handler.invalid --secret whsec_pasted").exits(2).says("--secret: ");
    assert!(!ran.stderr.contains("whsec_pasted"));
}

#[test]
fn closed_pipe_ends_a_command_without_a_message() {
    let project = Project::with_config("");
    for line in ["completions bash", "check --json", "secret generate a"] {
        let (reader, writer) = io::pipe().unwrap();
        drop(reader);
        let output = project.command(line).stdout(writer).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(!stderr.contains("panic") && !stderr.contains("error"), "{line}: {stderr}");
        // A child of another test can hold the reading end for a moment, and then the write succeeds.
        assert!(matches!(output.status.code(), Some(141 | 0)), "{line}: {output:?}");
    }
}
