"""`hookhaven deploy`: what it prints, what it refuses, and the rights that it derives."""

import json
import os

import pytest

from harness import ADMIN_KEY, STRIPE_SECRET, config, eventually, stripe_event, targets
from harness.stack import aws
from harness.support import FUNCTIONS

OUTSIDE_SECRETS = """
[sources.from-ssm]
vendor = "stripe"
secrets = ["ssm:/elsewhere/stripe"]
ignore = ["*"]

[sources.from-manager]
vendor = "stripe"
secrets = ["secretsmanager:elsewhere/stripe"]
ignore = ["*"]
"""


@pytest.fixture(scope="module")
def stack(deploy, receiver):
    unset = dict.fromkeys(["admin-key", "stripe", "destination"])
    return deploy(config(receiver.url()), secrets=unset, LogRetentionDays=7)


def parameters(stack):
    described = aws("cloudformation").describe_stacks(StackName=stack.name)["Stacks"][0]
    return {parameter["ParameterKey"]: parameter["ParameterValue"] for parameter in described["Parameters"]}


def admin_key(stack):
    return stack.cli("secret", "get", "admin-key", "--stack", stack.name).stdout.strip()


def test_stack_deploys_before_its_secrets_exist_and_says_what_is_left(stack):
    assert f"{stack.outputs['Url']}/in/stripe" in stack.printed
    assert f"hookhaven secret get admin-key --stack {stack.name}" in stack.printed
    assert f"hookhaven secret set stripe --stack {stack.name}" in stack.printed
    assert f"hookhaven secret generate destination --stack {stack.name}" in stack.printed

    assert admin_key(stack) not in stack.printed
    assert stack.api("GET", "/events", key=admin_key(stack)).status_code == 200
    assert stack.api("GET", "/events", key=ADMIN_KEY).status_code == 401

    _, body = stripe_event()
    assert stack.post_stripe(body).status_code == 503
    stack.set_secret("stripe", STRIPE_SECRET)
    eventually(lambda: stack.post_stripe(body).status_code == 200)


def test_redeploy_keeps_the_key_and_parameters_and_grants_what_the_config_needs(stack, receiver):
    aws("ssm").put_parameter(Name="/elsewhere/stripe", Value=STRIPE_SECRET, Type="SecureString")
    aws("secretsmanager").create_secret(Name="elsewhere/stripe", SecretString=STRIPE_SECRET)
    key = admin_key(stack)

    stack.deploy(config(receiver.url(), OUTSIDE_SECRETS))
    stack.accept(stripe_event()[1], source="from-ssm")
    stack.accept(stripe_event()[1], source="from-manager")
    assert admin_key(stack) == key
    assert parameters(stack)["LogRetentionDays"] == "7"
    mapping = aws("lambda").get_event_source_mapping(UUID=stack.resource("QueueToProcessor"))
    assert mapping["ScalingConfig"] == {"MaximumConcurrency": 50}

    stack.deploy(config(receiver.url()), "--yes")
    assert "elsewhere" not in str(parameters(stack))


def test_renamed_source_and_removed_destination_stop_the_deploy_until_confirmed(stack, receiver):
    before = parameters(stack)
    changed = config(receiver.url()).replace("destinations.app", "destinations.other")
    changed = changed.replace("sources.stripe", "sources.payments").replace('["stripe"]', '["payments"]')

    assert stack.deploy(changed, check=False).returncode == 2
    assert "the source `stripe`" in stack.printed
    assert "the destination `app`" in stack.printed
    assert "--yes" in stack.printed
    assert parameters(stack) == before


