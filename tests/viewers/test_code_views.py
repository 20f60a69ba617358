"""The report's sections about lines, modules and stacks."""

import pytest
import synthetic_stacks
import synthetic_trace
from harness import PYTHON, launch, script
from playwright.sync_api import expect

MARKUP = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def synthetic(tmp_path_factory):
    return synthetic_trace.report_on(tmp_path_factory.mktemp("stacks"), synthetic_stacks.training())


def test_lines_are_ranked_by_the_selected_metric(tab, synthetic):
    lines = tab.open(synthetic.folder).locator("#lines")
    expect(lines.locator(".line-row")).to_have_text(
        ["model.py:10 def forward270 µs98.2%", "Not traced to a line of your code5.00 µs1.8%"]
    )
    lines.get_by_role("combobox").select_option("Host time, in total")
    expect(lines.locator("summary")).to_contain_text(["180 µs", "70.0 µs", "30.0 µs"])
    lines.locator("summary").first.press("Enter")
    expect(lines.locator("tbody tr")).to_have_text(["MmBackward0backward6120 µs", "aten::mm660.0 µs"])


def test_repeated_layers_are_one_row_until_they_are_expanded(tab, synthetic):
    modules = tab.open(synthetic.folder).locator("#modules")
    rows = modules.locator("tbody tr")
    expect(rows).to_have_count(2)
    expect(rows.last).to_contain_text("Block_0-2")
    expect(rows.last).to_contain_text("270 µs90.0 µs180 µs270 µs")
    layers_button = modules.get_by_role("button", name="\N{MULTIPLICATION SIGN}3")
    layers_button.press("Enter")
    expect(rows).to_have_count(5)
    expect(rows.last).to_contain_text("90.0 µs30.0 µs60.0 µs90.0 µs")
    expect(layers_button).to_be_focused()
    modules.get_by_role("button", name="Net").click()
    expect(rows).to_have_count(1)


def test_the_flame_graph_zooms_by_keyboard_and_finds_names(tab, synthetic):
    page = tab.open(synthetic.folder)
    graph = page.locator("#flame-graph")
    graph.get_by_role("searchbox").fill("model.py")
    expect(graph.get_by_role("status")).to_have_text("Matches: 270 µs, 98.2%")
    for key in "Tab", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowDown", "ArrowRight", "Enter":
        page.keyboard.press(key)
    expect(graph.locator(".readout")).to_contain_text("Block_1 90.0 µs, 32.7%")
    backward = graph.get_by_role("button", name="MmBackward0")
    share = backward.bounding_box()["width"] / graph.locator(".flames").bounding_box()["width"]
    assert share == pytest.approx(2 / 3, abs=0.01)
    page.keyboard.press("Escape")
    expect(backward).to_have_count(3)


def test_names_and_source_stay_text_and_fit_a_narrow_screen(tab, tmp_path):
    source = f"""
        class Layer(torch.nn.Module):
            def forward(self, x):
                return x @ x  # {MARKUP} \u202e {"x" * 200}
        Layer.__name__ = Layer.__qualname__ = "{MARKUP}"
        layers = torch.nn.Sequential(Layer(), Layer(), Layer())
        model = torch.nn.Sequential()
        model.add_module("<b>layers", layers)
        model(torch.ones(300, 300))
    """
    run = launch(tmp_path, PYTHON, script(tmp_path, source, "<i>.py"))
    tab.page.set_viewport_size({"width": 360, "height": 800})
    page = tab.open(run.folder)
    page.locator("#lines summary", has_text="<i>.py:6").click()
    expect(page.locator("#lines [aria-current]")).to_contain_text(f"x @ x  # {MARKUP} \\u202e")
    expect(page.locator("#modules tbody tr").last).to_contain_text("<b>layers.0-2")
    expect(page.locator("#modules tbody tr").last).to_contain_text(MARKUP)
    expect(page.locator("#modules td").last).to_have_text(f"{3 * 2 * 300**3 // 10**6} M")
    expect(page.locator("#flame-graph").get_by_role("button", name="<b>layers:")).to_be_visible()
    expect(page.locator("main img, main b, main i")).to_have_count(0)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_without_stacks_the_sections_are_absent(tab, tmp_path):
    page = tab.open(synthetic_trace.report_on(tmp_path, synthetic_trace.training()).folder)
    expect(page.locator("#lines *, #modules *, #flame-graph *")).to_have_count(0)
