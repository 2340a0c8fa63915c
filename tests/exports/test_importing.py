"""DMN from other tools: the TCK, the dialects of editors, and what is refused."""

from xml.etree import ElementTree
from xml.sax.saxutils import escape

import pytest

import kbc
from kbc.dmn.importing import import_model
from kbc_grammar.diagnostics import KbcError

NAMESPACES = {
    "1.1": "http://www.omg.org/spec/DMN/20151101/dmn.xsd",
    "1.2": "http://www.omg.org/spec/DMN/20180521/MODEL/",
    "1.3": "https://www.omg.org/spec/DMN/20191111/MODEL/",
    "1.4": "https://www.omg.org/spec/DMN/20211108/MODEL/",
    "1.5": "https://www.omg.org/spec/DMN/20230324/MODEL/",
}


def tck_value(node):
    if (items := node.find("{*}list")) is not None:
        return [tck_value(item) for item in items]
    if components := node.findall("{*}component"):
        return {each.get("name"): tck_value(each) for each in components}
    value = node.find("{*}value")
    kind = value.get("{http://www.w3.org/2001/XMLSchema-instance}type").partition(":")[2]
    return {"string": str, "boolean": "true".__eq__}.get(kind, float)(value.text)


def test_the_tck(data):
    passed = 0
    for model in sorted((data / "dmn" / "tck").glob("*/*.dmn")):
        rules = kbc.compile(model)
        for case in ElementTree.parse(next(model.parent.glob("*.xml"))).iterfind("{*}testCase"):
            answer = rules.decide(
                {node.get("name"): tck_value(node) for node in case.iterfind("{*}inputNode")}
            )
            (result,) = case.iterfind("{*}resultNode")
            expected = tck_value(result.find("{*}expected"))
            if isinstance(expected, list) and isinstance(expected[0], dict):
                expected = {name: [row[name] for row in expected] for name in expected[0]}
            expected = expected if isinstance(expected, dict) else {result.get("name"): expected}
            assert (answer.status, answer.values) == ("decided", expected), (model.name, case.get("id"))
            passed += 1
    assert passed == 51


def text(tag, content, attributes=""):
    return f"<{tag} {attributes}><text>{escape(content)}</text></{tag}>"


def column(name, kind="", values=""):
    typed = f'typeRef="{kind}"' * bool(kind)
    return (
        f"<input>{text('inputExpression', name, typed)}{text('inputValues', values) * bool(values)}</input>"
    )


def output(name="", values="", default=""):
    parts = text("outputValues", values) * bool(values) + text("defaultOutputEntry", default) * bool(default)
    return f'<output name="{name}">{parts}</output>'


def decision(name, columns, *rows, policy=""):
    """A row is its entries with `|` between them. Each element stands on a line of its own."""
    inputs = sum(each.startswith("<input") for each in columns)
    rules = (
        "<rule>\n"
        + "\n".join(
            text("inputEntry" if at < inputs else "outputEntry", entry.strip())
            for at, entry in enumerate(row.split("|"))
        )
        + "</rule>"
        for row in rows
    )
    return "\n".join(
        [
            f'<decision id="id_{name}" name="{name}"><decisionTable {policy}>',
            *columns,
            *rules,
            "</decisionTable></decision>",
        ]
    )


@pytest.fixture
def model(write):
    def call(*parts, version="1.3"):
        body = "\n".join(parts)
        return write(f'<definitions xmlns="{NAMESPACES[version]}">\n{body}\n</definitions>', "model.dmn")

    return call


def decided(path, **given):
    answer = kbc.compile(path).decide(given)
    return answer.values if answer.status == "decided" else answer.status


@pytest.mark.parametrize("version", NAMESPACES)
def test_a_chain_with_defaults_in_each_version(model, version):
    dish = decision(
        "Dish", [column("guests", "feel:integer"), output("desired", default='"stew"')], '<= 4 | "steak"'
    )
    drink = decision(
        "Drink",
        [column("desired"), column("child", "boolean"), output()],
        '"steak" | false | "wine"',
        ' | | "water"',
        policy='hitPolicy="FIRST"',
    )
    link = '<informationRequirement><requiredDecision href="#id_Dish"/></informationRequirement>'
    path = model(drink.replace("<decisionTable", link + "<decisionTable"), dish, version=version)
    assert decided(path, guests=4, child=False) == {"Dish": "steak", "Drink": "wine"}
    assert decided(path, guests=5) == {"Dish": "stew", "Drink": "water"}
    assert decided(path, guests=4.5) == "invalid"
    assert decided(path, child=False) == "needs"


