#!/usr/bin/env python3
"""A queue worker that needs only Python's standard library. Put your own work in `handle`.

    python3 examples/worker.py QUEUE [--drain]

AGENT_MAIL_PROJECT and AGENT_NAME choose the project and the worker's name.
"""

import argparse
import http.client
import json
import os
import threading
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid

URL = os.environ["AGENT_MAIL_URL"].rstrip("/")
TOKEN = os.environ["AGENT_MAIL_TOKEN"]
PROJECT = os.environ.get("AGENT_MAIL_PROJECT", "example-python")
AGENT = os.environ.get("AGENT_NAME", "python-worker")
LEASE_SECONDS = 60


class Refused(Exception):
    """The server said no, and would say it again."""

    def __init__(self, error):
        super().__init__(f"{error['code']}: {error['message']}")
        self.code = error["code"]


class TryLater(Exception):
    """Raise it in `handle` to give the task back without using an attempt."""


def handle(task):
    """Counts the words in a task's body, and adds the counts of the tasks that it depends on."""
    earlier = sum(result["payload"]["words"] for result in task.get("results", []))
    return {"words": len(task["body_md"].split()) + earlier}


def answer_to(request):
    """The server's JSON, or None if there was a passing fault."""
    try:
        with urllib.request.urlopen(request, timeout=60) as response:
            return json.load(response)
    except urllib.error.HTTPError as refusal:
        if refusal.headers.get_content_type() == "application/json":
            return json.load(refusal)
        # This page is a proxy's, such as Cloudflare's 502 or 522.
        if refusal.code < 500 and refusal.code != 429:
            raise
    except (OSError, http.client.HTTPException, json.JSONDecodeError):
        pass
    return None


def post(path, **body):
    """Repeats a call until it is answered. One key for all the tries makes that safe."""
    request = urllib.request.Request(
        URL + path,
        json.dumps({"agent_name": AGENT, **body}).encode(),
        {
            "Authorization": f"Bearer {TOKEN}",
            "Content-Type": "application/json",
            "Idempotency-Key": str(uuid.uuid4()),
            # Cloudflare's Browser Integrity Check refuses urllib's own.
            "User-Agent": "agent-mail-example",
        },
    )
    while True:
        answer = answer_to(request)
        # A wait that is refused after its answer has begun keeps the status 200.
        if answer and "error" in answer and not answer["error"]["retryable"]:
            raise Refused(answer["error"])
        if answer and "error" not in answer:
            return answer
        print("The server is not answering. Still trying.", flush=True)
        time.sleep(2)


def keep_claim(claim, done):
    try:
        while not done.wait(LEASE_SECONDS / 3):
            post(f"{claim}/extend", lease_seconds=LEASE_SECONDS)
    except Refused:
        pass  # The claim is lost, which the finish reports.


def work_on(project, task):
    claim = f"{project}/claims/{task['claim_id']}"
    done = threading.Event()
    threading.Thread(target=keep_claim, args=(claim, done), daemon=True).start()
    try:
        ending = {"payload": handle(task)}
        json.dumps(ending, allow_nan=False)  # A result that is not JSON fails the task, not the worker.
    except TryLater:
        ending = {"retry_in_seconds": 60}
    except Exception as error:
        ending = {"error": repr(error)[:1000]}
    done.set()
    try:
        return post(f"{claim}/finish", **ending)["state"]
    except Refused as refusal:
        if refusal.code == "CLAIM_LOST":
            return "lost"
        return post(f"{claim}/finish", error=f"The result was refused. {refusal}"[:1000])["state"]


def main():
    parser = argparse.ArgumentParser(description="Serves a queue.")
    parser.add_argument("queue")
    parser.add_argument("--drain", action="store_true", help="exit once no task is waiting")
    args = parser.parse_args()
    project = f"/v1/projects/{urllib.parse.quote(PROJECT, safe='')}"
    post("/v1/sessions", human_key=PROJECT, program="python", model="none")
    while True:
        task = post(
            f"{project}/queues/{urllib.parse.quote(args.queue, safe='')}/claims",
            lease_seconds=LEASE_SECONDS,
            wait_seconds=0 if args.drain else 50,
        )["task"]
        if task:
            print(f"Task {task['id']}: {work_on(project, task)}.", flush=True)
        elif args.drain:
            return


if __name__ == "__main__":
    main()
