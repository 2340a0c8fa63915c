import re
from pathlib import Path
from typing import get_args

import pytest
from hypothesis import given, settings
from lxml import html

import kbc
from kbc.analysis.findings import Kind
from kbc.model.rules import Status
from kbc.rules import Rules
from kbc.workbench.graph import Node, draw
from kbc.workbench.report import report_html
from kbc.workbench.wording import Wording, chinese
from tests.oracles import rule_bases

SOUGHT = ("conflicts", "gaps", "unreachable rows", "needless rows", "rows that could merge", "nothing")
MARKUP = "<script>alert(1)</script>\"'><img src=x>"


def texts(page, path):
    return [" ".join(element.text_content().split()) for element in page.xpath(path)]


@pytest.fixture
def report(cli, tmp_path):
    def call(path, *options):
        assert cli("report", path, "--out", tmp_path / "report.html", *options).code == 0
        return html.fromstring((tmp_path / "report.html").read_text(encoding="utf-8"))

    return call


@pytest.mark.parametrize("compiled", [False, True])
def test_the_papers_report(report, paper, cli, compiled):
    if compiled:
        cli("compile", paper)
    page = report(paper.parent / "compiled" / "rules.json" if compiled else paper)
    assert texts(page, "//table[@class='reducts']//tbody/tr") == [
        "stackercore 100% 28.6%",
        "size 50% 0.0%",
        "speed 50% 0.0%",
        "hopper 0% 0.0%",
    ]
    assert texts(page, "//summary")[1] == "2IF size = large AND stacker = medium THEN series = JL3032"
    assert texts(page, "//details[2]//tbody/tr/td[position() > 1]")[:3] == ["JL303", "large", "large"]
    assert texts(page, "//*[@id='checks']//*[contains(@class, 'tag')]") == ["conflict", "gap"]
    assert texts(page, "//*[@id='tests']//li/span") == ["passed"] * 4


def test_it_is_self_contained_and_its_links_lead_somewhere(report, example):
    page = report(example("loans"), "--lang", "zh")
    assert not page.xpath("//*[@src]") and "url(" not in page.findtext(".//style")
    targets = {f"#{name}" for name in page.xpath("//@id")}
    assert set(page.xpath("//@href")) <= targets | {"data:,"}
    assert "哪些属性重要" in texts(page, "//h3")


def test_contradictions_outvoted_cases_and_failed_tests_are_shown(report, write):
    write(
        "order,a,b\n" + "".join(f"N-{n},x,{'no' if n == 3 else 'yes'}\n" for n in range(9)) + "N-9,y,no",
        "c.csv",
    )
    table = "{cases: c.csv, decides: b, id: order, precision: 0.8}"
    page = report(write(f"tables: {{t: {table}}}\ntests: [{{given: {{a: x}}, expect: {{b: no}}}}]"))
    assert {"1 contradiction", "Outvoted cases"} <= set(texts(page, "//h3"))
    assert texts(page, "//h3[.='Outvoted cases']/..//td")[:4] == ["5", "N-3", "no", "x"]
    assert "80% right" in " ".join(texts(page, "//summary"))
    assert texts(page, "//*[@id='tests']//p[@class='notice bad']") == ["expected b = no, but it is yes"]


def test_a_large_table_gets_its_cases_back_and_its_rules_cut_short(report, write, cli, monkeypatch):
    monkeypatch.setattr("kbc.store.encoding.CELLS_KEPT", 0)
    monkeypatch.setattr("kbc.workbench.report.RULES_SHOWN", 2)
    path = write("tables: {t: {cases: c.csv, decides: b}}")
    write("a,b\nx,1\ny,2\nz,3\n", "c.csv")
    cli("compile", path)
    page = report(path)
    assert len(page.xpath("//details//tbody/tr")) == 2
    assert "and 1 more, which rules.txt lists" in texts(page, "//p")
    alone = report_html(kbc.load(path.parent / "compiled" / "rules.json"))
    assert texts(html.fromstring(alone), "//details/div") == ["Line 2", "Line 3"]