@pytest.mark.parametrize(
    ("test", "inside", "outside"),
    [
        ("]1..5[", [2], [1, 5]),
        ("(1..5]", [5], [1]),
        ("[-1.5 .. .5)", [-1.5], [0.5]),
        ("<0, >10", [-1, 11], [0, 10]),
        ("not(< 5, 7)", [5, 8], [4, 7]),
        ("!= 3", [2], [3]),
        ("= 1e3 // a comment", [1000], [1]),
        ("null, 1", [None, 1], [2]),
        ("not(null)", [1], [None]),
        ('>= date("2026-03-01")', ["2026-03-01"], ["2026-02-28"]),
        ('@"2026-03-01"', ["2026-03-01"], ["2026-03-02"]),
        (r'"a \"b\"", "\u00e9\ud83d\ude42"', ['a "b"', "é🙂"], ["other"]),
        ('not("a", "no, not")', ["b"], ["a", "no, not"]),
    ],
)
def test_unary_tests(model, test, inside, outside):
    rules = kbc.compile(model(decision("y", [column("x"), output(default="false")], f"{test} | true")))
    found = [rules.decide({"x": value}).values for value in inside + outside]
    assert found == [{"y": "true"}] * len(inside) + [{"y": "false"}] * len(outside)


def test_a_structure_and_its_allowed_values(model):
    types = (
        '<itemDefinition name="tAge"><typeRef>number</typeRef>'
        f"{text('allowedValues', '[0..120]')}</itemDefinition>"
        '<itemDefinition name="tPerson">'
        '<itemComponent name="Age/Years"><typeRef>tAge</typeRef></itemComponent></itemDefinition>'
        '<inputData name="The Applicant"><variable typeRef="tPerson"/></inputData>'
    )
    age = column("The Applicant.Age/Years")
    rules = kbc.compile(model(types, decision("y", [age, age, output(default="0")], ">= 18 | < 65 | 1")))
    found = [rules.decide({"The Applicant.Age/Years": age}) for age in (30, 70, 130)]
    assert [(each.status, each.values) for each in found] == [
        ("decided", {"y": 1}),
        ("decided", {"y": 0}),
        ("invalid", {}),
    ]


def test_outputs_of_the_same_name_keep_their_decision_in_front(model):
    first = decision("A", [column("x"), output("rate"), output("fee")], "- | 1 | 2")
    second = decision("B", [column("A.rate"), output("rate"), output("x")], "1 | 3 | 4")
    assert decided(model(first, second), x=0) == {"A.rate": 1, "fee": 2, "B.rate": 3, "B.x": 4}


def test_priority_goes_by_listed_values_only(model):
    rows = ("1 | 10", "1, 2 | 30", "- | 20")
    path = model(
        decision("y", [column("x"), output(values="30, 10, 20")], *rows, policy='hitPolicy="PRIORITY"')
    )
    assert decided(path, x=1) == {"y": 30}
    columns = [column("x"), output("a"), output("b", '"high", "low"')]
    path = model(
        decision("y", columns, '- | "p" | "low"', '- | "q" | "high"', policy='hitPolicy="OUTPUT ORDER"')
    )
    assert decided(path, x=1) == {"a": ["q", "p"], "b": ["high", "low"]}


def test_a_count_tells_strings_apart_as_dmn_does(model):
    rows = ('- | "1"', '- | "1.0"', '- | "1"')
    path = model(
        decision(
            "y", [column("x", "number"), output()], *rows, policy='hitPolicy="COLLECT" aggregation="COUNT"'
        )
    )
    assert decided(path, x=1) == {"y": 2}


def test_values_that_a_column_does_not_allow_meet_no_catch_all(model):
    path = model(decision("y", [column("x", values="[0..1], [5..6]"), output()], "- | 1"))
    assert [decided(path, x=x) for x in (1, 3, 7)] == [{"y": 1}, "no_rule", "invalid"]
    first = decision("a", [column("x"), output()], '1 | "p"', '2 | "q"')
    path = model(first, decision("y", [column("a", values='"p"'), output()], "- | 1"))
    assert decided(path, x=2) == "no_rule"


def test_a_row_of_dashes_is_no_ruler(model):
    assert decided(model(decision("y", [column("x"), output()], '- | "--"')), x="a") == {"y": "--"}


def test_descriptions_become_comments(model):
    note = "<rule><description>Only\nadults | really |</description>"
    path = model(decision("y", [column("x"), output()], ">= 18 | 1").replace("<rule>", note))
    assert "| >= 18 | 1 |  # Only adults / really /" in import_model(path).text
    assert decided(path, x=18) == {"y": 1}


