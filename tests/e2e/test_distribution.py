"""Each way to get Hookhaven runs the main job. These tests build it, so only `make test-release` runs them."""

import os
import re
import shutil
import tarfile

import pytest

from harness import ROOT, config, run, stripe_event
from harness.support import FUNCTIONS, TARGET, tool

pytestmark = [pytest.mark.builds, pytest.mark.timeout(3600)]


def assert_delivers(gateway, receiver):
    event_id, body = stripe_event()
    gateway.accept(body)
    gateway.accept(body)
    gateway.wait_for("delivered", event_id)
    assert [request.body for request in receiver.requests(event_id=event_id)] == [body]


@pytest.fixture
def stack(new_stack):
    return new_stack()


def sam_build(stack, **options):
    command = [tool("sam") / "sam", "build", "--build-dir", stack.folder / "build"]
    return run(*command, cwd=ROOT, env={"CONFIG": str(stack.config)}, **options)


def sam_deploy(stack, template, *rights, **options):
    flags = ["--resolve-s3", "--capabilities", "CAPABILITY_IAM", "--parameter-overrides", "SavedQueries=false", *rights]
    return run(tool("sam") / "sam", "deploy", "-t", template, "--stack-name", stack.name, *flags, **options)


def test_cargo_install_from_git_runs_the_main_job(dev, receiver, tmp_path):
    run("cargo", "install", "--git", ROOT.as_uri(), "hookhaven", "--locked", "--debug", "--root", tmp_path,
        "--target-dir", TARGET, cwd=tmp_path, env={"CARGO_NET_GIT_FETCH_WITH_CLI": "true"})  # fmt: skip
    assert_delivers(dev(config(receiver.url()), binary=tmp_path / "bin/hookhaven"), receiver)


def test_archive_runs_locally_and_deploys_a_changed_config_without_rust(dev, stack, receiver, monkeypatch):
    archive = run("make", "--silent", "dist", cwd=ROOT).stdout.split("Wrote ")[-1].strip()
    with tarfile.open(ROOT / archive) as packed:
        packed.extractall(stack.folder, filter="data")
    stack.binary = stack.folder / "hookhaven/hookhaven"
    stack.cli("check", "--deploy", "--config", "hookhaven/hookhaven.toml")
    folders = [folder for folder in os.get_exec_path() if not shutil.which("cargo", path=folder)]
    monkeypatch.setenv("PATH", os.pathsep.join(folders))

    assert_delivers(dev(config(receiver.url()), binary=stack.binary), receiver)
    stack.deploy(config(receiver.url()))
    assert_delivers(stack, receiver)


def test_release_needs_no_newer_glibc_than_the_build_pins(binary):
    for program in [binary, *binary.parent.glob("functions/*/bootstrap")]:
        needed = re.findall(r"GLIBC_2\.(\d+)", run("objdump", "--dynamic-syms", program).stdout)
        assert max(map(int, needed)) <= 28, program


def test_sam_build_and_sam_deploy_run_the_main_job(stack, receiver):
    # `sam build` refuses a URL on this machine, unless a secret holds it.
    stack.config.write_text(config("secret:app-url"))
    stack.set_secret("app-url", receiver.url())
    sam_build(stack)
    for function in FUNCTIONS:
        package = stack.folder / "build" / function.title()
        assert sorted(file.name for file in package.iterdir()) == ["bootstrap", "hookhaven.toml"]

    rights = stack.cli("deploy", "--config", stack.config, "--print-parameters", stack.name).stdout.strip()
    sam_deploy(stack, stack.folder / "build/template.yaml", rights)
    stack.read_outputs()
    assert_delivers(stack, receiver)


def test_bad_config_fails_sam_build_and_leaves_nothing_to_deploy(stack, receiver):
    stack.config.write_text(config(receiver.url(), 'timeuot = "5s"'))
    built = sam_build(stack, check=False)
    assert built.returncode != 0
    assert "Did you mean `timeout`?" in built.stdout + built.stderr

    deployed = sam_deploy(stack, ROOT / "template.yaml", check=False)
    assert deployed.returncode != 0
    assert "packages/intake" in deployed.stderr