def test_markup_in_names_and_values_stays_text(tmp_path):
    import pyarrow as pa

    frame = pa.table({MARKUP: [MARKUP, "b", "b"], f"{MARKUP}!": [MARKUP, "x", "y"]})
    rules, analysis = kbc.compile(frame), kbc.reducts(frame)
    for text, scripts in (report_html(rules), 1), (rules._repr_html_(), 0), (analysis._repr_html_(), 0):
        page = html.fromstring(text)
        assert (len(page.xpath("//script")), page.xpath("//img")) == (scripts, [])
        assert "<script>alert(1)</script>" in page.text_content()


def test_the_report_never_replaces_another_kind_of_file(cli, paper):
    before = paper.read_bytes()
    assert cli("report", paper, "--out", paper).code == 2
    assert paper.read_bytes() == before


@settings(max_examples=15)
@given(rule_bases(awkward=True))
def test_any_rule_base_has_a_report_with_all_its_rules(base):
    page = html.fromstring(report_html(Rules(base), "zh"))
    assert len(page.find_class("rule")) == sum(len(table.rules) for table in base.tables)


def test_notebook_tables(paper):
    rules = html.fromstring(kbc.compile(paper)._repr_html_())
    assert texts(rules, "//tbody/tr[3]/*") == ["series.3", "size in {small, medium}", "series = JL305", "3"]
    analysis = html.fromstring(kbc.reducts(paper)._repr_html_())
    assert texts(analysis, "//tbody/tr[1]/*") == ["stacker", "core", "28.6%", "●", "●"]


def test_an_edge_that_skips_a_layer_keeps_clear_of_it():
    fact = Node("fact", "a")
    first = Node("table", "first", "1 rule", feeders=[fact])
    drawing = draw([fact, first, Node("table", "second", "1 rule", feeders=[fact, first])])
    assert [box.x for box in drawing.nodes] == sorted({box.x for box in drawing.nodes})
    lane, passed = int(re.search(r"(\d+)h", drawing.edges[1])[1]), drawing.nodes[1]
    assert not passed.y <= lane <= passed.y + passed.height


def test_chinese_has_every_text_and_no_other():
    package = Path(kbc.__file__).parent
    files = [*package.glob("*/templates/*.html"), *package.glob("workbench/*.py"), package / "cli" / "ask.py"]
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    calls = re.findall(
        r"""(?:\b(?:_|words|self|keyword)|= say|, say)\(\s*(["'])([^\s:]\S.*?(?<!:))\1""", source
    )
    computed = {*get_args(Kind), *(f"status:{status}" for status in Status)}
    computed |= {f"finding:{kind}" for kind in set(get_args(Kind)) - {"assertion", "unused", "incomplete"}}
    assert {text for _, text in calls if not text.startswith("status:")} | computed <= chinese().keys()
    for english, translated in chinese().items():
        if english.startswith("message:") or english in SOUGHT:
            continue
        assert english in computed or english in source, english
        assert english in computed or set(re.findall("{.*?}", english)) == set(
            re.findall("{.*?}", translated)
        )


def test_a_chinese_report_words_the_engines_messages_too(report, write):
    text = """
        facts: {甲: {values: "一, 二"}, 乙: {values: "一, 二"}, 丙: {values: "一, 二, 三"}}
        tables:
          前: {rules: "IF 甲 = 一 THEN 丙 = 一\\nELSE 丙 = 二"}
          后: {rules: "IF 丙 = 一 AND 数 > 5 THEN 丁 = 一\\nELSE 丁 = 二"}
        assert: [丁 = 一, 如果 丙 = 三 则 丁 = 一]
        tests:
          - {given: {甲: 二}, expect: {丁: 一}, status: needs, needs: [数]}
          - {given: {甲: 一}, expect: {丁: 一}}
    """
    path = write(text)
    page = report(path, "--lang", "zh")
    shown = texts(page, "//*[@id='checks']//li/p[1] | //*[@id='tests']//p[@class='notice bad']")
    base = kbc.compile(path).base
    problems = kbc.compile(path).decide({"甲": "一一", "数": "1,5", "丙丙": 1}).problems
    shown += [Wording("zh").message(f"{it.message}\n{it.hint}", base.facts) for it in problems]
    assert len(shown) == 11
    assert [line for line in shown if re.search("[A-Za-z]", line)] == []
