"""`hookhaven doctor` finds each fault that a test causes on a stack."""

import json

import pytest

from harness import config, eventually, targets
from harness.stack import aws


@pytest.fixture(scope="module")
def queue(ministack):
    return targets.Queue()


@pytest.fixture(scope="module")
def stack(deploy, receiver, queue):
    stack = deploy(config(receiver.url(), f'[destinations.orders]\nsqs = "{queue.arn}"'), secrets={"stripe": None})
    stack.sweep()
    return stack


def found(stack, check):
    """The errors of one check, each with its fix."""
    result = stack.cli("doctor", "--json", check=False)
    errors = [one for one in json.loads(result.stdout)["findings"] if one["severity"] == "error"]
    assert result.returncode == bool(errors)
    return " ".join(f"{one['problem']} {one['fix']}" for one in errors if one["check"] == check)


def test_unset_secret_and_unheard_alarms_are_found_and_once_mended_nothing_is(stack):
    assert f"hookhaven secret set stripe --stack {stack.name}" in found(stack, "secrets")
    assert "AlarmEmail" in found(stack, "alarms")
    # The emulator ignores these two settings of the template, which leaves the table as a restored one is.
    printed = stack.cli("doctor", check=False).stdout
    assert "update-time-to-live" in printed
    assert "update-continuous-backups" in printed

    table = {"TableName": stack.outputs["Table"]}
    aws("dynamodb").update_time_to_live(**table, TimeToLiveSpecification={"Enabled": True, "AttributeName": "ttl"})
    backups = {"PointInTimeRecoveryEnabled": True}
    aws("dynamodb").update_continuous_backups(**table, PointInTimeRecoverySpecification=backups)
    stack.set_secret("stripe", "whsec_set_at_last")
    aws("sns").subscribe(TopicArn=stack.resource("AlarmTopic"), Protocol="sqs", Endpoint=targets.Queue().arn)
    stack.sweep_until(lambda: stack.cli("doctor", check=False).stdout == "Found nothing wrong.\n")


def test_stopped_sweeper_is_found_and_its_schedule_starts_it_again(stack):
    # In place of waiting five minutes.
    table, key = stack.outputs["Table"], {"pk": {"S": "sweeper"}, "sk": {"S": "heartbeat"}}
    old = key | {"v": {"N": "1"}, "data": {"S": json.dumps({"at": "2020-01-01T00:00:00Z"})}}
    aws("dynamodb").put_item(TableName=table, Item=old)
    assert "SweeperSweep" in found(stack, "sweeper")

    def has_swept():
        return aws("dynamodb").get_item(TableName=table, Key=key)["Item"] != old

    aws("events").enable_rule(Name=stack.rule("SweeperSweep"))
    try:
        eventually(has_swept, timeout=200)
        eventually(lambda: found(stack, "sweeper") == "", pause=2)
    finally:
        aws("events").disable_rule(Name=stack.rule("SweeperSweep"))


def test_missing_right_is_found(stack):
    role = {"RoleName": stack.resource("ProcessorRole"), "PolicyName": "deliver"}
    policy = aws("iam").get_role_policy(**role)["PolicyDocument"]
    lacking = policy | {"Statement": [one for one in policy["Statement"] if "sqs:GetQueueUrl" not in one["Action"]]}
    aws("iam").put_role_policy(**role, PolicyDocument=json.dumps(lacking))
    try:
        assert "grants the config's targets" in found(stack, "destinations")
    finally:
        aws("iam").put_role_policy(**role, PolicyDocument=json.dumps(policy))


def test_missing_target_is_found(stack, queue):
    assert found(stack, "destinations") == ""
    aws("sqs").delete_queue(QueueUrl=queue.url)
    assert "Create it" in found(stack, "destinations")


def test_small_account_is_found_and_the_next_deploy_leaves_room_for_intake(stack):
    assert found(stack, "concurrency") == ""
    # What one function reserves is lost to the others, so this leaves them a new account's ten.
    function = {"FunctionName": stack.resource("Sweeper")}
    aws("lambda").put_function_concurrency(**function, ReservedConcurrentExecutions=990)
    try:
        assert "ProcessorConcurrency=2 --parameter SendingConcurrency=2" in found(stack, "concurrency")

        stack.deploy(stack.config.read_text())
        assert "at most 10 Lambda instances" in stack.printed
        for name in ("QueueToProcessor", "SendingQueueToProcessor"):
            mapping = aws("lambda").get_event_source_mapping(UUID=stack.resource(name))
            assert mapping["ScalingConfig"] == {"MaximumConcurrency": 2}
        aws("lambda").put_function_concurrency(**function, ReservedConcurrentExecutions=990)
        assert found(stack, "concurrency") == ""
    finally:
        aws("lambda").delete_function_concurrency(**function)


def test_queue_that_offers_messages_again_before_the_processors_time_is_up_is_found(stack):
    with stack.settings_of("Api", HOOKHAVEN_VISIBILITY_TIMEOUT="30"):
        assert "VisibilityTimeout=540" in found(stack, "processor")
