"""Ask the model. In the sandbox, the URL is the gateway's and the key is a placeholder."""

import json
import os
import urllib.request

MODEL = "mock"


def ask(instructions: str, question: str) -> str:
    messages = [{"role": "system", "content": instructions}, {"role": "user", "content": question}]
    request = urllib.request.Request(
        os.environ["OPENAI_BASE_URL"] + "/chat/completions",
        json.dumps({"model": MODEL, "messages": messages, "max_tokens": 60}).encode(),
        {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}", "Content-Type": "application/json"},
    )
    with urllib.request.urlopen(request) as reply:
        return json.load(reply)["choices"][0]["message"]["content"]
