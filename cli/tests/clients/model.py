"""A scripted model on the loopback interface, in the four APIs that the clients speak."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def anthropic(number, call):
    block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "done"}
    if call:
        block = {"type": "tool_use", "id": f"call_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"m{number}", "type": "message", "role": "assistant", "model": "mock"}
    return [
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use" if call else "end_turn"},
            "usage": usage,
        },
        {"type": "message_stop"},
    ]


def responses(number, call):
    text = [{"type": "output_text", "text": "done"}]
    item = {"type": "message", "role": "assistant", "content": text}
    if call and isinstance(call[1], str):
        item = {"type": "custom_tool_call", "name": call[0], "input": call[1]}
    elif call:
        namespace, _, name = call[0].rpartition(".")
        item = {"type": "function_call", "name": name, "arguments": json.dumps(call[1])}
        item |= {"namespace": namespace} if namespace else {}
    return [
        {"type": "response.created", "response": {"id": f"r{number}"}},
        {"type": "response.output_item.done", "item": {**item, "call_id": f"call_{number}"}},
        {"type": "response.completed", "response": {"id": f"r{number}"}},
    ]


def gemini(_, call):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "done"}
    return [
        {"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]}
    ]


def chat(number, call):
    delta = {"role": "assistant", "content": "done"}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        tool = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        delta = {"role": "assistant", "tool_calls": [tool]}
    chunk = {"id": f"c{number}", "object": "chat.completion.chunk", "model": "mock"}
    end = "tool_calls" if call else "stop"
    return [
        {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {**chunk, "choices": [{"index": 0, "delta": {}, "finish_reason": end}]},
    ]


APIS = {
    "/messages": anthropic,
    "/responses": responses,
    "streamGenerateContent": gemini,
    "/chat/completions": chat,
}


class Model(ThreadingHTTPServer):
    """Answers each request that offers tools with the next of `calls`, and then with text.

    Under /guardian it is a reviewer, which denies an action that has `denied` in it.
    """

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.calls, self.requests, self.reviews = [], [], []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def send(self, kind, text):
        self.send_response(200)
        self.send_header("content-type", kind)
        self.send_header("content-length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def review(self, case):
        self.server.reviews.append(case)
        command = json.loads(case.splitlines()[-1])["action"]["command"]
        outcome = "deny" if "denied" in command else "allow"
        answer = {"risk_level": "low", "user_authorization": "high", "outcome": outcome}
        message = {"content": json.dumps({**answer, "rationale": "as scripted"})}
        reply = {"choices": [{"finish_reason": "stop", "message": message}]}
        self.send("application/json", json.dumps(reply))

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        request, model = json.loads(body), self.server
        if self.path.startswith("/guardian"):
            return self.review(request["messages"][1]["content"])
        api = next((api for path, api in APIS.items() if path in self.path), None)
        if api is None or "count_tokens" in self.path:
            return self.send_error(404)
        model.requests.append(body)
        call = model.calls.pop(0) if model.calls and request.get("tools") else None
        events = api(len(model.requests), call)
        names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
        text = "".join(
            f"{name}data: {json.dumps(event)}\n\n"
            for name, event in zip(names, events, strict=True)
        )
        self.send("text/event-stream", text + ("data: [DONE]\n\n" if api is chat else ""))
