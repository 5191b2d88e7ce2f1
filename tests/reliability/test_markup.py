"""Thinking and tool calls that a model wrote into its text."""

import pytest

from surefoot.reliability.markup import read_written_call, split_thinking, written_call

TOOLS = ["lookup", "weather"]
CALL = '{"name": "lookup", "arguments": {"depot": "ghent"}}'
FINAL = "<|end|><|start|>assistant<|channel|>final<|message|>"


@pytest.mark.parametrize(
    "form",
    [
        "<think>{}</think>{}",
        "\n<think>\n{}\n</think>\n\n{}",
        "<Thinking> {} </Thinking> {}",
        "<thought>{}</thought>{}",
        "<reasoning>{}</reasoning>{}",
        "<seed:think>{}</seed:think>{}",
        "[THINK]{}[/THINK]{}",
        "◁think▷{}◁/think▷{}",
        "<|channel>thought\n{}<channel|>{}",
        "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
        "<|channel|>analysis<|message|>{}" + FINAL + "{}<|return|>",
        "analysis{}assistantfinal{}",
        "{}</think>{}",
        "{}\n</think>\n\n{}",
        "<think></think><think>{}</think>{}",
    ],
)
def test_thinking_is_split_from_the_answer(form):
    parts = ("Perhaps 4500.", "It has 3812.")
    assert split_thinking(form.format(*parts)) == parts


@pytest.mark.parametrize(
    ("text", "thinking", "answer"),
    [
        ("<think>Perhaps 4500, or", "Perhaps 4500, or", ""),
        ("<think>也许是", "也许是", ""),
        ("<think>查一下</think>有3812个。", "查一下", "有3812个。"),
        ('<think>A ` or a ".</think>Use `x` or "y".', 'A ` or a ".', 'Use `x` or "y".'),
        ("<think>Explain.</think>It ends at `</think>`.", "Explain.", "It ends at `</think>`."),
        ("<think>Is `</think>` it?</think>Yes.", "Is `</think>` it?", "Yes."),
        ("Well.\n<think>Hmm.</think>\nIt has 3812.", "Hmm.", "Well.\nIt has 3812."),
        ("First:\n\n<thinking>Hmm.</thinking>", "Hmm.", "First:"),
        ("It has 3812.\n<think>Was that right", "Was that right", "It has 3812."),
    ],
)
def test_thinking_in_odd_places_is_found(text, thinking, answer):
    assert split_thinking(text) == (thinking, answer)


@pytest.mark.parametrize(
    "text",
    [
        " It has 3812.\n",
        "Use `<think>draft</think>` for that.",
        "It writes between <think> and </think> tags.",
        "The thinking ends at </think>.",
        "<think> and </think> enclose the reasoning.",
        "<think> is the tag that opens it.",
        "模型用</think>标签结束思考。",
        "So.\n```\n<think>Hmm.</think>\n```",
        "An example:\n<think>Hmm.</think>\nThe answer follows it.",
        '{"reply": "Hmm.</think>Yes."}',
        "<review>\n<reasoning>It is short.</reasoning>\n</review>",
        "[thinking](https://example.com) is a link.",
    ],
)
def test_an_answer_about_such_tags_stays_whole(text):
    assert split_thinking(text) == ("", text)


@pytest.mark.parametrize("lead", ["", "Let me see.\n"])
@pytest.mark.parametrize(
    "call",
    [
        '<｜DSML｜tool_calls><｜DSML｜invoke name="weather">',
        "<｜DSML｜ calls>",
        '<invoke name="weather">',
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>lookup",
        f"<tool_call>\n{CALL}\n</tool_call>",
        "<tool_call>lookup\n<arg_key>depot</arg_key><arg_value>ghent</arg_value></tool_call>",
        "<function=nothing><parameter=depot>ghent</parameter></function>",
        "```\n<function=lookup>{}</function>\n```",
        "<minimax:tool_call>\n<invoke>",
        '<|python_tag|>search.call(query="x")',
        f"[TOOL_CALLS][{CALL}]",
        'lookup[ARGS]{"depot": "ghent"}',
        "<|tool_calls_section_begin|><|tool_call_begin|>functions.lookup:0",
        '<|channel|>commentary to=functions.lookup <|constrain|>json<|message|>{"depot": "x"}',
        "<|tool_call>call:lookup{depot:ghent}<tool_call|>",
        CALL,
        CALL[:-8],
        CALL.replace('"', "'"),
        CALL.replace("lookup", "find_depot"),
        f"```json\n{CALL}\n```",
        f"[{CALL}, {CALL}]",
        f"{CALL}\nIt has 3812.",
        '{"arguments": {}, "name": "lookup"}',
        '{"type": "function", "name": "lookup", "parameters": {"depot": "ghent"}}',
        '{"tool_calls": [{"id": "a", "function": {"name": "lookup", "arguments": "{}"}}]}',
        '{"action": "lookup", "action_input": "ghent"}',
        '{"tool": "functions.lookup", "args": {}}',
        '[lookup(depot="x"), weather(city="Oslo")]',
        'lookup(depot="x")',
        "Thought: I need it.\nAction: search\nAction Input: ghent",
        "Action: lookup[ghent]",
        "<lookup>\n<depot>ghent</depot>\n</lookup>",
    ],
)
def test_a_written_call_is_found_where_it_begins(lead, call):
    assert written_call(lead + call, TOOLS) == len(lead)


