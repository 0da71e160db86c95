"""A dialogue over an API: send the history, run the tool calls, and repeat until an answer."""

from collections.abc import Sequence
from functools import partial

from reviewer.models.budget import estimate_tokens, least_tokens
from reviewer.models.dialogue import Dialogue, R, too_large
from reviewer.models.errors import PromptCut, ServerError
from reviewer.models.model import Model
from reviewer.models.protocol import Call, Json, Request, Turn
from reviewer.models.toolbox import SHORTEST_RESULT, Tool

_CALLS_PER_STEP = 8
# No server has a context this small. Some proxies report a constant in place of a count.
_LEAST_REAL_COUNT = 200


class ContextWindow:
    """The server's last count, plus an estimate for what has been added since.

    Signatures and encrypted reasoning are never estimated: their length says nothing of tokens.
    """

    def __init__(self, size: int, request: Request) -> None:
        self._size = size
        self.used = estimate_tokens(request.model_dump_json())
        self.largest_turn = 0
        self._least = least_tokens(request.system)
        self._least += sum(least_tokens(message["content"]) for message in request.history)
        self._last_count = 0

    @property
    def free(self) -> int:
        return self._size - self.used

    def add(self, text: str) -> None:
        self.used += estimate_tokens(text)
        self._least += least_tokens(text)

    def add_turn(self, turn: Turn) -> None:
        visible = turn.text + "".join(call.arguments for call in turn.calls)
        output = turn.tokens.output or estimate_tokens(visible)
        self.largest_turn = max(self.largest_turn, output)
        if turn.tokens.input >= _LEAST_REAL_COUNT:
            self.used = turn.tokens.input
        self.used += output

    def check_all_was_read(self, turn: Turn, *, final: bool) -> None:
        """Ollama, for one, drops messages that do not fit, and reports only the smaller count."""
        count = turn.tokens.input
        # Between tool calls a prompt only grows. A final request may leave out the tools.
        has_shrunk = not final and count < self._last_count * 0.9
        is_short = self._least - count > max(self._least * 0.2, 1000)
        if count >= _LEAST_REAL_COUNT and (has_shrunk or is_short):
            sent = max(self._least, self._last_count)
            raise PromptCut(
                f"the server read {count:,} tokens of a prompt that has at least {sent:,}",
                "raise its context size (OLLAMA_CONTEXT_LENGTH for Ollama), and set"
                " reviewer.context_tokens to the same",
            )
        self._last_count = count if turn.calls else 0


class ToolLoop(Dialogue[R]):
    """The history is only ever appended to, because signed reasoning is bound to it."""

    def __init__(
        self, model: Model, request: Request, reply: type[R], tools: Sequence[Tool], sample: int
    ) -> None:
        without = model.panel.clients.unsupported.get(model.id, frozenset())
        super().__init__(model, request.replace(without=without), reply, tools, sample)
        self._window = ContextWindow(self.panel.settings.context_tokens, self.request)
        self._max_output = request.max_output
        self._steps = 0

    def answer(self, text: str, *, final: bool) -> R:
        self._append([{"role": "user", "content": text}], final=final)
        self._window.add(text)
        self.record(user=text)
        while True:
            key, turn = self._next_turn()
            # This raises before a broken turn is kept: its tool calls would lack their results.
            self.receive(turn)
            if turn.calls or turn.text.strip():
                self._append(turn.replay, final=self.request.final)
                self._window.add_turn(turn)
            reply = None if turn.calls else self.reply.from_text(turn.text)
            # Tool results are part of the next key, so a cached turn never outlives what it read.
            self.panel.cache.put(key, turn)
            if reply is not None:
                return reply
            self._run_tools(turn.calls)

    def _append(self, messages: Sequence[Json], *, final: bool) -> None:
        self.request = self.request.replace(history=(*self.request.history, *messages), final=final)

    def _next_turn(self) -> tuple[object, Turn]:
        # Once the model has worked, a shorter answer is better than losing that work.
        is_first = not self._window.largest_turn
        if self._window.free < (self._max_output if is_first else min(500, self._max_output)):
            raise too_large()
        self.request = self.request.replace(max_output=min(self._max_output, self._window.free))
        key = self.cache_key()
        if turn := self.panel.cache.get(key, Turn):
            self.panel.budget.count_cached(self.model.id)
        else:
            turn = self._send()
        self._window.check_all_was_read(turn, final=self.request.final)
        return key, turn

    def _send(self) -> Turn:
        """If the server rejects a part of the request, try without it, and remember what worked."""
        adapter = self.model.adapter(self.api)
        request, note = self.request, ""
        while True:
            try:
                turn = self.model.call(partial(adapter.send, request), self._window.used)
                break
            except ServerError as error:
                feature = adapter.unsupported(request, error)
                if feature is None or feature in request.without:
                    raise
                request = request.replace(without={*request.without, feature})
                if feature == "tools":
                    note = f"{self.model.name}'s server takes no tool calls ({error.summary})."
        if request.without != self.request.without:
            self.panel.clients.unsupported[self.model.id] = request.without
            self.request = request
        if note:
            self.panel.note(self.panel.mask(note))
        return turn

    def _run_tools(self, calls: Sequence[Call]) -> None:
        self._steps += 1
        allowed = self.panel.settings.max_steps
        if self._steps > allowed + 1:
            raise self.panel.budget.spent("max_steps")
        # Leave room for the answer, and for one more turn of tool calls before it.
        spare = self._window.free - self._max_output - self._window.largest_turn - 300
        share = spare * 2 // min(len(calls), _CALLS_PER_STEP)  # in characters
        must_answer = self._steps > allowed or share < SHORTEST_RESULT
        results = []
        for index, call in enumerate(calls):
            if must_answer:
                text = self.stop_tools()
            elif index >= _CALLS_PER_STEP:
                text = f"Not run: at most {_CALLS_PER_STEP} calls at a time."
            else:
                text = self.toolbox.run(call, share)
            self.record(tool=call.name, result=text)
            self._window.add(text)
            results.append((call, text))
        self._append(self.model.adapter(self.api).tool_results(results), final=must_answer)
