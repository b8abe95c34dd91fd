"""A processor in Python, on Powertools' batch and idempotency utilities. It posts what lean.py stored."""

import os
from datetime import UTC, datetime

import boto3
import urllib3
from aws_lambda_powertools.utilities.batch import BatchProcessor, EventType, process_partial_response
from aws_lambda_powertools.utilities.idempotency import DynamoDBPersistenceLayer, IdempotencyConfig, idempotent_function
from runtime import serve
from standardwebhooks import Webhook

table, dynamodb = os.environ["HOOKHAVEN_TABLE"], boto3.client("dynamodb")
store = DynamoDBPersistenceLayer(table_name=table, key_attr="pk", boto3_client=dynamodb)
idempotency, batches = IdempotencyConfig(), BatchProcessor(EventType.SQS)
signer, pool = Webhook(os.environ["STRIPE_SECRET"]), urllib3.PoolManager()


@idempotent_function(data_keyword_argument="event_id", persistence_store=store, config=idempotency)
def deliver(event_id):
    body = dynamodb.get_item(TableName=table, Key={"pk": {"S": event_id}}, ConsistentRead=True)["Item"]["body"]["S"]
    now = datetime.now(UTC)
    headers = {"content-type": "application/json", "webhook-id": event_id}
    headers |= {"webhook-timestamp": str(int(now.timestamp())), "webhook-signature": signer.sign(event_id, now, body)}
    status = pool.request("POST", os.environ["DESTINATION"], body=body.encode(), headers=headers, timeout=10).status
    if status >= 300:
        raise RuntimeError(f"the destination answered {status}")
    return status


def handle(batch, context):
    idempotency.register_lambda_context(context)
    return process_partial_response(batch, lambda record: deliver(event_id=record.body), batches, context)


serve(handle)