@pytest.mark.parametrize(
    ("more", "arguments", "message"),
    [
        ('timeuot = "5s"', [], "Did you mean `timeout`?"),
        ('headers = { authorization = "env:TOKEN" }', [], "a deployed gateway cannot read this"),
        ("", ["--parameter", "AlarmEmial=ops@example.com"], "AlarmEmail"),
        ("", ["--parameter", "TargetQueueArns=*"], "cannot set `TargetQueueArns`"),
        ('timeout = "30s"', ["--parameter", "ProcessorTimeout=20"], "outlasts ProcessorTimeout (20)"),
        ("", ["--parameter", "VisibilityTimeout=60"], "below ProcessorTimeout (90)"),
        ("", ["--release", "nowhere"], "make dist"),
        ("", ["--", "--region=eu-west-1"], "AWS_REGION"),
    ],
    ids=[
        "config typo",
        "local secret",
        "parameter typo",
        "derived parameter",
        "short processor",
        "short visibility",
        "no release",
        "other region",
    ],
)
def test_mistake_is_named_before_anything_is_deployed(stack, receiver, more, arguments, message):
    assert stack.deploy(config(receiver.url(), more), *arguments, check=False).returncode != 0
    assert message in stack.printed
    assert "Deploying" not in stack.printed


def test_domain_layers_dashboard_and_private_subnets_reach_their_resources(deploy, receiver):
    layers = [targets.layer(), targets.layer()]
    certificate = aws("acm").request_certificate(DomainName="hooks.example.com")["CertificateArn"]
    stack = deploy(
        config(receiver.url()),
        DomainName="hooks.example.com",
        CertificateArn=certificate,
        ProcessorSubnetIds="subnet-0a,subnet-0b",
        ProcessorSecurityGroupIds="sg-0a",
        LayerArns=",".join(layers),
        CloudWatchDashboard="true",
    )
    dashboard = aws("cloudwatch").get_dashboard(DashboardName=stack.resource("Dashboard"))["DashboardBody"]
    assert json.loads(dashboard)["widgets"]
    assert "${" not in dashboard
    for function in FUNCTIONS:
        settings = aws("lambda").get_function_configuration(FunctionName=stack.resource(function.title()))
        assert [layer["Arn"] for layer in settings["Layers"]] == layers
    assert "https://hooks.example.com/in/stripe" in stack.printed
    [mapping] = aws("apigatewayv2").get_api_mappings(DomainName="hooks.example.com")["Items"]
    assert mapping["ApiId"] == stack.resource("HttpApi")
    # The emulator drops a function's VpcConfig. The role's policy hangs on the same condition.
    policies = aws("iam").list_attached_role_policies(RoleName=stack.resource("ProcessorRole"))["AttachedPolicies"]
    assert "AWSLambdaVPCAccessExecutionRole" in [policy["PolicyArn"].split("/")[-1] for policy in policies]


# Stands in for SAM, since the emulator lets a failed stack be updated. The error is CloudFormation's.
SAM_WITH_A_STACK_IN = """#!/bin/sh
echo "$1" >>{log}
if grep -q delete {log}; then
    test "$1" != list || echo '[{{"OutputKey": "Url", "OutputValue": "https://hooks.example.com"}}]'
elif [ "$1" = list ]; then
    echo "Error: Outputs do not exist for the input stack" >&2 && exit 1
else
    echo "Error: Failed to create changeset: Stack:arn is in {status} state and can not be updated." >&2 && exit 1
fi
"""


@pytest.mark.parametrize(
    ("status", "calls"),
    [
        ("ROLLBACK_COMPLETE", "list deploy delete deploy list"),
        ("CREATE_IN_PROGRESS", "list deploy deploy"),
        ("UPDATE_ROLLBACK_COMPLETE_CLEANUP_IN_PROGRESS", "list deploy deploy"),
    ],
)
def test_stack_is_deleted_only_if_its_first_deploy_failed(cli, ministack, receiver, tmp_path, status, calls):
    (tmp_path / "hookhaven.failed.toml").write_text(config(receiver.url()))
    (tmp_path / "sam").write_text(SAM_WITH_A_STACK_IN.format(log=tmp_path / "calls", status=status))
    (tmp_path / "sam").chmod(0o755)
    result = cli("deploy", "--env", "failed", env={"PATH": f"{tmp_path}{os.pathsep}{os.defpath}"}, check=False)
    assert (tmp_path / "calls").read_text().split() == calls.split()
    assert (result.returncode == 0) == ("delete" in calls)
