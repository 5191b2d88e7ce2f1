"""How answers cite. The pages and the answers are model-written."""

import json

import pytest
from langchain_core.messages import AIMessage, HumanMessage

from surefoot import check_answer
from surefoot.reliability.answer import findings
from surefoot.reliability.citations import citations_in
from tests.support import exchange

A, B = "https://www.reuters.com/world/ferry-traffic", "https://ports.example.org/report?id=4"
PAGES = [
    {
        "title": "Ferry traffic grows - Reuters",
        "url": A,
        "snippet": "Ferries carried 48,200 passengers in 2025, a rise of 12.5%.",
    },
    {
        "title": "Annual Port Report",
        "url": B,
        "snippet": "The port, which opened in 1931, handled 31,700 trucks. A ticket costs $46.",
    },
]
C, D = "https://www.news.cn/a/1.html", "https://www.thepaper.cn/news_2"
CHINESE = [
    {"title": "渡轮客流增长_新华网", "url": C, "snippet": "去年渡轮运送旅客482万人次，增长12.5%。"},
    {"title": "港口年报-澎湃新闻", "url": D, "snippet": "港口全年通行货车31700辆。"},
]


def searched(result=PAGES, tool="web_search", arguments=None):
    text = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
    return [HumanMessage("How busy is the port?"), *exchange(tool, arguments or {}, text)]


def cited(answer, earlier):
    return [citation["url"] for citation in citations_in(answer, earlier)]


def reasons(answer, earlier):
    _, wrong = findings([*earlier, AIMessage(answer)], ["web_search"])
    return [found.reason for found in wrong]


def is_sent_back(answer, earlier):
    return check_answer([*earlier, AIMessage(answer)], ["web_search"]).should_retry


# Each cites the first page for the figure.
STYLES = [
    "The count was {} ([Reuters](URL)).",
    "The count was {}. ([Reuters](URL)) That is a lot.",
    "The count was {}. [Reuters](URL)",
    "[Reuters](URL) puts the count at {}.",
    "It is busy. [Reuters](URL) puts the count at {}.",
    "The count was [{} in all](URL).",
    "The count was {} (URL).",
    "The count was {}, see <URL>.",
    "The count was {}. Source: URL",
    "The count was {}.\nSource: URL",
    "The count was {}.\n\n**Sources:**\n- [Ferry traffic grows](URL)",
    "The count was {} [1].",
    "The count was {}[1].",
    "The count was {}.[1] That is a lot.",
    "The count was {}. [1] That is a lot.",
    "The count was {} altogether[1].",
    "The count was {} km[1].",
    "The count was {}.<sup>[1]</sup>",
    "[1] puts the count at {}.",
    "The count was {}.\nURL",
    "The count was {} [[1]](URL).",
    "The count was {} [Source 1].",
    "The count was {}【1】.",
    "The count was {}【1†source】.",
    "The count was {} [17].\n\n[17] URL",
    "The count was {} [2].\n\nSources:\n1. Something else\n2. Reuters, URL",
    "The count was {} [2].\n\n## References\n\n[2] Ferry traffic grows\n    URL",
    "The count was {} [2].\n\n2. [Reuters](URL)",
    "The count was {} [2].\n\nSources: [2] Ferry traffic grows - Reuters",
    "The count was {}[^2].\n\n[^2]: URL",
    "The count was {}, says [the agency][2].\n\n[2]: URL",
    "| Count | Source |\n|---|---|\n| {} | [Reuters](URL) |",
    "- **Count:** {} [1]\n- It is busy.",
    "According to Reuters, the count was {}.",
    "The count was {}, according to a Reuters report.",
    "According to reuters.com, the count was {}.",
    "Reuters reports that the count was {}.",
    "The count was {} (Reuters).",
    "The count was {} (Source: Reuters).",
    "据Reuters报道，总数为{}。",
    "Reuters estimates the count at {}.",
    "The count was {} [Reuters].",
    "The count was {} (Source 1).",
    "The count was {}. The ships were full. [1]",
    "The count was {}. The ships were full. ([Reuters](URL))",
    "The count was {}. That is a record [1].",
    "According to Reuters:\n- The count was {}\n- The ships were full",
    "From [the agency](URL):\n\n1. The ships were full\n2. The count was {}",
    "- The count was {}\n- The ships were full\n\nSource: URL",
    "| Count | {} |\n| Ships | Full |\n\nSource: URL",
    "The count was {} [2].\n\n📚 **Sources used:**\n2. Reuters - URL",
]


@pytest.mark.parametrize("style", STYLES)
def test_a_figure_has_to_be_in_the_source_that_is_cited_for_it(style):
    right, wrong = (style.replace("URL", A).format(figure) for figure in ("48,200", "31,700"))

    assert cited(right, searched()) == [A]
    assert not is_sent_back(right, searched())
    assert reasons(wrong, searched()) == [f"31,700 is not in the cited source ({A})"]
    assert is_sent_back(wrong, searched())