@pytest.mark.parametrize(
    "text",
    [
        '```\n<invoke name="weather">\n```',
        '```tool_code\nprint(default_api.lookup(depot="x"))\n```',
        '[find(depot="x")]',
        '{"name": "find", "parameters": {"depot": "x"}}',
    ],
)
def test_a_reply_that_is_nothing_but_a_call_is_one(text):
    assert written_call(text, TOOLS) == 0


@pytest.mark.parametrize(
    "text",
    [
        'A call opens with `<invoke name="x">`.',
        "Qwen puts calls between <tool_call> and </tool_call> tags.",
        'Mistral writes "[TOOL_CALLS]" first.',
        "<tool_call> is the tag that Qwen uses.",
        f"Hermes does this:\n```\n<tool_call>\n{CALL.replace('lookup', 'f')}\n</tool_call>\n```",
        f"A call looks like this:\n```json\n{CALL}\n```",
        f"The body is `{CALL}`.",
        '{"name": "Ghent", "pallets": 3812}',
        '{"name": "Ghent", "parameters": {"doors": 4}}',
        '{"name": "build", "command": "make", "args": ["all"]}',
        '{"name": "lookup", "parameters": {"type": "object", "properties": {}}}',
        '{"weather": {"city": "Oslo"}}',
        'Here it is.\n```python\nlookup(depot="x")\n```',
        '```python\ndef main():\n    lookup(depot="x")\n```',
        'I ran lookup(depot="x") and got 3812.',
        "lookup(depot) returns the stock (in pallets)",
        "Action: call the supplier\nOwner: Ann",
        "<weather><city>Oslo</city><sky>cloudy</sky></weather> is the XML.",
    ],
)
def test_an_answer_that_resembles_a_call_passes(text):
    assert written_call(text, TOOLS) is None


def test_without_tools_only_tags_count():
    assert written_call(CALL, []) is None
    assert written_call(f"<tool_call>{CALL}", []) == 0


@pytest.mark.parametrize("unit", ['{"a":', "<think>", "</think> ", " ", "lookup(", "“", "\n", "`a"])
def test_long_odd_text_is_no_call(unit):
    assert written_call(split_thinking("lookup, " + unit * 20_000)[1], TOOLS) is None


@pytest.mark.parametrize(
    "text",
    [
        f"Here's how you would call it:\n\n```json\n{CALL}\n```\n\nIt returns the count.",
        f"You can get that like this:\n{CALL}",
        'Use this:\n```python\nlookup(depot="ghent")\n```',
    ],
)
def test_a_call_is_an_example_only_if_the_user_asked_to_see_one(text):
    assert written_call(text, TOOLS, "How many crates are in Ghent?") is not None
    assert written_call(text, TOOLS, "How would I call your lookup tool?") is None


@pytest.mark.parametrize(
    "text",
    [
        '{"name": "lookup", "arguments": {"depot": "ghent"}, "index": 0}',
        '{"toolName": "lookup", "depot": "ghent"}',
        '{"lookup": {"depot": "ghent"}}',
        '<tool name="lookup"><depot>ghent</depot></tool>',
        "<use_mcp_tool>\n<tool_name>lookup</tool_name>",
        "call:lookup{depot:ghent}",
        '- Lookup {"depot": "ghent"}',
        'To find out:\n\nCALL lookup {"depot": "ghent"}\n\nOutput:\n{"crates": 5}',
        'Tool call: lookup({"depot": "ghent"})',
        "[Calling tool: lookup with args depot=ghent]",
    ],
)
def test_a_tool_s_name_gives_away_a_call_in_any_markup(text):
    assert written_call(text, TOOLS, "How many crates are in Ghent?") is not None


@pytest.mark.parametrize(
    "text", ["Tool: lookup, which finds depots.", "The lookup (Ghent) gave 5."]
)
def test_a_tool_s_name_in_a_sentence_is_no_call(text):
    assert written_call(text, TOOLS, "What can you do?") is None


def test_thinking_after_a_word_or_two():
    assert split_thinking("Sure, <think>Hmm.</think>it has 3812.") == ("Hmm.", "Sure, it has 3812.")


def test_a_name_before_its_arguments_can_be_read():
    assert read_written_call('CALL lookup {"depot": "x"}', TOOLS) == (
        "lookup",
        {"depot": "x"},
        "",
        "",
    )
    assert read_written_call('CALL other {"depot": "x"}', TOOLS) is None
