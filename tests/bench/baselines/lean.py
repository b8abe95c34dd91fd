"""A lean intake in Python: verify with Stripe's library, put and send."""

import json
import os

import botocore.session
from runtime import serve
from stripe import WebhookSignature

session = botocore.session.get_session()
dynamodb, sqs = session.create_client("dynamodb"), session.create_client("sqs")


def handle(request, _context):
    body = request["body"]
    WebhookSignature.verify_header(body, request["headers"]["stripe-signature"], os.environ["STRIPE_SECRET"], 300)
    event_id = json.loads(body)["id"]
    dynamodb.put_item(
        TableName=os.environ["HOOKHAVEN_TABLE"],
        Item={"pk": {"S": event_id}, "body": {"S": body}},
        ConditionExpression="attribute_not_exists(pk)",
    )
    sqs.send_message(QueueUrl=os.environ["HOOKHAVEN_QUEUE_URL"], MessageBody=event_id)
    return {"statusCode": 200}


serve(handle)