@pytest.mark.parametrize(
    "style",
    [
        "总数为{}[1]。",
        "总数为{}。[1]港口很忙。",
        "总数为{}【1】。",
        "总数为{}（[新华网](URL)）。",
        "总数为{}（来源：URL）。",
        "总数为{}[2]。\n\n参考资料：\n[2] 渡轮客流增长 URL",
        "据新华网报道，总数为{}。",
        "根据新华网的数据，总数为{}。",
        "新华网报道，总数为{}。",
        "据《渡轮客流增长》，总数为{}。",
        "总数为{}。\n来源：新华网",
    ],
)
def test_the_same_holds_in_chinese(style):
    right, wrong = (style.replace("URL", C).format(figure) for figure in ("482万", "31700"))

    assert cited(right, searched(CHINESE)) == [C]
    assert not is_sent_back(right, searched(CHINESE))
    assert reasons(wrong, searched(CHINESE)) == [f"31700 is not in the cited source ({C})"]


@pytest.mark.parametrize("marks", ["[1][2]", "[1] [2]", "[1], [2]", "[1, 2]", "[1-2]", "【1，2】"])
def test_several_sources_share_a_sentence(marks):
    answer = f"It had 48,200 passengers and 31,700 trucks, or 79,900 in total {marks}."
    assert cited(answer, searched()) == [A, B]
    assert not is_sent_back(answer, searched())


@pytest.mark.parametrize(
    "style",
    [
        "It had {} passengers [1] and {} trucks [2].",
        "It had {} passengers[1], {} trucks[2].",
        f"It had {{}} passengers ([news]({A})) and {{}} trucks ([port]({B})).",
        "It had {} passengers [1] against {} trucks [2].",
        "| Count | {} [1] | {} [2] |",
        "Reuters says {}, while according to the Annual Port Report it is {}.",
    ],
)
def test_each_clause_has_its_own_source(style):
    assert reasons(style.format("48,200", "31,700"), searched()) == []
    assert len(reasons(style.format("31,700", "48,200"), searched())) == 2


@pytest.mark.parametrize(
    "answer",
    [
        "Ferries carried about 48,000 passengers [1].",
        "It had 48,200 passengers [1]. It had 31,700 trucks [2]. That is 16,500 fewer [2].",
        "In 2025 the port handled 31,700 trucks [2].",
        "It had 48,200 passengers [1], and a ticket costs $46.",
        "It had 48,200 passengers [1]. A ticket costs $46.",
        f"A ticket costs $46. Further reading:\n- [Ferry traffic grows]({A})",
        f"It is busy.\n\nSources:\n- Annual Port Report (2025), {B}",
        f"It had 48,200 passengers.\nSource: {A}\n2. A ticket costs $46 [2].",
        f"48,200 passengers and 31,700 trucks came ([news]({A}), [port]({B})).",
        "48,200 and 31,700 came, according to Reuters and the Annual Port Report.",
        f"[Ferries]({A})\n48,200 passengers\n\n[Port]({B})\n31,700 trucks",
        "Port staff said that it handled 31,700 trucks.",
        "It had 48,200 passengers [1] at $46 a ticket.",
        "It had 48,200 passengers [1]. Those 48,200 paid $46 each [2].",
        "A ticket costs $46. Ferries are popular [1].",
        f"A ticket costs $46. For more on ferries, see {A}",
        "It had 48,200 passengers [1], and also:\n- 31,700 trucks",
        "According to Reuters:\n- 48,200 passengers came\n\nA ticket costs $46.",
        f"- A ticket costs $46\n\nIt had 48,200 passengers.\nSource: {A}",
    ],
)
def test_a_figure_may_be_rounded_derived_or_uncited(answer):
    assert not is_sent_back(answer, searched())


@pytest.mark.parametrize(
    "listed",
    [
        f"1. Port - {B}\n2. Reuters - {A}",
        f"Sources:\n- [Port]({B})\n- [Reuters]({A})",
        f"| # | Source |\n|---|---|\n| 1 | [Port]({B}) |\n| 2 | [Reuters]({A}) |",
    ],
)
def test_numbers_may_count_the_links_that_close_the_answer(listed):
    answer = f"It had 31,700 trucks [1] and 48,200 passengers [2].\n\n{listed}"

    assert not is_sent_back(answer, searched())
    assert [(c["url"], c["numbers"]) for c in citations_in(answer, searched())] == [
        (B, [1]),
        (A, [2]),
    ]


