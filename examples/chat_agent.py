"""A language model behind any OpenAI-compatible server, such as vLLM, llama.cpp or Ollama, as an agent:

    CHAT_URL=http://127.0.0.1:8000/v1 CHAT_MODEL=my-model \\
    cardzoo evaluate la_malilla text:examples/chat_agent.py:ask greedy --deals 20 --concurrency 16

Set CHAT_KEY too if the server wants a key.
"""

import json
import os
import time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

SECONDS_BEFORE_EACH_TRY = (0, 1, 5, 30)


def ask(prompt):
    request = Request(
        os.environ["CHAT_URL"].rstrip("/") + "/chat/completions",
        json.dumps(
            {"model": os.environ["CHAT_MODEL"], "messages": [{"role": "user", "content": prompt}]}
        ).encode(),
        {"Content-Type": "application/json", "Authorization": f"Bearer {os.environ.get('CHAT_KEY', 'none')}"},
    )
    for seconds in SECONDS_BEFORE_EACH_TRY:
        time.sleep(seconds)
        try:
            with urlopen(request, timeout=600) as response:
                return json.load(response)["choices"][0]["message"]["content"]
        except HTTPError as error:
            complaint = f"the server answered {error.code}: {error.read(500).decode(errors='replace')}"
            if error.code != 429 and error.code < 500:  # only a busy server is worth waiting for
                break
    raise RuntimeError(complaint)
