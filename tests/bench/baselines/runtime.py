"""The shortest loop that can stand in for Lambda's Python runtime client."""

import http.client
import json
import os
import time


class Context:
    function_name = "bench"

    def __init__(self, deadline_ms):
        self.deadline_ms = deadline_ms

    def get_remaining_time_in_millis(self):
        return self.deadline_ms - int(time.time() * 1000)


def serve(handle):
    """Calls `handle(event, context)` for each invocation, until the benchmark ends the process."""
    runtime = http.client.HTTPConnection(os.environ["AWS_LAMBDA_RUNTIME_API"])
    while True:
        runtime.request("GET", "/2018-06-01/runtime/invocation/next")
        invocation = runtime.getresponse()
        context = Context(int(invocation.headers["lambda-runtime-deadline-ms"]))
        path = f"/2018-06-01/runtime/invocation/{invocation.headers['lambda-runtime-aws-request-id']}/response"
        runtime.request("POST", path, json.dumps(handle(json.load(invocation), context)).encode())
        runtime.getresponse().read()