def test_a_figure_that_was_cited_rightly_cannot_then_be_given_to_another_source():
    assert reasons("It had 48,200 passengers [1]. The port also counts 48,200 [2].", searched())


def test_a_url_may_end_in_a_full_stop():
    url = "https://en.wikipedia.org/wiki/Ferries,_Inc."
    assert cited(f"It grew ({url}).", searched([{"url": url, "snippet": "It grew."}])) == [url]


def test_a_derived_figure_passes_although_a_third_page_happens_to_have_it():
    third = {"url": "https://example.net/x", "snippet": "The town has 16,500 people."}
    answer = "It had 48,200 passengers [1]. It had 31,700 trucks [2]. That is 16,500 fewer [2]."
    assert not is_sent_back(answer, searched([*PAGES, third]))


def test_a_figure_may_come_from_the_user_or_from_a_tool_with_no_urls():
    earlier = [*searched(), *exchange("budget", {}, "The budget is 31,700.")]
    assert not is_sent_back("At 48,200 the count is above the budget of 31,700 [1].", earlier)


def test_a_year_counts_where_it_is_the_claim():
    assert reasons("The port opened in 1931 [2].", searched()) == []
    assert reasons("The port opened in 1931 [1].", searched())


def test_a_source_that_quotes_the_named_one_will_do():
    quoting = {"url": "https://example.net/x", "snippet": "Reuters counted 905 buses."}
    assert not is_sent_back("According to Reuters, 905 buses came.", searched([*PAGES, quoting]))


@pytest.mark.parametrize(
    "answer",
    [
        "It is busy [7].",
        "The port is busy.[7]",
        "The port is growing[7].",
        "It had 48,200 passengers [1][7].",
        "It had 48,200 passengers [1, 7].",
        "It grew, according to [7].",
        "港口很忙【7】。",
        "港口很忙[7]。",
        "It grew[^7].",
        "It doubled in size [7].",
        "As shown in [7], it grew.",
        "It grew ([7]).",
        f"It grew [1], and will go on [7].\n\n[1] {A}",
        "It grew [7].\n\n[7] https://example.net/never-seen",
        "It grew [7].\n\n[7] Miller, Maritime Economics Quarterly",
    ],
)
def test_a_number_needs_a_source(answer):
    assert reasons(answer, searched()) == ["[7] stands for no source that a tool returned"]


@pytest.mark.parametrize("earlier", [searched("No results."), [HumanMessage("Is it busy?")]])
def test_a_number_needs_a_source_if_nothing_was_found(earlier):
    assert is_sent_back("It is busy [1].", earlier)


@pytest.mark.parametrize(
    "answer",
    [
        "Use a[7] here, and then a[1].",
        "Read matrix[1][7], my_list[7] or sys.argv[7].",
        "Then items[7] holds it.",
        "Use `rows [7]` there.",
        "```python\nx = [7]\nprint(x) [7]\n```",
        "See Smith v Jones [2024] for that.",
        "- [ ] Book\n- [x] Pay",
        "The result is [7].",
        "It returns [1, 7].",
        "Call print([7]) on the range [1, 7].",
        "Sorted: [7, 9].",
        "We got scores [9, 7].",
        "Pick option [7].",
        "结果是[7]。",
        "It is cheap[^7].\n\n[^7]: Bicycles are charged separately.",
        "[7] Go to the port",
        ">>> sizes(port)[7]\n[3, 7]",
        f"![ferry]({A})",
    ],
)
def test_other_brackets_are_no_citations(answer):
    assert reasons(answer, searched()) == []
    assert cited(answer, searched()) == []


@pytest.mark.parametrize("mark", ["[7]", "[[7]](#cite_note-7)", "[6][7]"])
def test_a_footnote_mark_may_be_quoted_with_its_sentence(mark):
    earlier = searched(f"The pier was rebuilt in stone.{mark} It is long.", "fetch", {"url": B})

    assert reasons('The page says: "The pier was rebuilt in stone.[7]"', earlier) == []
    assert reasons("The pier is popular [7].", earlier)


def test_numbers_may_stand_for_documents_that_have_no_url():
    earlier = searched("Refunds take a week.\n\nPets travel free.", "handbook")
    assert reasons("Pets travel free [2].", earlier) == []
    assert reasons("Pets travel free [7].", earlier)


def test_such_documents_may_follow_a_search_of_the_web():
    documents = searched(["Refunds take a week.", "Bikes cost extra.", "Pets travel free."], "faq")
    assert reasons("Pets travel free [3].", [*searched(), *documents]) == []
    assert reasons("Pets travel free [3].", [*documents, *searched()])


def each(template, joint="\n\n"):
    return joint.join(template.format(n=n, **page) for n, page in enumerate(PAGES, 1))