X, Y = column("x"), output()
REFUSED = {
    "<inputEntry>: this FEEL is not supported: < limit": [decision("y", [X, Y], "< limit | 1")],
    "<outputEntry>: this FEEL is not supported: x * 2": [decision("y", [X, Y], "1 | x * 2")],
    "<outputEntry>: this output is empty": [decision("y", [X, Y], "1 | ")],
    "<inputExpression>: this FEEL is not supported: x + 1": [decision("y", [column("x + 1"), Y], "1 | 1")],
    "<inputExpression>: this FEEL is not supported: a and b": [
        decision("y", [column("a and b"), Y], "true | 1")
    ],
    '<decision name="y">: a <literalExpression> is not': [
        f'<decision name="y">{text("literalExpression", "1")}</decision>'
    ],
    "<rule>: this rule does not have one entry for each": [decision("y", [X, Y], "1 | 1 | 1")],
    "<rule>: x is a number elsewhere, and a string here": [decision("y", [X, Y], "1 | 1", '"a" | 1')],
    "<rule>: kbc does not compare strings by order": [decision("y", [X, Y], '< "m" | 1')],
    "<rule>: b is not among the values": [decision("y", [X, output(values='"a"')], '1 | "b"')],
    "there is no hit policy LAST": [decision("y", [X, Y], "1 | 1", policy='hitPolicy="LAST"')],
    "only some of the outputs have a default": [
        decision("y", [X, output("a", default="1"), output("b")], "1 | 1 | 1")
    ],
    "it depends on itself": [
        decision("a", [column("b"), Y], "1 | 1"),
        decision("b", [column("a"), Y], "1 | 1"),
    ],
    "needs a name of its own": [decision("y", [X, Y], "1 | 1")] * 2,
    "a list cannot be a condition": [
        decision("x", [Y], "1", policy='hitPolicy="COLLECT"'),
        decision("y", [X, Y], "1 | 1"),
    ],
    "cannot test whether x was left undecided": [decision("x", [Y], "1"), decision("y", [X, Y], "null | 1")],
    "which this input does not allow": [
        decision("y", [column("x", values="1, 5"), output(default="0")], "1 | 1")
    ],
    "kbc does not follow imports": ['<import name="other"/>', decision("y", [X, Y], "1 | 1")],
    "this model has no decision": [],
    "this is not valid XML": ["<decision>"],
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_is_refused_is_named_with_its_line(model, message):
    path = model(*REFUSED[message])
    with pytest.raises(KbcError) as refusal:
        import_model(path)
    (found,) = refusal.value.diagnostics
    assert message in found.message
    element = found.message.partition(">")[0].split()[0] if found.message.startswith("<") else "<"
    assert element in path.read_text().splitlines()[found.span.line - 1]


def test_one_run_names_every_entry_that_is_refused(model):
    with pytest.raises(KbcError) as refusal:
        import_model(model(decision("y", [X, Y], "? > 1 | 1", "1 | 2", "2 | f(x)")))
    assert len(refusal.value.diagnostics) == 2


@pytest.mark.parametrize("entity", ['"expanded"', 'SYSTEM "beside.txt"'])
def test_entities_are_not_expanded(model, write, entity):
    write("expanded", "beside.txt")
    path = model(decision("y", [X, Y], '1 | "HERE"'))
    path.write_text(
        f"<!DOCTYPE definitions [<!ENTITY e {entity}>]>" + path.read_text().replace("HERE", "&e;")
    )
    with pytest.raises(KbcError, match="entities are not expanded"):
        import_model(path)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "iso-8859-1"])
def test_the_encoding_that_xml_states(model, encoding):
    path = model(decision("y", [X, Y], '1 | "Größe"'))
    declaration = f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>\r\n'
    path.write_bytes((declaration + path.read_text()).encode(encoding))
    assert decided(path, x=1) == {"y": "Größe"}


def test_the_command_replaces_nothing_unasked(cli, model, tmp_path):
    path = model(decision("y", [X, Y], "1 | 2"))
    assert cli("import", path, "--json").json == {"file": str(tmp_path / "model.yaml"), "tables": ["y"]}
    assert decided(tmp_path / "model.yaml", x=1) == {"y": 2}
    (tmp_path / "model.yaml").write_text("edited")
    assert cli("import", path).code == 2
    assert cli("import", path, "--out", path, "--force").code == 2
    assert (tmp_path / "model.yaml").read_text() == "edited"
    assert cli("import", path, "--force").code == 0


def test_reasons_and_findings_point_into_the_model(model, cli):
    path = model(decision("y", [X, Y], "< 1 | 1", "> 2 | 2"))
    lines = path.read_text().splitlines()
    (table,) = cli("decide", path, "x=3", "--json").json["tables"]
    at = table["rules"][0]["line"]
    assert lines[at - 1] == "<rule>" and "&gt; 2" in lines[at]
    (gap,) = kbc.compile(path).check().findings
    assert lines[gap.span.line - 1].startswith("<decision")