@pytest.mark.parametrize(
    "result",
    [
        {"query": "port", "results": PAGES},
        {"organic": [{"title": p["title"], "link": p["url"], "text": p["snippet"]} for p in PAGES]},
        [{"page_content": p["snippet"], "metadata": {"source": p["url"]}} for p in PAGES],
        {"content": [{"type": "text", "text": json.dumps(PAGES)}]},
        str(PAGES),
        "Detailed Results:\n\n" + each("Title: {title}\nURL: {url}\nContent: {snippet}"),
        each("URL: {url}\nTitle: {title}\n\n{snippet}"),
        each("{n}. [{title}]({url})\n   {snippet}", "\n"),
        each("[{n}] {title}\n{url}\n{snippet}", "\n"),
        each("snippet: {snippet}, title: {title}, link: {url}", ", "),
        each('<doc source="{url}">{snippet}</doc>', ""),
        each("{snippet} ({url})", "\n"),
    ],
    ids=range(12),
)
def test_any_tool_that_returns_urls_has_sources(result):
    earlier = searched(result, "mine__lookup")

    assert cited(f"It had 31,700 trucks ({B}) and 48,200 passengers [1].", earlier) == [B, A]
    assert reasons(f"It had 31,700 trucks ({B}).", earlier) == []
    assert reasons(f"It had 31,700 trucks ({A}).", earlier)


@pytest.mark.parametrize(
    "url",
    [
        "http://reuters.com/world/ferry-traffic/",
        "www.reuters.com/world/ferry-traffic",
        "https://WWW.Reuters.com/world/ferry%2Dtraffic#top",
        f"{A}?utm_source=chat",
    ],
)
def test_a_url_has_many_spellings(url):
    assert cited(f"It had 48,200 passengers ({url}).", searched()) == [A]
    assert not is_sent_back(f"It had 48,200 passengers ({url}).", searched())


def test_a_snippet_and_its_page_are_one_source():
    page = exchange("fetch", {"url": f"{A}/"}, "It also took 31,700 trucks. See https://x.org/y.")
    answer = f"It had 48,200 passengers and 31,700 trucks ({A})."

    assert not is_sent_back(answer, [*searched(), *page])
    assert citations_in(answer, [*searched(), *page]) == [{"url": A, "title": PAGES[0]["title"]}]


def test_a_link_on_a_page_is_not_its_title():
    earlier = searched("[Home](https://x.org/)\nIt took 31,700 trucks.", "fetch", {"url": B})
    assert citations_in("It took 31,700 [1].", earlier) == [
        {"url": B, "title": None, "numbers": [1]}
    ]


def test_sources_of_an_earlier_turn_count():
    earlier = [*searched(), AIMessage("It is busy."), HumanMessage("How many trucks?")]

    assert cited("It had 31,700 [2].", earlier) == [B]
    assert not is_sent_back("It had 31,700 [2].", earlier)
    assert is_sent_back(f"It had 31,700 ({A}).", earlier)
    assert is_sent_back(f"It had 35,900 ({B}).", earlier)


def test_a_number_may_count_within_any_one_search():
    earlier = [*searched(CHINESE), *searched()[1:]]
    assert cited("A ticket costs $46 [2].", earlier) == [B]
    assert cited("A ticket costs $46 [4].", earlier) == [B]


def test_a_number_stands_for_one_source_throughout_an_answer():
    earlier = [*searched(), *exchange("read_page", {"url": B}, "It has 905 berths.")]

    assert cited("It has 905 berths [1].", earlier) == [B]
    assert not is_sent_back("It had 48,200 passengers, 905 berths and $46 tickets [1][2].", earlier)
    assert reasons("It had 48,200 passengers [1]. It has 905 berths [1].", earlier) == [
        f"905 is not in the cited source ({A})"
    ]


@pytest.mark.parametrize(
    ("answer", "tool", "goes_back"),
    [
        (
            "The port handled approximately 1 million trucks per year.\n\n"
            "Source: [Ostend Port](https://www.port.example/facts)",
            "web_search",
            True,
        ),
        ("It handled 31,700 trucks ([Port](https://port.example/facts)).", "web_search", True),
        ("港口处理了31700辆卡车（https://port.example/facts）。", "tavily_search", True),
        ("It handled 31,700 trucks ([Port](https://port.example/facts)).", "calculator", False),
        ("The port's site, https://port.example, should say.", "web_search", False),
        ("A truck weighs up to 44 tonnes.", "web_search", False),
        ("Your 950 trucks are listed at https://port.example/list.", "web_search", False),
    ],
)
def test_a_figure_credited_to_a_page_that_was_never_read_goes_back(answer, tool, goes_back):
    messages = [("user", "We sent 950 trucks. How many did the port handle?"), ("ai", answer)]

    assert check_answer(messages, [tool]).should_retry == goes_back
